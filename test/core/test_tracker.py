import itertools

from orvos_core.camera import Camera
from orvos_core.geometry import Box
from orvos_core.reasoners import Referent
from orvos_core.tracking.tracker import Tracker
from test.fakes import ColourSam, scene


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
