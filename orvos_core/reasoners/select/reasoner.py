"""The `select` reasoner: runs the query's program on the camera's scene."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from orvos_core.config.select import SelectConfig
from orvos_core.perception.models import PerceptionModels
from orvos_core.query.motions import needs_motion
from orvos_core.query.parsing import parse
from orvos_core.query.program import Pick, walk
from orvos_core.query.selection import Candidate, Selection
from orvos_core.query.support import check_evaluable
from orvos_core.reasoners import Answer, Context
from orvos_core.reasoners.select.search import Search
from orvos_core.reasoners.select.sightings import NetworkSightings
from orvos_core.tracking.listing import described
from orvos_core.tracking.referent import Referent
from orvos_core.types.errors import UnsupportedQueryError
from orvos_core.types.geometry import Box
from orvos_core.types.result import Rival
from orvos_core.video.frames import Frame

_MAX_WAIT_S = 10.0
"""For the scene to reach the image that a box or a point is on."""
_STAMP_ROUNDING_S = 1e-3
_DOUBTFUL = 0.3, 0.6


@dataclass
class SelectState:
    text: str
    ids: Iterator[int]
    search: Search | None = None
    """Made with the first answer, off the camera's thread."""


class SelectReasoner:
    def __init__(self, config: SelectConfig, models: PerceptionModels) -> None:
        self.config, self.models = config, models

    def detect(self, frame: Frame, interrupt: Callable[[], object]) -> NetworkSightings:
        """For a camera's scene."""
        return NetworkSightings.everyday(self.models, self.config, frame, interrupt)

    def start(self, query: str, ids: Iterator[int]) -> SelectState:
        return SelectState(query, ids)

    def decide(
        self, frame: Frame, state: SelectState, interrupt: Callable[[], object], context: Context
    ) -> Answer:
        assert context.scene
        try:
            search = state.search or Search(parse(state.text), self.models, self.config, state.ids)
            state.search, target = search, search.program.target
            check_evaluable(target, frame.depth)
        except UnsupportedQueryError as error:
            reading = str(state.search.program) if state.search else ""
            return Answer(unsupported=str(error), reading=reading)
        stamps = [n.stamp_s for n in walk(target) if isinstance(n, Pick) and n.stamp_s is not None]
        is_early = any(_STAMP_ROUNDING_S < s - frame.stamp_s < _MAX_WAIT_S for s in stamps)
        if is_early or (needs_motion(target) and not context.scene.motion):
            search.look(frame, context, interrupt)
            return Answer(undecided=True, reading=str(search.program))
        answer = _answer(search.select(frame, context, interrupt), search.shown_ids)
        answer = replace(answer, scene=search.scene)
        if search.recalled and not answer.referents:
            seen = described(search.recalled, search.recalled.place, in_view=False)
            ago_s = frame.stamp_s - seen.last_seen_s
            reason = f"{answer.reason}; it was last seen {ago_s:.0f} s ago"
            return replace(answer, last_seen=seen, reason=reason, is_doubtful=False)
        return answer


def _answer(selection: Selection, ids: Mapping[int, int]) -> Answer:
    near_miss = max((_chance(one) for one in selection.candidates if not one.passes), default=0)
    surest = min((one.score for one in selection.chosen), default=near_miss)
    return Answer(
        tuple(
            Referent.of(c.object, float(c.score), ids[c.object.id], c.noun)
            for c in selection.chosen
        ),
        reading=selection.reading,
        reason=selection.reason,
        rivals=tuple(
            Rival(c.object.id, float(c.score), Box(*map(round, c.object.box)), bool(tied))
            for c, tied in selection.rivals
            if c.object.id not in ids.values()
        ),
        near_miss=0 if selection.chosen else near_miss,
        is_doubtful=_DOUBTFUL[0] < surest < _DOUBTFUL[1] or any(t for _, t in selection.rivals),
    )


def _chance(one: Candidate) -> float:
    return float(min(one.score, *(verdict.chance for verdict in one.verdicts)))
