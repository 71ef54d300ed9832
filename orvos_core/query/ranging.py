"""How far objects are: from depth if all of them have it, and otherwise from the picture."""

import math
from collections.abc import Iterable

from orvos_core.query.inspector import Inspector
from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.geometry import Box

FROM_DEPTH, FROM_IMAGE = "distance from depth", "distance from image cues"
_SIZE_CUE = 0.3


def log_ranges(
    objects: Iterable[TrackedObject], inspector: Inspector, view: Box
) -> tuple[dict[TrackedObject, float], str]:
    """The log of each distance, less a constant; and where it came from."""
    metres = {o: (seen := inspector.surface(o)) and math.hypot(*seen.position) for o in objects}
    if metres and all(metres.values()):
        return {one: math.log(distance or 1) for one, distance in metres.items()}, FROM_DEPTH
    return {one: apparent_range(one.box, view) for one in metres}, FROM_IMAGE


def apparent_range(box: Box, view: Box) -> float:
    """On a floor or a table, the nearer thing stands lower in the picture, and is larger."""
    return -box.y1 / view.height - _SIZE_CUE * math.sqrt(box.area / view.area)
