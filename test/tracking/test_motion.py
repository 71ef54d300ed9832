"""An object's own motion, on real optical flow."""

import cv2
import pytest

from harness.sprites import Sprite, Stage
from orvos_core.config.select import SelectConfig
from orvos_core.query import program
from orvos_core.query.motions import shows
from orvos_core.tracking.motion import FrameMotion
from orvos_core.types.geometry import Box
from orvos_core.video.frames import FrameSource
from test.photos import CUP, cups_on_gravel

CONFIG = SelectConfig()


def movements(before, after, *boxes):
    source = FrameSource()
    motion = FrameMotion(source.observe(before, 0), source.observe(after, 0.25), boxes)
    return [motion.movement(box) for box in boxes]


def test_the_cameras_own_motion_is_removed():
    # The camera follows the first cup, so in the image only the second one moves.
    views = cups_on_gravel(60, 400)[:, :600], cups_on_gravel(76, 400)[:, 16:616]
    followed, resting = movements(*views, Box(60, 80, 220, 240), Box(400, 80, 560, 240))
    assert resting.speed < CONFIG.min_speed
    assert 0.25 < followed.right <= 0.4  # What parallax and noise could explain is taken off.


def test_an_object_that_grows_approaches_unless_the_whole_view_does():
    before, grown = cups_on_gravel(240), cups_on_gravel()
    grown[72:248, 232:408] = cv2.resize(CUP, (176, 176), interpolation=cv2.INTER_AREA)
    zoomed = cv2.warpAffine(before, cv2.getRotationMatrix2D((320, 160), 0, 1.1), (640, 320))
    box = Box(240, 80, 400, 240)
    assert movements(before, grown, box)[0].growth == pytest.approx(0.35, abs=0.1)
    assert movements(grown, before, box.padded(8, 8))[0].growth < -0.2
    assert movements(before, zoomed, box)[0].speed < CONFIG.min_speed


@pytest.mark.parametrize(
    ("steps_px", "expected"),
    [
        ((0, 0), "STILL NEVER_MOVED STILL_AT_FIRST"),
        ((0, 2, 0), "STILL NEVER_MOVED STILL_AT_FIRST"),
        ((0, -8), "MOVING LEFTWARD STARTED HAS_MOVED STILL_AT_FIRST"),
        ((8, 3), "MOVING RIGHTWARD HAS_MOVED"),
        ((8, 0), "STILL STOPPED HAS_MOVED"),
    ],
    ids=["at rest", "a twitch", "sets off", "slows", "stops"],
)
def test_history(steps_px, expected):
    stage = Stage(box=Sprite("box", (100, 80, 180, 160))).step()
    for step_px in steps_px:
        stage.play(1, box=(step_px, 0))
    history, now_s = stage["box"].history, stage.scene.time_s
    evaluated = {*program.Motion} - {program.Motion.ABOUT_TO_BE_GRASPED}
    assert {m.name for m in evaluated if shows(history, m, now_s, CONFIG)} == {*expected.split()}
