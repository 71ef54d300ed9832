"""Identity, motion and history, on real optical flow with the boxes given."""

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.camera import Camera
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.reasoners.select.belief import Belief
from orvos_core.reasoners.select.history import History
from orvos_core.reasoners.select.language.query import Motion
from orvos_core.reasoners.select.motion import Flow, Movement, baseline
from orvos_core.reasoners.select.tracks import Tracks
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
    def __init__(self):
        self.camera, self.tracks, self.last, self.time_s = Camera(), Tracks(), None, 0

    def see(self, rgb, *boxes):
        self.time_s += 0.25
        frame = self.camera.observe(rgb, self.time_s)
        flow = Flow(frame, self.last.glimpse, boxes) if self.last else None
        self.last = frame
        return self.tracks.update(frame, boxes, flow)


def test_a_track_follows_its_object_and_not_another_in_the_same_place():
    watcher, here, there = Watcher(), Box(20, 20, 60, 60), Box(26, 20, 66, 60)
    first = watcher.see(scene(red=here), here)
    assert watcher.see(scene(red=there), there) == first
    (other,) = watcher.see(scene(green=there), there)
    assert other is not first[0]


def test_a_track_outlives_a_missed_detection_but_not_its_object():
    watcher, box = Watcher(), Box(20, 20, 60, 60)
    (track,) = watcher.see(scene(red=box), box)
    track.belief.matches = track.is_known = True
    assert watcher.see(scene(red=box)) == [track]
    assert watcher.see(scene()) == []
    assert list(watcher.tracks.gone) == [track]


def test_what_a_detector_notices_late_has_not_entered():
    watcher, red, green = Watcher(), Box(20, 20, 60, 60), Box(90, 20, 130, 60)
    watcher.see(scene(red=red))
    noticed, arrived = watcher.see(scene(red=red, green=green), red, green)
    assert (noticed.history.entered_s, arrived.history.entered_s) == (None, 0.25)


def test_the_last_sliver_of_a_match_is_not_found_anew():
    watcher, wide = Watcher(), scene((320, 120), red=(10, 30, 90, 90))
    for x in range(0, 80, 6):
        box = Box(max(10 - x, 0), 30, 90 - x, 90)
        again = [box.padded(0, 25)] if x > 72 else []
        in_view = watcher.see(wide[:, x : x + 160], box, *again)
        if not x:
            in_view[0].is_known = True
        if x <= 60:
            assert [track.is_known for track in in_view] == [True]
    assert in_view == []


@pytest.mark.parametrize(("seen_s", "entered_s"), [(5, None), (9, 9)], ids=["broke", "came back"])
def test_only_a_track_that_was_away_enters_again(seen_s, entered_s):
    history = History(seen_s, entered_s=seen_s)
    history.continue_from(History(0, lost_s=5))
    assert (history.seen_s, history.entered_s) == (0, entered_s)


def shown(*speeds):
    history = History(0)
    for step, speed in enumerate(speeds):
        history.record(step / 4, Movement(speed, 0, 0), CONFIG.min_speed)
    return {m.name for m in Motion if history.shows(m, len(speeds) / 4, CONFIG)}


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


@given(st.sampled_from([-5, 5]), st.lists(st.floats(0.01, 0.99), min_size=1, max_size=80))
def test_doubt_within_the_hysteresis_changes_nothing(first, doubts):
    belief = Belief()
    belief.observe(0, first, CONFIG)
    for step, doubt in enumerate(doubts, 1):
        belief.observe(step / 4, CONFIG.threshold - doubt * CONFIG.hysteresis, CONFIG)
        assert belief.matches == (first > 0)


def test_a_match_ends_on_evidence_against_it():
    belief = Belief()
    for step, odds in enumerate([9] * 40 + [-9] * 4):
        belief.observe(step / 4, odds, CONFIG)
    assert not belief.matches
