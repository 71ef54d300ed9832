import itertools

from orvos_core import Camera, Rival
from orvos_core.api.ids import ObjectIds
from orvos_core.api.tracker import Tracker
from orvos_core.geometry import Box
from orvos_core.reasoners import Referent
from test.fakes import ColourSam, scene

HERE, BESIDE = (0, 0, 20, 20), (2, 0, 22, 20)


def track(boxes):
    """A tracker told of the first box, then stepped through the rest."""
    camera, sam = Camera(), ColourSam()
    frames = [camera.observe(scene(red=box), t) for t, box in enumerate(boxes)]
    tracker = Tracker(sam, itertools.count(1))
    tracker.adopt([Referent(Box(*boxes[0]), 1)], frames[0], frames[0])
    return tracker, sam, frames, [tracker.step(frame) for frame in frames[1:]]


def test_a_mask_that_floods_the_frame_is_a_loss_and_stays_out_of_memory():
    tracker, sam, frames, losses = track([(0, 0, 20, 20), (0, 0, 160, 119)])
    assert (losses, tracker.instances(frames[-1]), sam.memory.stamps) == ([True], (), [0])


def test_an_object_that_comes_close_stays():
    tracker, _, frames, losses = track([(0, 0, side * 4 // 3, side) for side in range(15, 121, 15)])
    assert not any(losses)
    assert tracker.instances(frames[-1])[0].area == 160 * 120


def test_a_late_answer_is_matched_where_the_target_was():
    tracker, sam, frames, _ = track([(x, 0, x + 20, 20) for x in (0, 30, 60, 90)])
    tracker.adopt([Referent(Box(30, 0, 50, 20), 0.7)], frames[1], frames[3])
    (instance,) = tracker.instances(frames[3])
    assert (instance.id, instance.score, instance.box) == (1, 0.7, (90, 0, 110, 20))
    assert sam.memory.stamps == [0, 1, 2, 3]


def adopt(tracker, frame, *referents, rivals=()):
    """Each is a key and a box. Gives the ids of the instances, and of the rivals."""
    named = [Referent(Box(*box), 1, key=key) for key, box in referents]
    seconds = [Rival(key, 0.5, Box(*box)) for key, box in rivals]
    shown = tracker.adopt(named, frame, frame, rivals=seconds)
    return [one.id for one in tracker.instances(frame)], [one.id for one in shown]


def test_a_rival_that_overlaps_the_target_takes_over_under_its_own_id():
    tracker, _, (frame,), _ = track([HERE])
    assert adopt(tracker, frame, (0, HERE), rivals=[(1, BESIDE)]) == ([1], [2])
    assert adopt(tracker, frame, (1, BESIDE), rivals=[(0, HERE)]) == ([2], [1])
    assert adopt(tracker, frame, (5, HERE), rivals=[(1, BESIDE)]) == ([3], [2])


def test_a_new_key_for_the_same_target_keeps_its_id_and_the_old_key_loses_it():
    tracker, _, (frame,), _ = track([HERE])
    assert adopt(tracker, frame, (7, HERE)) == ([1], [])
    assert adopt(tracker, frame, (8, HERE)) == ([1], [])
    assert adopt(tracker, frame, (8, HERE), rivals=[(7, BESIDE)]) == ([1], [2])


def test_a_key_that_has_moved_away_from_its_target_leaves_no_twin_for_a_lock():
    tracker, _, (frame,), _ = track([HERE])
    adopt(tracker, frame, (7, HERE))
    assert adopt(tracker, frame, (7, (8, 8, 12, 12))) == ([1], [])
    tracker.keep_only(1)
    assert len(tracker.instances(frame)) == 1


def test_only_keys_that_are_long_unused_are_forgotten():
    ids = ObjectIds(itertools.count(1))
    for key in range(1, 2000):
        assert (ids.assign(0), ids.assign(key)) == (1, key + 1)
    assert (ids.get(1), ids.get(1999)) == (None, 2000)


def test_a_rivals_box_is_whole_pixels_inside_the_frame():
    tracker, _, (frame,), _ = track([HERE])
    (rival,) = tracker.adopt([], frame, frame, rivals=[Rival(0, 0.5, Box(-3.2, 4.6, 170.0, 9.1))])
    assert rival.box == (0, 5, 160, 9)
