"""What `evaluate` gives, and what it carries from one scene to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from orvos_core.query.program import Describe, Node
from orvos_core.tracking.objects import TrackedObject


class Verdict(NamedTuple):
    """How one object fares on one condition."""

    condition: str
    """A kind of thing; what follows "is", as "red" does; or a clause: "that has moved"."""
    chance: float
    passes: bool
    weight: float
    """From 0 to 1: how far it counts as passing where objects are compared or related."""
    failure: str = ""
    """Why it fails, where the cause is not the object itself."""
    is_possible: bool = False
    """Whether the evidence against it is weak enough for the ranker to overrule."""

    @classmethod
    def certain(cls, condition: str, passes: bool, failure: str = "") -> "Verdict":
        return cls(condition, float(passes), passes, float(passes), failure)


@dataclass(frozen=True, eq=False)
class Candidate:
    object: TrackedObject
    verdicts: tuple[Verdict, ...]
    """The first is of its kind."""
    score: float
    """The calibrated chance that it fits the description."""
    features: Mapping[str, float] = field(default_factory=dict)
    """What the ranker weighs."""
    in_doubt: frozenset[int] = frozenset()
    """The objects, itself or its anchors, on which a closer look could change a verdict."""
    preference: float = 0.0
    """The ranker's logit."""
    noun: str = ""
    """The query's own, if it has one."""

    @property
    def passes(self) -> bool:
        return all(verdict.passes for verdict in self.verdicts)

    @property
    def is_possible(self) -> bool:
        """Whether no condition rules it out, though some may be against it."""
        return all(verdict.passes or verdict.is_possible for verdict in self.verdicts)

    @property
    def weight(self) -> float:
        return math.prod(verdict.weight for verdict in self.verdicts)

    def given(self, verdict: Verdict, **features: float) -> "Candidate":
        summed = {name: self.features.get(name, 0) + value for name, value in features.items()}
        return replace(
            self, verdicts=(*self.verdicts, verdict), features={**self.features, **summed}
        )


class Belief(NamedTuple):
    """Moving averages of the log odds that an object is of the kind and has the traits."""

    kind: float
    traits: float | None
    time_s: float
    total_weight: float
    matches: bool
    is_telling: bool = False
    """Whether its last observation was a close look at the whole object."""


@dataclass
class SelectionMemory:
    """What keeps an answer steady. Its size is bounded by the scene's."""

    beliefs: dict[tuple[Describe, int], Belief] = field(default_factory=dict)
    passed: dict[Node, frozenset[int]] = field(default_factory=dict)
    chosen: dict[Node, frozenset[int]] = field(default_factory=dict)


class RivalCandidate(NamedTuple):
    candidate: Candidate
    tied: bool


@dataclass(frozen=True)
class Selection:
    chosen: tuple[Candidate, ...]
    rivals: tuple[RivalCandidate, ...]
    candidates: tuple[Candidate, ...]
    """All that were weighed, the best first."""
    anchors: tuple[Candidate, ...]
    """Those weighed as the other objects of relations."""
    reading: str
    reason: str
    """Which condition failed, if one did."""
    memory: SelectionMemory
