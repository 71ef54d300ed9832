import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from harness.fakes import BlobSam, ColourSam, mask_of, scene
from orvos_core import Camera
from orvos_core.tracking.referent import Referent
from orvos_core.tracking.targets import Tracker
from orvos_core.types.geometry import Box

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


def adopt(tracker, frame, *referents):
    """Each is an id and a box. Gives the ids of the instances."""
    tracker.adopt([Referent(Box(*box), 1, id=id_) for id_, box in referents], frame, frame)
    return [one.id for one in tracker.instances(frame)]


def test_a_referent_keeps_its_own_id_and_one_without_takes_that_of_its_place():
    tracker, _, (frame,), _ = track([HERE])
    assert adopt(tracker, frame, (None, BESIDE)) == [1]
    assert adopt(tracker, frame, (7, BESIDE)) == [7]
    assert adopt(tracker, frame, (None, HERE), (None, (90, 60, 120, 90))) == [7, 2]


def test_a_lock_may_name_a_target_that_the_last_answer_dropped():
    tracker, _, (frame,), _ = track([HERE])
    adopt(tracker, frame, (8, BESIDE))
    tracker.keep_only(1)
    assert [one.id for one in tracker.instances(frame)] == [1]


def grey_box(is_there, level=128):
    rgb = scene((320, 240)) // 4 + 100
    rgb[100:150, 100:150] = level if is_there else rgb[100:150, 100:150]
    return rgb


def outlined(*views):
    """A tracker that was given the grey box's mask, and whose SAM 2 repeats it."""
    camera, sam, box = Camera(), BlobSam(), Box(100, 100, 150, 150)
    sam.is_stuck = True
    frames = [camera.observe(view, t) for t, view in enumerate(views)]
    tracker = Tracker(sam, itertools.count(1))
    tracker.adopt([Referent(box, 1, id=1)], frames[0], frames[0])
    return tracker, frames, box


@pytest.mark.parametrize("level", [95, 160])
def test_a_mask_that_stays_where_a_grey_object_was_is_a_loss_until_it_is_back(level):
    views = [grey_box(is_there, level) for is_there in (True, False, True)]
    tracker, frames, _ = outlined(*views, views[0] // 2)
    shown = [(tracker.step(frame), len(tracker.instances(frame))) for frame in frames[1:]]
    assert shown == [(True, 0), (False, 1), (False, 1)]


def test_a_smaller_mask_is_kept_on_a_part_of_the_object_and_not_on_its_bare_place():
    hidden = grey_box(True, 160)
    hidden[90:160, 115:160] = 20
    for view, is_lost in ((hidden, False), (grey_box(False), True)):
        tracker, frames, _ = outlined(grey_box(True, 160), view)
        part = np.zeros(frames[0].shape, bool)
        part[102:148, 102:112] = True
        tracker._sam.follow = lambda *_, mask=part: SimpleNamespace(mask=mask)
        assert tracker.step(frames[1]) is is_lost


@pytest.mark.parametrize(("answered", "is_clear"), [(0, True), (1, False)])
def test_an_earlier_answer_or_a_guess_does_not_bring_a_vanished_object_back(answered, is_clear):
    tracker, frames, box = outlined(grey_box(True, 160), grey_box(False))
    tracker.step(frames[1])
    referent = Referent(box.padded(5, 5), 1, id=1, is_clear=is_clear)
    tracker.adopt([referent], frames[answered], frames[1])
    assert tracker.instances(frames[1]) == ()


def test_a_mask_does_not_move_to_a_look_alike_that_stood_beside_its_object():
    camera, tracker = Camera(), Tracker(BlobSam(), itertools.count(1))
    twin, both = scene(red=(42, 20, 62, 40)), scene(red=(20, 20, 40, 40))
    both[mask_of(twin, "red")] = 255, 0, 0
    first, second, third = (camera.observe(rgb, t) for t, rgb in enumerate([both, twin, both]))
    adopt(tracker, first, (1, (20, 20, 40, 40)))
    assert tracker.step(second)
    tracker.step(third)
    assert np.array_equal(tracker.instances(third)[0].box, (20, 20, 40, 40))
