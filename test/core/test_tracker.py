import itertools

import numpy as np

from orvos_core import Instance
from orvos_core.camera import Camera
from orvos_core.geometry import Box, mask_iou
from orvos_core.reasoners import Referent
from orvos_core.tracking.carry import Carried
from orvos_core.tracking.tracker import Tracker
from test.fakes import ColourSam, mask_of, scene


def track(boxes):
    """A tracker told of the first box, then stepped through the rest."""
    camera, sam = Camera(), ColourSam()
    frames = [camera.observe(scene(red=box), t) for t, box in enumerate(boxes)]
    tracker = Tracker(sam, itertools.count(1))
    tracker.adopt([Referent(Box(*boxes[0]), 1)], frames[0], frames[0])
    return tracker, sam, frames, [tracker.step(frame) for frame in frames[1:]]


def test_a_mask_that_floods_the_frame_is_a_loss_and_stays_out_of_memory():
    tracker, sam, _, losses = track([(0, 0, 20, 20), (0, 0, 160, 119)])
    assert (losses, tracker.instances, sam.memory.stamps) == ([True], (), [0])


def test_an_object_that_comes_close_stays():
    tracker, _, _, losses = track([(0, 0, side * 4 // 3, side) for side in range(15, 121, 15)])
    assert not any(losses)
    assert tracker.instances[0].area == 160 * 120


def test_a_late_answer_is_matched_where_the_target_was():
    tracker, sam, frames, _ = track([(x, 0, x + 20, 20) for x in (0, 30, 60, 90)])
    tracker.adopt([Referent(Box(30, 0, 50, 20), 0.7)], frames[1], frames[3])
    (instance,) = tracker.instances
    assert (instance.id, instance.score, instance.box) == (1, 0.7, (90, 0, 110, 20))
    assert sam.memory.stamps == [0, 1, 2, 3]


def test_carry_follows_a_pan_and_drops_what_leaves():
    wide = scene((640, 120), red=(60, 40, 100, 80))
    views = [wide[:, x : x + 160] for x in range(0, 140, 4)]
    camera = Camera()
    camera.observe(views[0], 0)
    carried = Carried(Instance(7, 0.5, mask_of(views[0], "red")))
    for t, view in enumerate(views[1:], 1):
        carried.advance(camera.observe(view, t).flow)
        if t == 10:
            assert mask_iou(carried.instance().mask, mask_of(view, "red")) > 0.8
    assert carried.instance() is None


def test_carry_keeps_a_single_pixel():
    mask = np.zeros((9, 9), bool)
    mask[4, 4] = True
    assert np.array_equal(Carried(Instance(1, 1, mask)).instance().mask, mask)
