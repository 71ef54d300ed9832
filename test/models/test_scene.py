"""A camera's objects and their ids, with the real models."""

import json

import numpy as np
import pytest

from orvos_core import Depth, Intrinsics, State
from orvos_core.engine.pacing import Lockstep
from orvos_core.video.frames import Picture
from orvos_core.video.sources import open_footage
from test.photos import cups_on_gravel


@pytest.mark.parametrize(
    ("case", "fps", "query", "count"),
    [
        ("occlusion", 4, "the bottles", 3),
        ("grasp", 5, "the blue block", 1),
        ("swing", 10, "the person without a red jacket", 1),
    ],
)
def test_no_id_changes(segmenter, data, case, fps, query, count):
    stream, footage = segmenter.stream(query), open_footage(str(data / "cases" / case), fps)
    results = [stream.step(*stamped) for stamped in footage.frames]
    first, *_, last = ids = [
        [one.id for one in sorted(result.instances, key=lambda one: one.box.x0)]
        for result in results
    ]
    assert (len(first), last) == (count, first)
    assert all(some and set(some) <= set(first) for some in ids)


@pytest.fixture(scope="module")
def watched(segmenter):
    """A stream with no query, its cup as first listed, and a frame on which that has moved on."""
    stream = segmenter.stream()
    assert stream.step(cups_on_gravel(40), 10).state is State.NO_QUERY
    cup = next(one for one in stream.camera.objects if one.label == "cup")
    for step in range(1, 5):
        frame = stream.camera.observe(cups_on_gravel(40 + 25 * step), 10 + step / 4)
    return stream, cup, frame


def test_a_cup_is_listed_with_no_query_and_keeps_its_id(watched):
    stream, cup, _ = watched
    (now,) = (one for one in stream.camera.objects if one.id == cup.id)
    assert (cup.last_seen_s, now.last_seen_s, now.label) == (10, 11, "cup")
    assert cup.box.centre[0] == pytest.approx(120, abs=30)
    assert now.box.centre[0] - cup.box.centre[0] == pytest.approx(100, abs=15)


@pytest.mark.parametrize("way", ["id", "box", "point"])
def test_pointing_at_an_earlier_image_selects_the_cup_where_it_is_now(segmenter, watched, way):
    _, cup, frame = watched
    picks = {
        "id": {"id": cup.id},
        "box": {"box": cup.box, "stamp": 10},
        "point": {"point": cup.box.centre, "stamp": 10},
    }
    (instance,) = segmenter.stream(json.dumps(picks[way])).process(frame).instances
    assert instance.id == cup.id
    assert instance.centroid[0] == pytest.approx(220, abs=40)


def test_what_is_in_the_self_mask_is_not_listed_and_is_no_match(segmenter):
    rgb, stream = cups_on_gravel(40, 440), segmenter.stream("the leftmost cup")
    stream.camera.self_mask = np.indices(rgb.shape[:2])[1] < 240
    (other,) = stream.step(rgb, 0).instances
    assert other.centroid[0] == pytest.approx(520, abs=40)
    assert all(one.box.x1 > 240 for one in stream.camera.objects)
    assert stream.step(cups_on_gravel(40), 1).state is State.ABSENT


def test_a_querys_masks_and_ids_are_the_same_alone_and_among_others(segmenter):
    def play(*others):
        streams, results = [segmenter.stream(query) for query in (*others, "the left cup")], []
        for step in range(3):
            frame = streams[0].camera.observe(cups_on_gravel(40 + 8 * step, 440), step / 8)
            results.append([stream.process(frame) for stream in streams][-1])
        return [[(one.id, one.mask.tobytes()) for one in r.instances] for r in results]

    alone = play()
    assert all(alone)
    assert play("the red cups", "the saucer", "the moving cup") == alone


def test_it_recalls_where_it_last_saw_the_cup_and_no_other_thing(segmenter):
    ground, stream = np.hstack([cups_on_gravel(60), cups_on_gravel()[::-1]]), segmenter.stream()
    lens, camera = Intrinsics(400, 400, 240, 160), stream.camera

    def look(stamp_s, left):
        pose, depth = np.eye(4), Depth(np.ones((320, 480), np.float32), lens)
        pose[0, 3] = left / lens.fx
        return stream.step(ground[:, left : left + 480], stamp_s, depth, pose)

    for number, left in enumerate([0, 0, 0, *range(30, 330, 30)]):
        look(number / 4, left)
    stream.set_query("where did you last see the cup?")
    result = look(20, 300)
    assert (result.state, result.last_seen.in_view) == (State.ABSENT, False)
    assert result.last_seen.position == pytest.approx((-0.25, 0, 1), abs=0.06)
    assert result.last_seen.id in [one.id for one in camera.objects if not one.in_view]
    stream.set_query("where did you last see the laptop?")
    assert look(21, 300).last_seen is None


def test_no_job_gives_up_its_turn_while_it_holds_a_pictures_lock(segmenter, monkeypatch):
    """The next in line could want that picture, and neither would ever go on."""

    def shared(picture, key, compute, plain=Picture.shared):
        held.append(key)
        try:
            return plain(picture, key, compute)
        finally:
            held.pop()

    held, at_each_step = [], []
    monkeypatch.setattr(Picture, "shared", shared)
    monkeypatch.setattr(Lockstep, "between_steps", lambda *_: at_each_step.append(tuple(held)))
    assert segmenter.stream("the cup").step(cups_on_gravel(53), 0).present
    assert set(at_each_step) == {()}
