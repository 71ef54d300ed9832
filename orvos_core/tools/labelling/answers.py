"""A clip's labels: for the user's queries, and for any that are written for it."""

import random
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from orvos_core.api.camera import Camera
from orvos_core.api.segmenter import Segmenter
from orvos_core.query.parsing import parse
from orvos_core.query.program import Describe, walk
from orvos_core.query.support import check_evaluable
from orvos_core.tools.labelling import naming, questions
from orvos_core.tools.labelling.clips import JpegClip
from orvos_core.tools.labelling.doubt import Label, answered, score_of, sure_frames
from orvos_core.tools.labelling.objects import Matches, Survey
from orvos_core.tools.labelling.outlines import Outline
from orvos_core.tools.labelling.questions import Question
from orvos_core.tools.labelling.replay import TrueScenes, lasting_descriptions
from orvos_core.types.errors import UnsupportedQueryError

_PERIOD_S, _AUTO_PERIOD_S = 0.5, 1.5
"""Between the frames on which the kinds of thing are judged. Every frame is tracked."""
_MIN_SURE_SHARE = 0.5
_MAX_RELATIONS = 4


class LabelledQuestion(NamedTuple):
    question: Question
    labels: list[Label]
    sure: list[bool]

    @classmethod
    def of(cls, question: Question, labels: list[Label], fps: float) -> "LabelledQuestion":
        sure = sure_frames([one.state for one in labels], [one.score for one in labels], fps)
        return cls(question, labels, sure)

    @property
    def shown(self) -> list[bool]:
        """Whether each sure frame has a target."""
        return [
            bool(one.outlines) for one, sure in zip(self.labels, self.sure, strict=True) if sure
        ]


def answer(
    segmenter: Segmenter, clip: JpegClip, fps: float, queries: Sequence[str]
) -> Generator[None, None, list[LabelledQuestion]]:
    """Yields once a frame. What cannot be settled from the whole clip gets a stream's answers."""
    needs = {query: _lasting(query) if segmenter.models.detect else None for query in queries}
    wanted = [one for own in needs.values() for one in own or ()]
    survey = Survey(segmenter, clip, fps, wanted, _PERIOD_S)
    labels: dict[str, list[Label]] = {query: [] for query in queries if not needs[query]}
    streams = [segmenter.stream(query) for query in labels]
    camera = Camera()
    for index in range(len(clip.jpegs)):
        survey.look(index)
        frame = camera.observe(clip.image(index), index / fps)
        for stream, own in zip(streams, labels.values(), strict=True):
            result = answered(stream, frame)
            outlines = [Outline.of(one.mask) for one in result.instances]
            own.append(Label(result.state, score_of(result), outlines))
        yield
    if any(needs.values()):
        replay = TrueScenes(clip, fps, survey.settle(), segmenter.profile.select)
        labels |= {query: replay.labels(parse(query)) for query in queries if needs[query]}
    return [LabelledQuestion.of(Question("", (query,)), labels[query], fps) for query in queries]


def ask(
    segmenter: Segmenter, clip: JpegClip, fps: float, nouns_elsewhere: Sequence[str]
) -> Generator[None, None, list[LabelledQuestion]]:
    """Writes queries and answers them, yielding once a frame."""
    nouns = naming.nouns_in(segmenter, clip, nouns_elsewhere)
    survey = Survey(segmenter, clip, fps, nouns, _AUTO_PERIOD_S)
    for index in range(len(clip.jpegs)):
        survey.look(index)
        yield
    matches = naming.with_one_name_each(survey.settle())
    matches |= naming.by_colour(clip, matches)
    replay = TrueScenes(clip, fps, matches, segmenter.profile.select)
    return _worth_keeping(list(_tried(replay, matches, fps)), random.Random(clip.fingerprint()))


def _tried(
    replay: TrueScenes, matches: dict[Describe, Matches], fps: float
) -> Iterator[LabelledQuestion]:
    for question in questions.questions(matches):
        try:
            program = parse(question.wordings[0])
        except UnsupportedQueryError:
            continue
        # A name may be read otherwise, as "orange" can be.
        if {node for node in walk(program.target) if isinstance(node, Describe)} <= matches.keys():
            yield LabelledQuestion.of(question, replay.labels(program), fps)


def _worth_keeping(tried: list[LabelledQuestion], rng: random.Random) -> list[LabelledQuestion]:
    """A condition must hold at some time. Of the relations, those that come and go are best."""
    kept, relations = [], []
    for one in tried:
        category = one.question.category
        if sum(one.sure) < _MIN_SURE_SHARE * len(one.sure):
            continue
        if category == "relation":
            relations += [one] * any(one.shown)
        elif any(one.shown):
            kept.append(one)
        elif category in ("kind", "colour"):
            kept.append(one._replace(question=one.question._replace(category="absent")))
    rng.shuffle(relations)
    relations.sort(key=lambda one: all(one.shown))
    return kept + relations[:_MAX_RELATIONS]


def _lasting(query: str) -> list[Describe] | None:
    try:
        program = parse(query)
        check_evaluable(program.target, has_depth=lambda: False)
        return lasting_descriptions(program)
    except UnsupportedQueryError:  # A second opinion may still answer it.
        return None
