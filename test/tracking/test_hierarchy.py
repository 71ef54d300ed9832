"""Parts, stacks, and what is listed."""

import itertools

import numpy as np

from harness.sprites import BLUE, GREEN, Sprite, Stage
from orvos_core.config.select import SelectConfig
from orvos_core.tracking.listing import listed
from orvos_core.tracking.scene import SceneTracker
from orvos_core.types.geometry import Box

WHOLE, TOP, BOTTOM = Box(100, 60, 180, 180), Box(104, 64, 176, 110), Box(104, 130, 176, 176)


def nested(as_part, as_item, scores):
    """Two boxes in a third, with these scores and given odds."""
    stage = Stage(
        whole=Sprite("box", WHOLE), top=Sprite("book", TOP, BLUE), low=Sprite("cup", BOTTOM, GREEN)
    )

    def odds(pairs, _):
        return np.full(len(pairs), as_part), np.full(len(pairs), as_item)

    for sprite, score in zip(stage.sprites.values(), scores, strict=True):
        sprite.objectness = score
    stage.tracker = SceneTracker(stage.detect, SelectConfig(), itertools.count(1), nesting=odds)
    return {one.id: one.parent_id for one in listed(stage.step().scene, stage.frame)}, stage


def test_a_part_has_its_whole_as_parent_and_is_not_listed():
    entries, stage = nested(1, -1, (0.9, 0.8, 0.8))
    assert (entries, stage["top"].parent_id) == ({1: None}, 1)


def test_the_items_of_a_stack_are_listed_in_its_place():
    assert nested(-1, 1, (0.8, 0.9, 0.9))[0] == {2: 1, 3: 1}


def test_no_box_gives_way_to_one_that_is_less_sure():
    assert nested(1, -1, (0.8, 0.9, 0.9))[0] == {1: None, 2: None, 3: None}
    assert nested(-1, 1, (0.9, 0.8, 0.8))[0] == {1: None, 2: None, 3: None}


def test_a_cup_on_a_surer_tray_is_a_thing_of_its_own():
    tray, cup = Sprite("tray", WHOLE, GREEN), Sprite("cup", (120, 100, 160, 140), objectness=0.8)
    stage = Stage(tray=tray, cup=cup).play(3)
    assert [one.label for one in listed(stage.scene, stage.frame)] == ["tray", "cup"]


def test_two_that_could_each_be_the_lost_one_are_listed_late_and_under_new_ids():
    stage = Stage(cup=Sprite("cup", TOP)).play(6)
    stage.sprites = {}
    stage.play(20).sprites = {x: Sprite("cup", TOP.moved(x, 0)) for x in (-60, 60)}
    assert listed(stage.step().scene, stage.frame) == ()
    assert {one.id for one in listed(stage.play(4).scene, stage.frame)} == {2, 3}
