"""Readings, reasons and rivals, from a reasoner's answer to results and files."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from harness.fakes import blobs, colour_segmenter, jackets_segmenter, scene, two_jackets, wait_for
from orvos_core import Rival, State
from orvos_core.cli.segment import run
from orvos_core.reasoners import Answer
from orvos_core.tools.labelling.run import LabelledSet
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box
from orvos_core.video.overlay import draw
from orvos_core.video.sources import open_footage

READING = "the largest, as read"


@pytest.fixture(params=["lockstep", "live"])
def stream(request):
    with jackets_segmenter().stream("the largest", request.param) as stream:
        yield stream


@pytest.fixture
def until(stream):
    stamps = itertools.count(0, 0.05)
    return lambda rgb, holds: wait_for(lambda: holds(r := stream.step(rgb, next(stamps))) and r)


def footage(folder, *images):
    folder.mkdir()
    for index, rgb in enumerate(images):
        PIL.Image.fromarray(rgb).save(folder / f"{index}.png")
    return open_footage(str(folder))


def test_a_rival_keeps_its_id_and_brings_it_along_when_it_wins(stream, until):
    first = until(two_jackets(), lambda r: r.present)
    assert (first.reading, first.reason, first.instances[0].id) == (READING, "", 70)
    assert first.rivals == (Rival(71, 0.6, (100, 60, 120, 80)),)
    answers = stream.counts.reasoned
    assert until(two_jackets(), lambda _: stream.counts.reasoned > answers + 2).rivals[0].id == 71
    swapped = until(two_jackets(30, 35), lambda r: r.present and r.instances[0].box.x0 > 90)
    assert (swapped.instances[0].id, swapped.rivals[0].id) == (71, 70)


def test_absence_has_the_reasoners_reason_and_is_no_problem(until):
    result = until(scene(), lambda r: r.state is State.ABSENT)
    assert (result.reading, result.reason, result.problem) == (READING, "no jacket in view", "")


def test_a_lock_keeps_the_reading_and_has_no_rivals(stream, until):
    stream.lock(until(two_jackets(), lambda r: r.present).instances[0])
    held = until(two_jackets(), lambda r: r.present)
    assert (held.reading, held.rivals, held.locked) == (READING, (), 70)
    stream.reset()
    lost = until(two_jackets(), lambda r: r.state is State.ABSENT)
    assert (lost.reading, lost.problem) == (READING, "the locked instance 70 is lost")
    stream.set_query("")
    assert until(scene(), lambda r: r.state is State.NO_QUERY).reading == ""


@pytest.mark.parametrize(
    ("fields", "state"),
    [({"undecided": True}, State.SEARCHING), ({"unsupported": "no"}, State.UNSUPPORTED)],
)
def test_an_answer_with_no_mask_still_has_its_reading(fields, state):
    segmenter = colour_segmenter()
    segmenter.models.reasoner.decide = lambda *_: Answer(reading="as read", **fields)
    result = segmenter.stream("red").step(scene(), 0)
    assert (result.state, result.reading) == (state, "as read")


def test_absence_has_a_reason_where_the_reasoner_gives_none():
    segmenter = jackets_segmenter(reason_period_s=10)
    assert "nothing in view" in segmenter.stream("all").step(scene(), 0).reason
    stream = segmenter.stream("a jacket")
    segmenter.models.sam.follow = lambda frame, _: SimpleNamespace(mask=np.zeros(frame.shape, bool))
    lost = stream.step(two_jackets(), 0)
    assert (lost.state, lost.rivals) == (State.ABSENT, ())
    assert lost.reason == "the tracker has lost the target"


def test_segment_writes_them_and_its_summary_explains_only_what_went_wrong(tmp_path, capsys):
    frames = footage(tmp_path / "in", two_jackets(), scene())
    run(jackets_segmenter(), frames, ["a jacket", "beside green"], tmp_path / "out")
    text = (tmp_path / "out/results.jsonl").read_text()
    present, _, absent, _ = map(json.loads, text.splitlines())
    assert present["reading"] == absent["reading"] == "a jacket, as read"
    assert present["rivals"] == [{"id": 71, "score": 0.6, "box": [100, 60, 120, 80], "tied": True}]
    assert (absent["rivals"], absent["reason"]) == ([], "no jacket in view")
    assert capsys.readouterr().out.splitlines()[:2] == [
        "a jacket: 1 PRESENT, 1 ABSENT",
        "beside green: 2 ABSENT (nothing in view matches the query)",
    ]


def test_a_tie_is_not_used_as_a_label(tmp_path):
    frames = footage(tmp_path / "in", two_jackets())
    sampling = {"fps": 4, "clip_frames": 10}
    labelled = LabelledSet(tmp_path / "set", ["the largest", "a jacket"], "fake", sampling)
    segmenter, reds = jackets_segmenter(), blobs(two_jackets())
    # The fakes see only pure colours, which a labelled set's JPEG does not keep.
    segmenter.models.reasoner.decide = lambda _, state, *__: Answer(
        (Referent(Box.around(reds[0]), 0.9, reds[0]),),
        rivals=(Rival(0, 0.9, Box.around(reds[1]), tied=state.query == "a jacket"),),
    )
    list(labelled.add(segmenter, frames, "in"))
    assert [path.parent.name for path in tmp_path.glob("set/Annotations/*/*/*.png")] == ["0"]


def test_the_overlay_outlines_a_rival_and_does_not_tint_it():
    rgb = two_jackets()
    picture = draw(rgb, [jackets_segmenter().stream("the largest").step(rgb, 0)])
    assert (picture[60, 100:120, 1] > 0).all()
    assert np.array_equal(picture[61:79, 101:119], rgb[61:79, 101:119])
