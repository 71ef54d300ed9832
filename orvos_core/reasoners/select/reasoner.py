"""The `select` reasoner: reads a query, or refuses it, and runs a search for it."""

from collections.abc import Callable
from dataclasses import dataclass

from orvos_core.camera import Frame
from orvos_core.config.select import SelectConfig
from orvos_core.model.graphs import sample_picture
from orvos_core.reasoners import Answer, Referent
from orvos_core.reasoners.select.calibration import probability
from orvos_core.reasoners.select.language.parsing import parse
from orvos_core.reasoners.select.language.query import UnsupportedError
from orvos_core.reasoners.select.motion import baseline
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.search import Search


@dataclass
class SelectState:
    text: str
    search: Search | None = None
    """Made with the first answer, as that may take a pass of a network."""


class SelectReasoner:
    def __init__(self, config: SelectConfig, eyes: Eyes) -> None:
        self._config = config
        self.eyes = eyes

    def warm_up(self) -> None:
        """Compile the networks, so that no answer waits for that."""
        eyes, (rgb, _) = self.eyes, sample_picture()
        eyes.detector.detect(rgb)
        eyes.finder.find(rgb)
        eyes.matcher.look(rgb)
        eyes.judge.encode(rgb)

    def start(self, query: str) -> SelectState:
        return SelectState(query)

    def decide(self, frame: Frame, state: SelectState, interrupt: Callable[[], object]) -> Answer:
        try:
            state.search = state.search or Search(parse(state.text), self.eyes, self._config)
        except UnsupportedError as error:
            return Answer(unsupported=str(error))
        if state.search.query.needs_motion and not baseline(frame):
            return Answer(undecided=True)
        if state.search.query.needs_depth and frame.depth() is None:
            return Answer(unsupported="the nearest and the farthest need depth, and there is none")
        try:
            tracks = state.search.referents(frame, interrupt)
        except UnsupportedError as error:
            return Answer(unsupported=str(error))
        return Answer(tuple(Referent(t.box, probability(t.belief.odds)) for t in tracks))
