"""A change of light, a shake or a corrected pose is no event, and changes no id."""

import numpy as np
import pytest

from harness.fakes import scene_segmenter
from harness.room import Block, camera_at, view
from harness.sprites import BLUE, GREEN, YELLOW, Sprite, Stage
from orvos_core.types.geometry import Box

IDS = {"a": [1], "twin": [2], "bowl": [3], "book": [4], "box": [5]}


def table():
    box = Box(30, 40, 70, 80)
    return Stage(
        a=Sprite("cup", box),
        twin=Sprite("cup", box.moved(70, 10)),
        bowl=Sprite("bowl", box.moved(170, 0), GREEN),
        book=Sprite("book", box.moved(20, 110), BLUE),
        box=Sprite("box", box.moved(190, 120), YELLOW),
    ).play(4)


def assert_nothing_happened(stage):
    assert stage.ids == IDS
    assert [stage.events(name) for name in IDS] == [[]] * len(IDS)
    assert len(stage.scene.objects) == len(IDS)


@pytest.mark.parametrize("gain", [0, 0.04, 0.5, 0.7, 1.4])
def test_a_second_of_other_light(gain):
    stage = table()
    for stage.gain in (gain, 1):
        stage.play(4)
    assert_nothing_happened(stage)


def test_nothing_is_in_view_in_the_dark():
    stage = table()
    stage.gain = 0
    assert (stage.step().scene.objects, len(stage.scene.gone)) == ((), len(IDS))


def test_what_is_taken_away_as_the_light_changes_is_gone():
    stage = table()
    stage.gain = 0.5
    del stage.sprites["a"]
    assert stage.step()["a"] in stage.scene.gone


@pytest.mark.parametrize("bands", [1.5, 3, 5])
def test_rolling_bands_move_nothing(bands):
    stage = table()
    for step in range(12):
        stage.gain = 0.8 + 0.2 * np.sin(2 * np.pi * (np.linspace(0, bands, 240) + 0.3 * step))
        assert not any(one.history.moving for one in stage.step().scene.objects)
    assert_nothing_happened(stage)


def test_a_shake():
    stage = table()
    for stage.pan_px in np.random.default_rng(0).integers(-8, 9, 12).tolist():
        stage.step()
    assert_nothing_happened(stage)


def watched(camera, stamp_s, pose, *blocks, error_m=0):
    rgb, depth = view(pose, *blocks)
    measured = pose.copy()
    measured[0, 3] += error_m
    (last,) = camera.observe(rgb, stamp_s, depth, pose=measured).watched.values()
    return last.scene


def test_a_pose_that_jumps_while_the_view_stays_moves_nothing():
    camera, cup = scene_segmenter().stream().new_camera(), Block((0.2, 1.2, 0.06))
    for step in range(12):
        passing = Block((-0.6 + step / 50, 1.6, 0.06), colour="green")
        scene = watched(camera, step / 4, camera_at(), cup, passing, error_m=0.1 * (step > 5))
        (own,) = (one for one in (*scene.objects, *scene.gone) if one.label == "cup")
        assert (own.id, own.history.moving, own.history.events) == (1, False, ())


def test_a_look_alike_five_metres_away_is_another():
    camera, cups = scene_segmenter().stream().new_camera(), [Block((x, 1.2, 0.06)) for x in (0, 5)]
    ids = []
    for step, x in enumerate([0] * 6 + [*np.arange(0, 5, 0.125)] + [5] * 3):
        ids += [one.id for one in watched(camera, step / 4, camera_at(x), *cups).objects]
    assert list(dict.fromkeys(ids)) == [1, 2]
    assert ids[-1] == 2
