"""How one query went over time: referent changes and their delays, flips and flickers."""

from collections.abc import Container, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from orvos_core.tools.evaluation.jumps import Jumps, overlap
from orvos_core.tools.evaluation.metrics import FrameScore
from orvos_core.types.geometry import Mask

APPEARS, VANISHES, PASSES = KINDS = ("appears", "vanishes", "passes")
RIGHT, WRONG, MISSED, FALSE, EMPTY, UNLABELLED = "RWMF.?"
FAULT_WITH_TARGET, FAULT_WITHOUT = "X", "x"


class Change(NamedTuple):
    frame: int
    kind: str
    delay: int | None
    """Frames until the mask is right; None if the next change or the end comes first."""


class Course:
    """Frames are known by their place in the clip. Those with no label are passed over."""

    def __init__(
        self, pairs: Iterable[tuple[Mask, Mask] | None], faults: Container[int] = ()
    ) -> None:
        """`pairs` has the truth and the prediction of each frame, or None if it has no label.

        On the frames of `faults` the query was refused or failed, which is never right.
        """
        self.scores: dict[int, FrameScore] = {}
        self.timeline = ""
        on_target: set[int] = set()
        true_jumps, predicted_jumps = Jumps(), Jumps()
        for index, pair in enumerate(pairs):
            if pair is None:
                self.timeline += UNLABELLED
                continue
            truth, mask = pair
            if index in faults:
                self.scores[index] = FrameScore(0.0, 0.0, bool(truth.any()), predicted=False)
                self.timeline += FAULT_WITH_TARGET if truth.any() else FAULT_WITHOUT
            else:
                self.scores[index] = FrameScore.of(truth, mask)
                self.timeline += _outcome(self.scores[index])
            true_jumps.add(index, truth)
            predicted_jumps.add(index, mask)
            if overlap(truth, mask):
                on_target.add(index)
        self.changes = list(self._changes(true_jumps.frames))
        self.flips = list(self._flips(predicted_jumps.frames, on_target))
        self.flickers = [
            index
            for (_, before), (index, now) in pairwise(self.scores.items())
            if before.predicted == before.has_target == now.has_target != now.predicted
        ]

    def _changes(self, jumps: set[int]) -> Iterator[Change]:
        kinds = {}
        for (_, before), (index, now) in pairwise(self.scores.items()):
            if before.has_target != now.has_target:
                kinds[index] = APPEARS if now.has_target else VANISHES
            elif index in jumps:
                kinds[index] = PASSES
        for start, end in pairwise([*kinds, len(self.timeline)]):
            outcomes = enumerate(self.timeline[start:end])
            delay = next((i for i, outcome in outcomes if outcome in (RIGHT, EMPTY)), None)
            yield Change(start, kinds[start], delay)

    def _flips(self, jumps: set[int], on_target: set[int]) -> Iterator[int]:
        changes = {change.frame for change in self.changes}
        last, is_behind, was_hidden = None, False, False
        for index, score in self.scores.items():
            if index in changes:
                last, is_behind = None, True
            if not score.predicted:
                was_hidden = True
                continue
            is_on = index in on_target
            if last is not None and not (is_on and (is_behind or last in on_target)):
                # Across empty frames an object can go anywhere, so only the truth can tell.
                swapped = is_on != (last in on_target)
                if swapped if was_hidden else index in jumps:
                    yield index
            last, is_behind, was_hidden = index, is_behind and not is_on, False


def _outcome(score: FrameScore) -> str:
    if not score.has_target:
        return FALSE if score.predicted else EMPTY
    return RIGHT if score.is_right else WRONG if score.predicted else MISSED
