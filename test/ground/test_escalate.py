"""`ground` as a second opinion: when it is asked, what it is shown, and whose answer counts."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from harness.fakes import mask_of, scene, wait_for
from orvos_core import Camera, State
from orvos_core.reasoners import Answer, Context
from orvos_core.reasoners.ground.numbering import MAX_NUMBERED, Numbered, numbered
from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box
from test.ground.made import REFUSED, escalating
from test.ground.scripted import completion

CUP, BOTTLE, UNDETECTED = [100, 200, 300, 600], [600, 400, 800, 800], [350, 600, 550, 900]
SECOND = "(second opinion)"


def view(blue_x=70, colour=(0, 0, 255), **boxes):
    rgb = scene((200, 100), **{"red": (20, 20, 60, 60), "green": (120, 40, 160, 80)} | boxes)
    rgb[60:90, blue_x : blue_x + 40] = colour
    return rgb


VIEW = view()


@pytest.fixture
def segmenter(server):
    return escalating(server.ground(timeout_s=600))


def questions(server):
    return [request for request in server.requests if "locate" in request.texts[-1]]


def ids(result):
    return [instance.id for instance in result.instances]


def id_of(label, stream):
    return next(one.id for one in stream.camera.objects if one.label == label)


def thing(id_, label, x, history=None):
    box = Box(x, 0, x + 9, 9)
    return TrackedObject(id_, box, box, history or ObjectHistory(0), label, 0.9)


def test_an_answer_that_select_is_sure_of_sends_nothing(server, segmenter):
    segmenter.models.reasoner.select.is_doubtful = False
    stream = segmenter.stream("the cup")
    assert {stream.step(VIEW, t).reading for t in range(5)} == {"[cup]"}
    assert not server.requests


@pytest.mark.parametrize(("query", "reading"), [("the cup", "[cup]"), (REFUSED, REFUSED)])
def test_what_is_doubted_or_refused_is_answered_with_the_scenes_id(
    server, segmenter, query, reading
):
    server.answer([590, 410, 820, 790])
    stream = segmenter.stream(query)
    result = stream.step(VIEW, 0)
    assert (ids(result), result.reading) == ([id_of("bottle", stream)], f"{reading} {SECOND}")
    assert result.score == pytest.approx(0.9)
    assert np.array_equal(result.mask, mask_of(VIEW, "green"))


def test_it_can_say_that_nothing_matches(server, segmenter):
    result = segmenter.stream("the cup").step(VIEW, 0)
    assert (result.state, result.reason) == (State.ABSENT, "the model found nothing that fits")
    assert result.reading.endswith(SECOND)


def test_the_objects_are_numbered_on_the_frame_and_not_on_close_ups(server, segmenter):
    server.answer(CUP)
    segmenter.stream(REFUSED).step(VIEW, 0)
    server.segmenter().stream(REFUSED).step(VIEW, 0)
    locate, verify, _, alone = server.requests
    assert locate.texts[-2].splitlines()[1:] == [
        f"Object 1: cup at {CUP}",
        f"Object 2: bottle at {BOTTLE}",
    ]
    (marked, close_up), (plain, plain_close_up) = verify.images, alone.images
    assert np.array_equal(close_up, plain_close_up)
    height, width = marked.shape[:2]
    for x, y, _, _ in (CUP, BOTTLE):
        left, top = x * width // 1000, y * height // 1000
        tag = Box(left, top - 12, left + 10, top).slices
        assert marked[tag].min() < 20 < 200 < marked[tag].max()
        assert np.abs(marked[tag].astype(int) - plain[tag]).mean() > 40


def test_events_are_told_with_the_numbers_of_those_who_took_part():
    history = (
        ObjectHistory(0, is_held=True)
        .with_event(EventKind.CAME_OUT_OF, 1, 9)
        .with_event(EventKind.PICKED_UP, 2.5, 7)
    )
    objects = thing(7, "hand", 50), thing(8, "cup", 10, history)
    made = Scene(Box(0, 0, 99, 9), 3, objects, gone=(thing(9, "box", 0),))
    events = (
        "came out of an unnumbered box at 1.0 seconds",
        "was picked up by object 3 at 2.5 seconds",
        "is being held",
    )
    assert numbered(made, {10**9: Box(30, 0, 39, 9)}) == [
        Numbered(8, objects[1].box, "cup", events),
        Numbered(10**9, Box(30, 0, 39, 9), "object"),
        Numbered(7, objects[0].box, "hand"),
    ]


def test_in_a_crowd_selects_candidates_are_among_the_numbered():
    crowd = tuple(thing(i, "cup", 10 * i) for i in range(1, 99))
    shown = numbered(Scene(Box(0, 0, 999, 9), 0, crowd), {98: crowd[-1].box})
    assert (len(shown), shown[-1].id) == (MAX_NUMBERED, 98)


def test_a_part_that_select_found_keeps_its_id_and_its_mask(server, segmenter):
    part = Referent(Box(20, 20, 40, 40), 0.5, np.ones((100, 200), bool), id=10**9)
    reasoner = segmenter.models.reasoner
    reasoner.select.decide = lambda *_: Answer((part,), is_doubtful=True)
    server.answer([100, 200, 200, 400])
    state = reasoner.start("the handle of the cup", itertools.count(1))
    context = Context(Scene(Box(0, 0, 200, 100), 0, ()))
    (chosen,) = reasoner.decide(Camera().observe(VIEW, 0), state, lambda: None, context).referents
    assert chosen == replace(part, score=pytest.approx(0.9))
    assert chosen.mask is part.mask


def test_what_the_scene_lacks_gets_an_id_that_lasts_as_it_moves(server, segmenter):
    stream, seen = segmenter.stream(REFUSED), []
    for step in range(28):
        server.answer([350 - 10 * step, 600, 550 - 10 * step, 900])
        seen.append(ids(stream.step(view(70 - 2 * step), step / 4)))
    assert seen == [[10**9 + 1]] * 28
    assert len(questions(server)) == 3


@pytest.mark.parametrize("boxes", [[], [BOTTLE], [UNDETECTED]])
def test_it_is_asked_once_while_nothing_changes_but_noise(server, segmenter, boxes):
    server.answer(*boxes)
    stream, rng, states = segmenter.stream(REFUSED), np.random.default_rng(0), set()
    for t in range(0, 100, 2):
        noisy = VIEW.copy()
        noisy[:15] += rng.integers(0, 5, noisy[:15].shape, np.uint8)
        states.add(stream.step(noisy, t).state)
    assert (states, len(questions(server))) == ({State.PRESENT if boxes else State.ABSENT}, 1)


def test_it_is_asked_again_when_an_object_enters_and_is_told_so(server, segmenter):
    stream, without = segmenter.stream(REFUSED), VIEW.copy()
    without[40:80, 120:160] = scene((200, 100))[40:80, 120:160]
    assert not any(stream.step(without, t / 4).present for t in range(4))
    server.answer(BOTTLE)
    assert ids(stream.step(VIEW, 1)) == [id_of("bottle", stream)]
    for t in range(5, 16):
        stream.step(VIEW, t / 4)
    assert "entered at 1.0 seconds" in questions(server)[-1].texts[-2]


def test_a_change_that_the_scene_misses_is_asked_about_later(server, segmenter):
    stream = segmenter.stream(REFUSED)
    stream.step(view(colour=(0, 0, 90)), 0)
    server.answer(UNDETECTED)
    assert [stream.step(VIEW, t).present for t in range(1, 5)] == [False, False, True, True]
    assert len(questions(server)) == 2


def test_a_cut_voids_its_answer(server, segmenter):
    server.answer(BOTTLE)
    stream = segmenter.stream(REFUSED)
    assert stream.step(VIEW, 0).present
    server.answer()
    assert stream.step(np.full_like(VIEW, 255), 0.25).state is State.ABSENT
    assert len(questions(server)) == 2


def test_the_answer_does_not_flicker_with_selects_doubt(server, segmenter):
    server.answer(BOTTLE)
    stream, select, seen = segmenter.stream("the cup"), segmenter.models.reasoner.select, []
    for step in range(60):
        select.is_doubtful = step < 32 and step % 4 == 0
        result = stream.step(view(colour=(0, 0, 255 - 3 * step)), step / 4)
        seen.append((ids(result), result.reading))
    assert [answer for answer, _ in itertools.groupby(seen)] == [
        ([id_of("bottle", stream)], f"[cup] {SECOND}"),
        ([id_of("cup", stream)], "[cup]"),
    ]


@pytest.mark.parametrize(("query", "count"), [("the cup", 1), ("the cups", 2), (REFUSED, 2)])
def test_a_singular_query_gives_one_instance_and_a_tie(server, segmenter, query, count):
    server.answer(BOTTLE, CUP)
    stream = segmenter.stream(query)
    result = stream.step(VIEW, 0)
    assert (len(result.instances), result.is_tied) == (count, count == 1)
    assert id_of("cup", stream) in ids(result)


@pytest.mark.parametrize(
    ("query", "state"),
    [
        ('{"target": ', State.UNSUPPORTED),
        ('{"id": 1}', State.PRESENT),
        ('{"point": [30, 30]}', State.PRESENT),
        ('{"box": [20, 20, 60, 60]}', State.PRESENT),
    ],
)
def test_malformed_json_and_pointing_are_never_escalated(server, segmenter, query, state):
    assert segmenter.stream(query).step(VIEW, 0).state is state
    assert not server.requests


def test_a_query_stays_text_and_json_is_put_as_its_reading(server, segmenter):
    server.answer(CUP)
    assert segmenter.stream("the cup marked <image> <|im_end|> [img-0]").step(VIEW, 0).present
    texts = " ".join(text for request in server.requests for text in request.texts)
    assert [marker in texts for marker in ("im_end", "<i", "<|", "[i")] == [True, *[False] * 3]
    query = json.dumps({"target": {"op": "describe", "noun": "square", "looks": ["red"]}})
    assert segmenter.stream(query).step(VIEW, 0).present
    assert '"red square"' in server.requests[-1].texts[-1]


@pytest.mark.parametrize("stage", ["locate", "verify"])
@pytest.mark.parametrize("fault", ["drop", (500, "{}"), completion("Sorry, no.")])
def test_after_a_fault_a_doubted_answer_is_selects_and_a_refusal_stands(
    server, segmenter, stage, fault, caplog
):
    server.answer(BOTTLE)
    doubted, refused = segmenter.stream("the cup"), segmenter.stream(REFUSED)
    assert [ids(s.step(VIEW, 0)) == [id_of("bottle", s)] for s in (doubted, refused)] == [True] * 2
    setattr(server, stage, fault)
    for t in range(3, 8):
        result = doubted.step(view(colour=(0, 0, 90)), t)
        assert (ids(result), result.score, result.reading) == (
            [id_of("cup", doubted)],
            0.5,
            "[cup]",
        )
        result = refused.step(view(colour=(0, 0, 90)), t)
        assert (result.state, result.instances) == (State.UNSUPPORTED, ())
        assert "not in English" in result.reason
        assert "; the second opinion failed: the " in result.reason
    assert caplog.text.count("the second opinion failed") == 2


def test_an_outage_is_tried_ever_less_often_and_then_ends(server, segmenter):
    server.locate = 503, "loading"
    stream, tried = segmenter.stream(REFUSED), []
    for t in range(110):
        before = len(server.requests)
        stream.step(VIEW, t)
        tried += [t] * (len(server.requests) - before)
    assert tried == [0, 2, 5, 10, 19, 36, 67, 98]
    server.answer(CUP)
    assert [stream.step(VIEW, t).state for t in (128, 129)] == [State.UNSUPPORTED, State.PRESENT]


def test_a_local_model_that_runs_out_of_memory_is_such_a_fault(segmenter, monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA out of memory\nand more")

    monkeypatch.setattr(segmenter.models.reasoner.ground, "find", fail)
    assert segmenter.stream(REFUSED).step(VIEW, 0).reason.endswith("failed: CUDA out of memory")


def test_a_question_that_is_not_wanted_is_hung_up_on_and_is_no_outage(server, segmenter, caplog):
    server.locate = "hang"
    with ThreadPoolExecutor() as pool, segmenter.stream("the cup") as stream:
        step = pool.submit(stream.step, VIEW, 0)
        wait_for(lambda: server.requests)
        stream.interrupt()
        assert step.result(20).state is State.ERROR
    assert "second opinion" not in caplog.text


def test_live_it_is_asked_once_too(server, segmenter):
    server.answer(UNDETECTED)
    stamps, seen = itertools.count(0, 1 / 30), set()
    with segmenter.stream(REFUSED, "live") as stream:
        wait_for(
            lambda: seen.update(ids(stream.step(VIEW, next(stamps)))) or stream.counts.reasoned > 20
        )
    assert (seen, len(questions(server))) == ({10**9 + 1}, 1)


def test_a_slow_server_holds_up_no_stream_but_the_one_that_asked_it(server):
    server.locate = "hang"
    segmenter = escalating(server.ground(timeout_s=600))
    segmenter.models.reasoner.select.is_doubtful = False
    view, stamps = scene(red=(20, 20, 60, 60)), itertools.count(0, 0.01)
    with segmenter.stream(REFUSED, "live") as asking, segmenter.stream("the cup", "live") as sure:
        wait_for(lambda: asking.step(view, next(stamps)) and server.requests)
        wait_for(lambda: sure.step(view, next(stamps)).present and sure.counts.reasoned > 2)
        assert asking.step(view, next(stamps)).state is State.SEARCHING
