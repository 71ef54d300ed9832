"""A camera's scene as streams and their callers see it."""

import itertools
import json
from contextlib import ExitStack

import numpy as np
import pytest

from harness.fakes import mask_of, scene, scene_segmenter, wait_for
from orvos_core import BadFrameError, Camera, State
from orvos_core.types.geometry import mask_iou

BOTH = scene(red=(20, 20, 50, 50), green=(90, 60, 120, 90))
SLIDING = [scene(red=(x, 20, x + 30, 50), green=(90, 60, 120, 90)) for x in range(20, 100, 2)]


@pytest.fixture(params=["lockstep", "live"])
def pacing(request):
    return request.param


@pytest.fixture
def segmenter(request):
    return scene_segmenter(**getattr(request, "param", {}))


@pytest.fixture
def stream(segmenter, pacing):
    with segmenter.stream("", pacing) as stream:
        yield stream


@pytest.fixture
def until(stream):
    stamps = itertools.count(1, 1 / 30)
    return lambda holds, rgb=BOTH: wait_for(
        lambda: holds(r := stream.step(rgb, next(stamps))) and r
    )


def ids(camera):
    return {one.label: one.id for one in camera.objects}


def summary(results):
    return [(r.state, [(i.id, i.mask.tobytes()) for i in r.instances]) for r in results]


def test_objects_are_listed_with_no_query(segmenter, stream, until):
    assert until(lambda _: stream.camera.objects).state is State.NO_QUERY
    boxes = {one.label: one.box for one in stream.camera.objects}
    assert boxes == {"cup": (20, 20, 50, 50), "bottle": (90, 60, 120, 90)}
    assert segmenter.models.reasoner.stamps == segmenter.models.sam.stamps == []


def test_an_id_is_the_same_in_the_objects_the_instances_and_the_lock(stream, until):
    until(lambda _: stream.camera.objects)
    known = ids(stream.camera)
    for query, label in (("red", "cup"), (json.dumps({"id": known["bottle"]}), "bottle")):
        stream.set_query(query)
        (instance,) = until(lambda r: r.present).instances
        stream.lock(instance)
        locked = until(lambda r: r.present)
        assert instance.id == locked.locked == locked.instances[0].id == known[label]
    assert ids(stream.camera) == known


def test_a_reset_clears_the_scene_and_no_id_comes_again(stream, until):
    stream.set_query("red")
    until(lambda r: r.present)
    known = ids(stream.camera)
    stream.reset()
    assert stream.camera.objects == ()
    assert until(lambda r: r.present).instances[0].id == ids(stream.camera)["cup"]
    assert not set(known.values()) & set(ids(stream.camera).values())


def test_objects_from_before_a_cut_are_not_listed(segmenter, stream, until, pacing):
    until(lambda _: stream.camera.objects)
    if pacing == "live":
        segmenter.models.detect.open.clear()
    until(bool, scene(seed=1))
    assert stream.camera.objects == ()
    segmenter.models.detect.open.set()


@pytest.mark.parametrize("segmenter", [{"watch": False}], indirect=True)
def test_without_watch_the_scene_lasts_only_while_there_is_a_query(segmenter, stream, until):
    until(lambda r: r.stamp_s > 2)
    assert (segmenter.models.detect.stamps, stream.camera.objects) == ([], ())
    stream.set_query("red")
    until(lambda r: r.present)
    known = ids(stream.camera)
    stream.set_query("green")
    assert until(lambda r: r.present).instances[0].id == known["bottle"]
    stream.set_query("")
    later = until(lambda _: not stream.camera.objects, scene()).stamp_s
    stream.set_query("red")
    answer = until(lambda r: r.state is not State.SEARCHING, scene())
    assert answer.state is State.ABSENT
    assert answer.stamp_s - answer.reasoned_age > later


def test_the_robots_own_body_is_no_object_and_no_match(stream, until):
    stream.camera.self_mask = mask_of(BOTH, "red")[::2, ::2]
    stream.set_query("red")
    assert until(lambda r: r.state is not State.SEARCHING).state is State.ABSENT
    assert list(ids(stream.camera)) == ["bottle"]
    with pytest.raises(BadFrameError, match="the self mask is 80x60"):
        stream.step(scene((160, 160)), 99)


def test_a_self_mask_that_comes_later_is_cut_out_of_the_mask(stream, until):
    stream.set_query("red")
    until(lambda r: r.present)
    stream.camera.self_mask = np.indices(BOTH.shape[:2])[1] < 30
    assert until(lambda r: not r.mask[:, :30].any()).instances[0].box == (30, 20, 50, 50)


def test_a_failing_scene_is_an_error_and_then_goes_on_with_its_ids(segmenter, stream, until):
    stream.set_query("red")
    (instance,) = until(lambda r: r.present).instances
    segmenter.models.detect.error = RuntimeError("out of memory")
    assert "out of memory" in until(lambda r: r.state is State.ERROR).reason
    assert (stream.camera.objects, stream.camera.listing.note) == (
        (),
        "RuntimeError: out of memory",
    )
    segmenter.models.detect.error = None
    assert until(lambda r: r.present).instances[0].id == instance.id


@pytest.mark.parametrize("event", ["rewind", "reset", "cut"])
def test_a_late_scene_does_not_outlive_its_history(segmenter, event):
    detect, after, stamps = segmenter.models.detect, scene(seed=event == "cut"), itertools.count(9)
    detect.open.clear()
    with segmenter.stream("red", "live") as stream:
        stream.step(BOTH, 20 if event == "rewind" else 8)
        wait_for(lambda: detect.stamps)
        if event == "reset":
            stream.reset()
        stream.step(after, next(stamps))
        detect.open.set()
        wait_for(lambda: stream.step(after, next(stamps)).state is State.ABSENT)
        assert (stream.camera.objects, segmenter.models.sam.stamps) == ((), [])


def test_a_live_stream_never_waits_for_a_bare_cameras_scene(segmenter):
    camera, stamps = Camera(), itertools.count(0, 0.01)
    segmenter.models.detect.open.clear()
    with segmenter.stream("red", "live") as stream:
        assert stream.process(camera.observe(BOTH, next(stamps))).state is State.SEARCHING
        segmenter.models.detect.open.set()
        wait_for(lambda: stream.process(camera.observe(BOTH, next(stamps))).present)
    camera.close()


def test_a_lockstep_stream_waits_for_its_scene_on_a_live_camera(segmenter):
    camera = segmenter.stream("", "live").new_camera()
    assert segmenter.stream("red").process(camera.observe(BOTH, 0)).present
    camera.close()


def test_many_queries_on_one_object_cost_one_step_a_frame(segmenter, pacing):
    stamps, sam = itertools.count(0, 1 / 30), segmenter.models.sam
    with ExitStack() as stack:
        queries = ["red", "the leftmost red", '{"id": 1}'] * 2
        streams = [stack.enter_context(segmenter.stream(query, pacing)) for query in queries]
        camera = streams[0].new_camera()

        def step(rgb):
            """Whether all have a mask, once the tracker has seen this frame for each that does."""
            frame = camera.observe(rgb, next(stamps))
            for stream in streams:
                wait_for(lambda s=stream: not (r := s.process(frame)).present or not r.tracked_age)
            return all(stream.process(frame).present for stream in streams) and frame.time_s

        # Those that began on different frames meet at the next prompt, within 2 s.
        wait_for(lambda: step(SLIDING[0]))
        wait_for(lambda: (time_s := step(SLIDING[0])) > 4 and 0.7 < time_s % 2 < 1)
        sam.stamps.clear()
        assert all(step(rgb) for rgb in SLIDING[1:10])
        assert len(sam.stamps) == len(set(sam.stamps)) == {"live": 9, "lockstep": 5}[pacing]
        assert all(step(SLIDING[9]) for _ in range(9))
        assert len(sam.stamps) == {"live": 9, "lockstep": 6}[pacing]  # A carried mask is made good.


@pytest.mark.parametrize("start", [0, 5, 13])
@pytest.mark.parametrize("order", ["interleaved", "one after the other"])
def test_a_querys_masks_and_ids_do_not_depend_on_the_others(start, order):
    def play(*others):
        segmenter = scene_segmenter()
        segmenter.models.sam.drift_px = 1  # So that a mask shows every step that it has taken.
        streams = [segmenter.stream(query) for query in (*others, "red")]
        camera = streams[0].new_camera()
        frames = [camera.observe(rgb, t / 30) for t, rgb in enumerate(SLIDING)]
        turns = [(stream, frame) for stream in streams for frame in frames]
        turns.sort(key=lambda turn: turn[1].index * (order == "interleaved"))
        own = streams[-1]
        results = [(s, s.process(f)) for s, f in turns if s is not own or f.index >= start]
        return summary(result for stream, result in results if stream is own)

    alone = play()
    assert {state for state, _ in alone} == {State.PRESENT}
    assert play("the leftmost red", "green") == alone


def test_streams_may_take_a_bare_cameras_frames_afterwards_and_across_a_rewind(segmenter):
    camera = Camera()
    frames = [camera.observe(rgb, t % 4) for t, rgb in enumerate(SLIDING[:8])]
    late, whole = (
        [s.process(f) for f in frames[n:]] for n in (2, 0) for s in [segmenter.stream("red")]
    )
    for result, rgb in zip([*late, *whole], SLIDING[2:8] + SLIDING[:8], strict=True):
        assert np.array_equal(result.mask, mask_of(rgb, "red"))


def test_a_tracker_that_drifts_is_put_back_by_the_next_answers(segmenter):
    stream, segmenter.models.sam.drift_px = segmenter.stream("red"), 3
    results = [stream.step(rgb, t / 30) for t, rgb in enumerate(SLIDING)]
    overlaps = [
        mask_iou(r.mask, mask_of(rgb, "red")) for r, rgb in zip(results, SLIDING, strict=True)
    ]
    assert 0.3 < min(overlaps) < 0.8
    assert overlaps.count(1) >= 3
    assert {one.id for result in results for one in result.instances} == {1}


def test_a_tracker_that_goes_blind_shows_nothing_and_then_recovers(segmenter, stream, until):
    stream.set_query("red")
    (instance,) = until(lambda r: r.present).instances
    segmenter.models.sam.is_blind, views = True, itertools.cycle(SLIDING[:5] + SLIDING[4:0:-1])
    lost = wait_for(lambda: (r := until(bool, next(views))).state is State.ABSENT and r)
    assert lost.reason == "the tracker has lost the target"
    segmenter.models.sam.is_blind = False
    assert until(lambda r: r.present).instances[0].id == instance.id


@pytest.mark.parametrize(("rate_hz", "most_steps"), [(8, 40), (60, 8)])
def test_lockstep_carries_a_slow_object_between_sams_steps(segmenter, rate_hz, most_steps):
    views = [scene(red=(20 + t // 2, 20, 70 + t // 2, 70 + t % 2)) for t in range(40)]
    stream = segmenter.stream("red")
    for t, rgb in enumerate(views):
        assert mask_iou(stream.step(rgb, t / rate_hz).mask, mask_of(rgb, "red")) > 0.9
    assert most_steps - 3 <= len(set(segmenter.models.sam.stamps)) <= most_steps


@pytest.mark.parametrize(
    "after", [scene(), scene(red=(60, 20, 110, 70)), scene(green=(20, 20, 70, 70))]
)
def test_lockstep_never_carries_a_mask_through_a_sudden_change(segmenter, after):
    stream = segmenter.stream("red")
    assert stream.step(scene(red=(20, 20, 70, 70)), 0).present
    assert not (stream.step(after, 0.01).mask & ~mask_of(after, "red")).any()
