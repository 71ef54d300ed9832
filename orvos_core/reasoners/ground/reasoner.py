"""Locate, verify, steady."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from orvos_core.config.ground import GroundConfig
from orvos_core.reasoners import Answer, Context
from orvos_core.reasoners.ground import numbering, prompts
from orvos_core.reasoners.ground.history import FrameHistory, Still, thinned
from orvos_core.reasoners.ground.pictures import Grid, close_up, fit
from orvos_core.reasoners.ground.replies import read_boxes, read_score
from orvos_core.reasoners.ground.steadying import Held, bring_forward, settle
from orvos_core.reasoners.ground.vlm import ContextOverflowError, NoAnswerError, Vlm
from orvos_core.reasoners.wording import as_words
from orvos_core.tracking.referent import Referent
from orvos_core.types.errors import UnsupportedQueryError
from orvos_core.types.geometry import Box, Image
from orvos_core.video.frames import Frame

_DUPLICATE_IOU = 0.8
_log = logging.getLogger(__name__)


@dataclass
class GroundState:
    query: str
    history: FrameHistory
    words: str = ""
    """The query as it is put to the model."""
    shot_id: object = None
    held: list[Held] = field(default_factory=list)
    grey: Image | None = None
    """The thumbnail that `held` was seen on."""
    failure: str = ""
    retry_at_s: float = 0.0


class GroundReasoner:
    def __init__(self, config: GroundConfig, vlm: Vlm) -> None:
        self.config = config
        self._vlm = vlm
        self._most_earlier: int | None = None
        """Frames, once more have overflowed a server's context."""

    def start(self, query: str, ids: Iterator[int]) -> GroundState:
        return GroundState(query, self.new_history())

    def decide(
        self, frame: Frame, state: GroundState, interrupt: Callable[[], object], context: Context
    ) -> Answer:
        try:
            state.words = state.words or as_words(state.query)
        except UnsupportedQueryError as error:
            return Answer(unsupported=str(error))
        if frame.time_s < state.retry_at_s:
            raise NoAnswerError(state.failure)
        if frame.shot_id is not state.shot_id:
            state.shot_id, state.held = frame.shot_id, []
            state.history.cut()
        # Whatever fails from here on, the next answer starts with no referents.
        held, state.held = state.held, []
        if state.grey is not None:
            held = bring_forward(held, state.grey, frame)
        try:
            state.held, reason = self.find(frame, state.words, state.history, held, interrupt)
        except NoAnswerError as error:
            state.failure, state.retry_at_s = str(error), frame.time_s + self.config.retry_s
            raise
        finally:
            state.grey = frame.thumbnail.grey
            state.history.add(self.still(frame))
        referents = tuple(Referent(one.box, one.score) for one in state.held)
        return Answer(referents, reading=state.words, reason=reason)

    def new_history(self) -> FrameHistory:
        return FrameHistory(self.config.context_frames, self.config.keyframes)

    def still(self, frame: Frame) -> Still:
        return Still(frame.time_s, self._small(frame.rgb))

    def find(
        self,
        frame: Frame,
        words: str,
        history: FrameHistory,
        held: Sequence[Held],
        interrupt: Callable[[], object],
        objects: Sequence[numbering.Numbered] = (),
    ) -> tuple[list[Held], str]:
        """The referents that follow those `held`, or why there are none. Raises `NoAnswerError`."""
        while True:
            earlier = thinned(history.read(), self._most_earlier)
            try:
                return self._find(frame, words, earlier, held, interrupt, objects)
            except ContextOverflowError as error:
                if not earlier:
                    raise NoAnswerError(f"{error}; give it a longer context") from None
                if self._most_earlier is None:
                    _log.warning("%s; from now on it is sent fewer earlier frames", error)
                self._most_earlier = len(earlier) - 1

    def _find(
        self,
        frame: Frame,
        words: str,
        earlier: list[Still],
        held: Sequence[Held],
        interrupt: Callable[[], object],
        objects: Sequence[numbering.Numbered],
    ) -> tuple[list[Held], str]:
        config = self.config
        shown = fit(frame.rgb, config.frame_tokens, self._vlm.token_px)
        grid = Grid.of(frame.rgb, shown, config.convention)
        current = Still(frame.time_s, numbering.drawn(shown, objects, grid.frame))
        scene = prompts.scene(earlier, current)
        if objects:
            scene.append(prompts.objects(numbering.lines(objects, grid)))
        ask = self._vlm.show(scene, interrupt)
        written = read_boxes(ask(prompts.locate(words, config.max_instances)))
        boxes: list[Box] = []
        for box in filter(None, map(grid.to_frame, written[: config.max_instances])):
            if all(box.iou(other) < _DUPLICATE_IOU for other in boxes):
                boxes.append(box)
        # A box of zeros is a way to say "none". Any other means that the model saw something.
        if not boxes and any(map(any, written)):
            raise NoAnswerError("none of the model's boxes has any area inside the frame")

        def verify(box: Box) -> float:
            picture = self._small(close_up(frame.rgb, box))
            return read_score(ask(prompts.verify(words, grid.to_model(box), picture)))

        found = settle(held, boxes, verify, config.threshold)
        return found, "" if found else _why_none(len(boxes))

    def _small(self, rgb: Image) -> Image:
        return fit(rgb, self.config.small_tokens, self._vlm.token_px)


def _why_none(boxed: int) -> str:
    if not boxed:
        return "the model found nothing that fits"
    candidates = "1 candidate" if boxed == 1 else f"{boxed} candidates"
    return f"the model found {candidates}, which did not pass its check"
