"""The `select` reasoner: runs the query's program on a scene of the objects in view."""

from collections.abc import Callable
from dataclasses import dataclass

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.api.result import Rival
from orvos_core.config.select import SelectConfig
from orvos_core.perception.models import PerceptionModels
from orvos_core.query.parsing import parse
from orvos_core.query.selection import Selection
from orvos_core.reasoners import Answer, Referent
from orvos_core.reasoners.select.search import Search
from orvos_core.scene.motion import baseline
from orvos_core.video.frames import Frame


@dataclass
class SelectState:
    text: str
    search: Search | None = None
    """Made with the first answer, off the camera's thread."""


class SelectReasoner:
    def __init__(self, config: SelectConfig, models: PerceptionModels) -> None:
        self.config, self.models = config, models

    def start(self, query: str) -> SelectState:
        return SelectState(query)

    def decide(self, frame: Frame, state: SelectState, interrupt: Callable[[], object]) -> Answer:
        try:
            state.search = state.search or Search(parse(state.text), self.models, self.config)
        except UnsupportedQueryError as error:
            return Answer(unsupported=str(error))
        if state.search.needs_motion and not baseline(frame):
            return Answer(undecided=True, reading=str(state.search.program))
        return _answer(state.search.select(frame, interrupt))


def _answer(selection: Selection) -> Answer:
    return Answer(
        tuple(
            Referent(c.object.box, c.score, c.object.mask, c.object.id) for c in selection.chosen
        ),
        reading=selection.reading,
        reason=selection.reason,
        rivals=tuple(
            Rival(c.object.id, c.score, c.object.box, tied) for c, tied in selection.rivals
        ),
    )
