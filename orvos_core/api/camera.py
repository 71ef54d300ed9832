"""A camera: its frames, and the scene that all of its queries share."""

from orvos_core.video.frames import FrameSource


class Camera(FrameSource):
    """One per image source. Give its frames to any number of streams."""
