"""What places a frame in space: its depth, and the camera's pose."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from orvos_core.types.errors import BadFrameError
from orvos_core.types.surface import Pose
from orvos_core.video.depth import Depth, DepthSource

PoseSource = Callable[[], Pose | None]
_RIGID_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Spatial:
    """Both may come after the image. Asking for one that is on its way waits for it."""

    depth: DepthSource
    pose: PoseSource | None = None
    """Of the optical frame. If this gives none, the frame has no positions at all."""
    is_fixed: bool = True
    """Whether the pose's frame stands still in the world, as a moving robot's base does not."""
    has_come: Callable[[], bool] = lambda: True
    """Whether asking would not wait."""

    @classmethod
    def given(
        cls, depth: Depth | DepthSource | None, pose: Pose | None, shape: tuple[int, ...]
    ) -> "Spatial":
        """Checks and copies a caller's arrays."""
        source = depth if callable(depth) else _constant(depth, shape)
        own = None if pose is None else _checked(pose)
        return cls(source, None if own is None else lambda: own)

    def fixed_pose(self) -> Pose | None:
        return self.pose() if self.pose and self.is_fixed else None


def _constant(depth: Depth | None, shape: tuple[int, ...]) -> DepthSource:
    if depth is None:
        return lambda: None
    if depth.metres.shape != shape[:2] or depth.metres.dtype.kind != "f":
        raise BadFrameError(
            f"depth must be floats in metres, of the frame's shape {shape[:2]}, "
            f"not {depth.metres.shape} {depth.metres.dtype}"
        )
    if not depth.intrinsics.is_usable:
        raise BadFrameError(f"{depth.intrinsics} must be finite, with focal lengths above 0")
    if depth.distortion and not depth.distortion.is_usable:
        raise BadFrameError(
            f"{depth.distortion} must have 4, 5, 8, 12 or 14 finite coefficients, or a fisheye's 4"
        )
    own = replace(depth, metres=depth.metres.astype(np.float32))
    return lambda: own


def _checked(pose: object) -> Pose:
    try:
        own = np.array(pose, np.float64)
    except (TypeError, ValueError):
        raise BadFrameError(f"a pose must be a 4x4 array, not {type(pose).__name__}") from None
    if own.shape != (4, 4) or not np.isfinite(own).all():
        raise BadFrameError(f"a pose must be a 4x4 array of finite numbers; this is {own.shape}")
    rotation = own[:3, :3]
    errors = np.append(rotation.T @ rotation - np.eye(3), own[3] - (0, 0, 0, 1))
    if np.abs(errors).max() > _RIGID_TOLERANCE or np.linalg.det(rotation) < 0:
        raise BadFrameError("a pose must be a rotation and a translation, over the row 0 0 0 1")
    return own
