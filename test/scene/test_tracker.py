"""Identity, motion and history, on real optical flow with the boxes given."""

import itertools

import cv2
import numpy as np
import pytest

from orvos_core import Camera
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.query.motions import shows
from orvos_core.query.program import Motion
from orvos_core.scene.history import MotionHistory
from orvos_core.scene.motion import Flow, Movement, baseline
from orvos_core.scene.tracker import SceneTracker
from test.fakes import scene
from test.photos import CUP, cups_on_gravel

CONFIG = SelectConfig()


def flow_between(before, after, objects):
    camera = Camera()
    camera.observe(before, 0)
    frame = camera.observe(after, 0.25)
    return Flow(frame, baseline(frame), objects)


def test_the_cameras_own_motion_is_removed():
    # The camera follows the first cup, so in the image only the second one moves.
    boxes = [Box(60, 80, 220, 240), Box(384, 80, 544, 240)]
    flow = flow_between(cups_on_gravel(60, 400)[:, :600], cups_on_gravel(76, 400)[:, 16:616], boxes)
    followed, resting = map(flow.movement, boxes)
    assert resting.speed < CONFIG.min_speed
    assert followed.right == pytest.approx(0.4, abs=0.1)


def test_an_object_that_grows_approaches_unless_the_whole_view_does():
    before, grown = cups_on_gravel(240), cups_on_gravel()
    grown[72:248, 232:408] = cv2.resize(CUP, (176, 176), interpolation=cv2.INTER_AREA)
    zoomed = cv2.warpAffine(before, cv2.getRotationMatrix2D((320, 160), 0, 1.1), (640, 320))
    box = Box(232, 72, 408, 248)
    assert flow_between(before, grown, [box]).movement(box).growth == pytest.approx(0.35, abs=0.1)
    assert flow_between(grown, before, [box]).movement(box).growth < -0.2
    assert flow_between(before, zoomed, [box]).movement(box).speed < CONFIG.min_speed


class Watcher:
    """An object's embedding is its mean colour. Those with ids in `wanted` are of interest."""

    def __init__(self, *wanted):
        self.camera, self.tracker = Camera(), SceneTracker(CONFIG, itertools.count(1))
        self.time_s, self.wanted = 0, wanted

    def see(self, rgb, *boxes):
        def embed(one):
            colour = rgb[one.box.slices].mean(axis=(0, 1))
            return colour / np.linalg.norm(colour)

        self.time_s += 0.25
        frame = self.camera.observe(rgb, self.time_s)
        self.scene = self.tracker.update(frame, dict.fromkeys(boxes, "box"), list(boxes), embed)
        in_view = [one.id for one in self.scene.objects]
        self.tracker.watch(self.scene, set(self.wanted) & set(in_view), embed)
        return in_view


HERE, THERE, FAR = Box(20, 20, 60, 60), Box(26, 20, 66, 60), Box(100, 60, 140, 100)


def test_an_id_follows_its_object_and_not_another_in_the_same_place():
    watcher = Watcher()
    assert watcher.see(scene(red=HERE), HERE) == watcher.see(scene(red=THERE), THERE) == [1]
    assert watcher.see(scene(green=THERE), THERE) == [2]


def test_an_object_outlives_a_missed_detection_but_not_its_pixels():
    watcher = Watcher(1)
    assert watcher.see(scene(red=HERE), HERE) == watcher.see(scene(red=HERE)) == [1]
    assert watcher.see(scene()) == []
    assert [one.id for one in watcher.scene.gone] == [1]


def test_one_that_returns_has_its_id_and_its_past_and_has_entered_again():
    watcher = Watcher(1)
    watcher.see(scene(red=HERE), HERE)
    watcher.see(scene())
    assert watcher.see(scene(green=HERE, red=FAR), HERE, FAR) == [2, 1]
    history = watcher.scene.objects[1].history
    assert (history.seen_s, history.entered_s, watcher.scene.gone) == (0, 0.5, ())


def test_features_last_until_the_look_changes():
    watcher, grown = Watcher(), Box(20, 20, 75, 75)
    watcher.see(scene(red=HERE), HERE)
    watcher.scene.objects[0].features["embedding"] = 1
    watcher.see(scene(red=THERE), THERE)
    assert watcher.scene.objects[0].features == {"embedding": 1}
    assert watcher.see(scene(red=grown), grown) == [1]
    assert watcher.scene.objects[0].features == {}


def test_a_scene_is_not_changed_by_the_next():
    watcher = Watcher()
    watcher.see(scene(red=HERE), HERE)
    (before,) = watcher.scene.objects
    watcher.see(scene(red=THERE), THERE)
    assert (before.box, before.history.moving) == (HERE, False)
    assert watcher.scene.objects[0].history.moving


def test_what_a_detector_notices_late_has_not_entered():
    watcher, green = Watcher(), Box(90, 20, 130, 60)
    watcher.see(scene(red=HERE))
    watcher.see(scene(red=HERE, green=green), HERE, green)
    assert [one.history.entered_s for one in watcher.scene.objects] == [None, 0.25]


def test_the_last_sliver_of_an_object_is_not_found_anew():
    watcher, wide = Watcher(1), scene((320, 120), red=(10, 30, 90, 90))
    for x in range(0, 80, 6):
        box = Box(max(10 - x, 0), 30, 90 - x, 90)
        again = [box.padded(0, 25)] if x > 72 else []
        in_view = watcher.see(wide[:, x : x + 160], box, *again)
        if x <= 60:
            assert in_view == [1]
    assert in_view == []


def shown(*speeds):
    history = MotionHistory(0)
    for step, speed in enumerate(speeds):
        history.record(step / 4, Movement(speed, 0, 0), CONFIG.min_speed)
    return {m.name for m in Motion if shows(history, m, len(speeds) / 4, CONFIG)}


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        ((0, 0), "STILL NEVER_MOVED STILL_AT_FIRST"),
        ((0, 0.06, 0), "STILL NEVER_MOVED STILL_AT_FIRST"),
        ((0, -0.3), "MOVING LEFTWARD STARTED HAS_MOVED STILL_AT_FIRST"),
        ((0.3, 0.04), "MOVING RIGHTWARD HAS_MOVED"),
        ((0.3, 0), "STILL STOPPED HAS_MOVED"),
    ],
    ids=["at rest", "a twitch", "sets off", "slows", "stops"],
)
def test_history(speeds, expected):
    assert shown(*speeds) == set(expected.split())
