"""A snapshot of what is in view."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from orvos_core.geometry import Box, Mask
from orvos_core.scene.history import MotionHistory

T = TypeVar("T")
_NESTED_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class TrackedObject:
    id: int
    box: Box
    extent: Box
    """The box, with any part that has slid out of the frame."""
    history: MotionHistory
    label: str = ""
    """The everyday noun that fits it best."""
    misses: int = 0
    """Updates since a detector proposed it."""
    features: dict[Hashable, Any] = field(default_factory=dict)
    """What has been worked out from its pixels, such as embeddings. A new look has a new one."""
    mask: Mask | None = None
    """Of a part or a region, which a box would not describe."""

    @property
    def share_in_view(self) -> float:
        return self.box.area / self.extent.area

    def remembered(
        self, key: Hashable, compute: Callable[[], T], before: Callable[[], object]
    ) -> T:
        """One of its `features`. `before` is called only if it has to be computed."""
        if key not in self.features:
            before()
            self.features[key] = compute()
        return cast(T, self.features[key])

    def nests(self, other: "TrackedObject") -> bool:
        a, b = self.box, other.box
        return max(a.share_inside(b), b.share_inside(a)) >= _NESTED_SHARE


@dataclass(frozen=True)
class Scene:
    view: Box
    time_s: float
    objects: tuple[TrackedObject, ...]
    gone: tuple[TrackedObject, ...] = ()
    """Objects of interest that are no longer in view, as they last were."""
