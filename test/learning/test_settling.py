"""Labels from whole tracks. The fakes force what real detectors do now and then: miss, and err."""

import json

import numpy as np
import pytest

from harness import fakes
from orvos_core import parse
from orvos_core.api.segmenter import Segmenter
from orvos_core.config.profiles import Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.query.meaning import meaning
from orvos_core.query.program import Describe
from orvos_core.reasoners import Answer
from orvos_core.tools.labelling import answers, naming
from orvos_core.tools.labelling.clips import JpegClip
from orvos_core.tools.labelling.outlines import union
from orvos_core.tools.labelling.replay import lasting_descriptions
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box, mask_iou

FPS, FRAMES = 4, 24
LEFT, RIGHT = (10, 70, 40, 100), (110, 70, 140, 100)


@pytest.fixture(autouse=True)
def through_jpeg(monkeypatch):
    def mask_of(rgb, name):
        return np.abs(rgb.astype(int) - fakes.COLOURS[name]).max(axis=2) < 90

    monkeypatch.setattr(fakes, "mask_of", mask_of)


class Patchy(fakes.ColourReasoner):
    """Knows all of a kind, with the score that `sight(box, frame)` gives each."""

    def __init__(self, sight):
        super().__init__()
        self.sight = sight

    def decide(self, frame, state, interrupt, context):
        noun, index = json.loads(state.query)["target"]["of"]["noun"], round(frame.stamp_s * FPS)
        scores = {o: self.sight(o.box, index) for o in context.scene.objects if o.label == noun}
        found = tuple(Referent(o.box, x, None, o.id) for o, x in scores.items() if x > 0.5)
        return Answer(found, near_miss=max(scores.values(), default=0))


def teacher(sight=lambda box, index: 0.9):
    return Segmenter(
        LoadedModels(Profile(), Patchy(sight), fakes.BlobSam(), fakes.BlobDetector()), "fake"
    )


def clip_of(cups, bottle=None):
    clip = JpegClip((120, 160, 3))
    for t in range(FRAMES):
        rgb = fakes.scene(**({"green": bottle} if bottle else {}))
        for box in cups(t):
            rgb[Box(*box).slices] = fakes.COLOURS["red"]
        clip.append(rgb, t / FPS)
    return clip


def finished(work):
    while True:
        try:
            next(work)
        except StopIteration as stop:
            return stop.value


def told(segmenter, clip, query, **places):
    """A character a frame: the name of the place that is masked, "." for none, "?" for unsure."""

    def name(label):
        mask = union(label.outlines, clip.shape)
        shown = (k for k, box in places.items() if mask[Box(*box).slices].mean() > 0.8)
        return next(shown, "#") if mask.any() else "."

    (one,) = finished(answers.answer(segmenter, clip, FPS, [query]))
    return "".join(name(x) if sure else "?" for x, sure in zip(one.labels, one.sure, strict=True))


@pytest.mark.parametrize("seen", [range(8), range(8, 16), range(16, 24)])
def test_what_is_plain_for_a_while_is_labelled_before_and_after(seen):
    segmenter = teacher(lambda box, index: 0.95 * (index in seen))
    assert told(segmenter, clip_of(lambda t: [LEFT]), "the cup", L=LEFT) == "L" * FRAMES


def test_a_label_ends_when_its_object_goes():
    clip = clip_of(lambda t: [LEFT] * (6 <= t < 16))
    assert told(teacher(), clip, "the cup", L=LEFT) == "." * 6 + "L" * 10 + "." * 8


@pytest.mark.parametrize(
    ("sight", "expected"),
    [
        (lambda box, index: 0.6 * (index < 10), "?"),
        (lambda box, index: 0.3, "?"),
        (lambda box, index: 0.6 * (index == 4), "."),
    ],
)
def test_weak_matches_are_unsure_and_one_slip_is_outvoted(sight, expected):
    assert told(teacher(sight), clip_of(lambda t: [LEFT]), "the cup") == expected * FRAMES


@pytest.mark.parametrize(
    ("other", "query", "expected"),
    [(0.6, "the cup", "R"), (0.6, "the leftmost cup", "?"), (0.9, "the cup", "?")],
)
def test_a_look_alike_is_no_tie_but_leaves_an_order_open(other, query, expected):
    segmenter = teacher(lambda box, index: 0.92 if box.x0 > 80 else other)
    assert told(segmenter, clip_of(lambda t: [LEFT, RIGHT]), query, R=RIGHT) == expected * FRAMES


def test_an_order_counts_a_cup_that_is_only_recognised_later_but_not_before_it_comes():
    clip = clip_of(lambda t: [RIGHT] + [LEFT] * (t >= 8))
    segmenter = teacher(lambda box, index: 0.95 * (box.x0 > 80 or index >= 16))
    assert told(segmenter, clip, "the leftmost cup", L=LEFT, R=RIGHT) == "R" * 8 + "L" * 16


def test_a_condition_never_looks_ahead():
    def cups(t):
        x = 10 + 6 * min(max(t - 11, 0), 8)
        return [(x, 20, x + 30, 50), RIGHT]

    labels = told(teacher(), clip_of(cups), "the cup that has moved", R=RIGHT)
    assert (labels[1:12], labels[16:]) == ("." * 11, "#" * 8)


def test_one_of_two_equals_is_no_label():
    assert told(teacher(), clip_of(lambda t: [LEFT, RIGHT]), "the cup") == "?" * FRAMES


@pytest.mark.parametrize(
    "query", ["the open laptop", "the man wearing a hat", "the floor", "the handle of the mug"]
)
def test_looks_that_may_change_are_not_settled(query):
    assert lasting_descriptions(parse(query)) is None


def test_written_queries_have_paraphrases_absences_and_a_referent_that_changes(monkeypatch):
    nouns = [Describe(noun=noun) for noun in ("cup", "bottle", "laptop")]
    monkeypatch.setattr(naming, "nouns_in", lambda *_: nouns)
    clip = clip_of(lambda t: [RIGHT] + [LEFT] * (t >= 12), bottle=(65, 60, 85, 100))
    found = {
        one.question.wordings[0]: one for one in finished(answers.ask(teacher(), clip, FPS, []))
    }
    for query, one in found.items():
        assert len(one.question.wordings) > 1
        assert {meaning(parse(text)) for text in one.question.wordings} == {meaning(parse(query))}
    assert {"the cups", "the green bottle", "the cup left of the bottle"} <= found.keys()
    assert "the red bottle" not in found or not any(found["the red bottle"].shown)
    assert found["the laptop"].question.category == "absent"
    assert "the cup that is moving" not in found
    first, last = (union(found["the leftmost cup"].labels[t].outlines, clip.shape) for t in (0, -1))
    assert mask_iou(first, last) == 0 < last[Box(*LEFT).slices].mean()
