"""Online segmentation of whatever a sentence names. No ROS imports."""

from orvos_core.depth import Depth, Intrinsics
from orvos_core.errors import BadFrameError, OrvosError
from orvos_core.query.parsing import parse
from orvos_core.reservoir import Reservoir
from orvos_core.result import Instance, Result, Rival, Source, State
from orvos_core.segmenter import Segmenter
from orvos_core.stream import Stream

__all__ = [
    "BadFrameError",
    "Depth",
    "Instance",
    "Intrinsics",
    "OrvosError",
    "Reservoir",
    "Result",
    "Rival",
    "Segmenter",
    "Source",
    "State",
    "Stream",
    "parse",
]
