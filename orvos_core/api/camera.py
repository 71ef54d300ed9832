"""A camera: its frames, and the scene that all of its queries share."""

import itertools
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from orvos_core.engine.models import LoadedModels
from orvos_core.engine.pacing import Lockstep, pacing_for
from orvos_core.engine.watcher import Watched, Watcher
from orvos_core.engine.workers import Workers
from orvos_core.tracking.listing import listed
from orvos_core.types.errors import BadFrameError, OrvosError
from orvos_core.types.geometry import Image, Mask
from orvos_core.types.result import SceneObject
from orvos_core.types.surface import Pose
from orvos_core.video.depth import Depth, DepthSource
from orvos_core.video.frames import Frame, FrameSource
from orvos_core.video.spatial import Spatial

_SHAPE_TOLERANCE = 0.02
_SceneKey = tuple[LoadedModels, Workers | None]
"""A live stream never waits for a scene and a lockstep one always does, so each has its own."""


class Listing(NamedTuple):
    """What was in view on one frame."""

    objects: tuple[SceneObject, ...]
    stamp_s: float
    header: Any
    note: str
    """A failure or a limit that leaves the list incomplete."""


@dataclass(frozen=True, eq=False)
class CameraFrame(Frame):
    camera: "Camera" = field(kw_only=True)
    plain: Frame = field(kw_only=True)
    """Without the scene. What is kept for later holds this, so that no chain of frames forms."""
    scenes: dict[_SceneKey, Watched | None] = field(default_factory=dict, kw_only=True)

    @property
    def watched(self) -> dict[LoadedModels, Watched | None]:
        """What the models that have seen it had made of the camera's view by then."""
        return {models: watched for (models, _), watched in self.scenes.items()}


class Camera:
    """One per image source. Give its frames to any number of streams, from one thread.

    `Stream.new_camera` gives one that keeps a scene from its first frame. One that is made bare
    has no models, and begins its scene when a stream first takes a frame.
    """

    def __init__(self, models: LoadedModels | None = None, workers: Workers | None = None) -> None:
        self.watch = bool(models and models.profile.watch)
        """Whether the scene is kept up while no query is set."""
        self._own = (models, workers) if models else None
        self._closing = threading.Event()
        self._pacings: dict[_SceneKey, Lockstep] = {}
        self._source = FrameSource(time.monotonic if workers else None)
        self.counts = self._source.counts
        """Its `rewinds`, `repeated_stamps` and `repeated_images`. Any thread may read them."""
        self._ids = itertools.count(1)
        self._watchers: dict[_SceneKey, Watcher] = {}
        self._self_mask: Mask | None = None
        self._fitted_mask: Mask | None = None
        self._listed: tuple[Watched, Listing] | None = None

    @property
    def self_mask(self) -> Mask | None:
        """Where the robot's own body is: HxW, of the frames' proportions. It is never a match."""
        return self._self_mask

    @self_mask.setter
    def self_mask(self, mask: Mask | None) -> None:
        if mask is not None and (np.ndim(mask) != 2 or not np.size(mask)):
            raise OrvosError(f"a self mask must be an HxW array, not of shape {np.shape(mask)}")
        self._self_mask = self._fitted_mask = None if mask is None else np.asarray(mask) != 0

    @property
    def objects(self) -> tuple[SceneObject, ...]:
        """What is in view, the surest first, and with a pose what has left it.

        `ground` and a checkpoint keep no scene.
        """
        return listing.objects if (listing := self.listing) else ()

    @property
    def listing(self) -> Listing | None:
        """The same object until the scene is next updated. None until a shot's first update."""
        watchers = self._watchers.copy()
        own = watchers.get(self._own) if self._own else None
        watched = (
            watcher.latest if (watcher := own or next(iter(watchers.values()), None)) else None
        )
        if watched and not (self._listed and self._listed[0] is watched):
            frame, scene, failure, _ = watched
            objects = listed(scene, frame) if scene else ()
            note = "; ".join(sorted(scene.notes)) if scene else failure
            self._listed = watched, Listing(objects, frame.stamp_s, frame.header, note)
        return self._listed[1] if watched and self._listed else None

    def observe(
        self,
        rgb: Image,
        stamp_s: float,
        depth: Depth | DepthSource | Spatial | None = None,
        header: object = None,
        pose: Pose | None = None,
    ) -> CameraFrame:
        """The frame for an HxWx3 uint8 RGB image. In lockstep it waits for the scene.

        `pose` is the optical frame's 4x4 pose in a fixed frame, which positions then come in.
        """
        plain = self._source.observe(rgb, stamp_s, depth, header, self._mask_for, pose)
        for key in [key for key, one in self._watchers.items() if not one.keeps_up_with(plain)]:
            self._watchers.pop(key).close()
            self._listed = None
        frame = CameraFrame(**vars(plain), camera=self, plain=plain)
        if self.watch and self._own:
            self._see(frame, self._own)
        return frame

    def scene_for(
        self, frame: CameraFrame, models: LoadedModels, workers: Workers | None = None
    ) -> Watched | None:
        """The latest that these models had made when the frame came. For streams."""
        self._see(frame, key := (models, workers))
        if watcher := self._watchers.get(key):
            watcher.is_asked = True
        return frame.scenes.get(key)

    def look_again(self) -> None:
        """Update the scene on the next frame, even if its period has not passed."""
        for watcher in self._watchers.values():
            watcher.is_urgent = True

    def reset(self) -> None:
        """Forget the scene and its past. Ids are not used again."""
        self._source.reset()
        for watcher in self._watchers.values():
            watcher.close()
        self._watchers, self._listed = {}, None

    def interrupt(self) -> None:
        """From any thread, ahead of `close`: until then, an update that waits gives up."""
        self._closing.set()

    def close(self) -> None:
        """Drop the scene and any work under way."""
        self.reset()
        self._closing.clear()

    def _see(self, frame: CameraFrame, key: _SceneKey) -> None:
        if not key[0].detect or key in frame.scenes:
            return
        watcher = self._watchers.get(key)
        if not (watcher and watcher.keeps_up_with(frame)):
            if watcher:
                watcher.close()
            # Its place in the workers' line outlasts a rewind.
            pacing = self._pacings.setdefault(key, pacing_for(*key, self._closing))
            watcher = self._watchers[key] = Watcher(key[0], pacing, self._ids)
        frame.scenes[key] = watcher.see(frame.plain)

    def _mask_for(self, shape: tuple[int, int]) -> Mask | None:
        given, fitted = self._self_mask, self._fitted_mask
        if given is None or fitted is None or fitted.shape == shape:
            return fitted
        (height, width), (rows, columns) = shape, given.shape
        if abs(width * rows / (height * columns) - 1) > _SHAPE_TOLERANCE:
            raise BadFrameError(
                f"the self mask is {columns}x{rows}, and the frame {width}x{height}"
            )
        fitted = (
            cv2.resize(given.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST) > 0
        )
        self._fitted_mask = fitted
        return fitted
