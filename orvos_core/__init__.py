"""Online segmentation of whatever a sentence names. No ROS imports."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orvos_core.api.camera import Camera
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.api.stream import Stream
    from orvos_core.query.parsing import parse
    from orvos_core.types.errors import BadFrameError, OrvosError
    from orvos_core.types.reservoir import Reservoir
    from orvos_core.types.result import Instance, Result, Rival, SceneObject, Source, State
    from orvos_core.video.depth import Depth, Distortion, Intrinsics

__all__ = [
    "BadFrameError",
    "Camera",
    "Depth",
    "Distortion",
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
_MODULES = {
    "api.camera": ["Camera"],
    "types.errors": ["BadFrameError", "OrvosError"],
    "types.result": ["Instance", "Result", "Rival", "SceneObject", "Source", "State"],
    "api.segmenter": ["Segmenter"],
    "api.stream": ["Stream"],
    "types.reservoir": ["Reservoir"],
    "query.parsing": ["parse"],
    "video.depth": ["Depth", "Distortion", "Intrinsics"],
}


def __getattr__(name: str) -> object:
    """Each name is imported when it is first asked for, so that `orvos --help` loads none."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
