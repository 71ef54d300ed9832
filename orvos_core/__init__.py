"""Online segmentation of whatever a sentence names. No ROS imports."""

from orvos_core.api.camera import Camera
from orvos_core.api.errors import BadFrameError, OrvosError
from orvos_core.api.result import Instance, Result, Rival, SceneObject, Source, State
from orvos_core.api.segmenter import Segmenter
from orvos_core.api.stream import Stream
from orvos_core.paper.reservoir import Reservoir
from orvos_core.query.parsing import parse
from orvos_core.video.depth import Depth, Intrinsics

__all__ = [
    "BadFrameError",
    "Camera",
    "Depth",
    "Instance",
    "Intrinsics",
    "OrvosError",
    "Reservoir",
    "Result",
    "Rival",
    "SceneObject",
    "Segmenter",
    "Source",
    "State",
    "Stream",
    "parse",
]
