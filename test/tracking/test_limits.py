"""Crowds, long runs and odd input."""

import random

import pytest

from harness.known_scenes import MadeInspector, Thing
from harness.sprites import BLUE, GREEN, RED, SKIN, YELLOW, Sprite, Stage
from orvos_core.query.evaluation import evaluate
from orvos_core.query.parsing import parse
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.events.log import MAX_EVENTS
from orvos_core.tracking.listing import listed
from orvos_core.types.geometry import Box

NOUNS = "cup", "bowl", "book", "hand", "robot arm", "person", "tray"
COLOURS = RED, GREEN, BLUE, YELLOW, SKIN


def reading(stage):
    things = {one.id: Thing(one.label, one.box) for one in stage.scene.objects}
    return evaluate(parse("the book"), stage.scene, MadeInspector(things)).reading


def test_past_the_limit_of_objects_the_reading_says_so():
    boxes = [
        Box(4, 4, 20, 20).moved(24 * (i % 20), 24 * (i // 20))
        for i in range(TRACKING.max_objects + 9)
    ]
    stage = Stage((480, 360), **{f"c{i}": Sprite("cup", box) for i, box in enumerate(boxes)})
    assert len(stage.play(2).scene.objects) == TRACKING.max_objects
    assert reading(stage) == "[book]; over the limit of 256 objects in view, so some are left out"
    for i in range(9):
        del stage.sprites[f"c{i}"]
    assert (len(stage.step().scene.objects), reading(stage)) == (TRACKING.max_objects, "[book]")


def stir(stage, chance, box):
    """One thing comes, goes, moves or is missed."""
    name = f"s{chance.randrange(5)}"
    if not (sprite := stage.sprites.get(name)):
        stage.sprites[name] = Sprite(chance.choice(NOUNS), box, chance.choice(COLOURS))
    elif chance.random() < 0.3:
        del stage.sprites[name]
    else:
        sprite.box = sprite.box.moved(chance.randint(-8, 8), chance.randint(-8, 8))
        sprite.is_detected = chance.random() < 0.8


def test_over_ten_hours_nothing_grows_and_no_id_is_used_again():
    chance, stage, known, highest = random.Random(0), Stage((320, 48)), set(), 0
    stage.sprites["fixture"] = Sprite("lamp", (280, 8, 310, 38), (150, 30, 200))
    for step in range(2000):
        if step % 3 == 0:
            stir(stage, chance, Box(0, 10, 24, 34).moved(chance.randrange(200), 0))
        scene = stage.step(180 if step % 10 == 0 and step else 0.25).scene
        every = *scene.objects, *scene.gone
        ids = {one.id for one in every}
        assert len(ids) == len(every) <= 110
        assert all(id_ > highest for id_ in ids - known)
        known, highest = ids, max(highest, *ids)
        assert len(scene.thumbnails) <= 160
        assert len({one.crop.picture for one in every if one.crop}) <= 16
        for one in every:
            assert len(one.history.events) <= MAX_EVENTS
            assert len(one.trail) <= 160
            assert len(one.looks) <= 6
    assert scene.time_s > 36_000
    assert highest > 110
    assert stage.ids["fixture"] == [1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 5), (16, 400), (4000, 6), (160, 120)])
def test_any_box_on_any_frame_gives_objects_inside_it(size, seed):
    chance, stage, seen = random.Random(seed), Stage(size), 0

    def span(length):
        side = min(chance.choice([1, 4, length // 3 + 1, length]), length)
        start = chance.choice([0, length - side, -(side // 2), chance.randrange(length)])
        return start, start + side

    for _ in range(20):
        (x0, x1), (y0, y1) = map(span, size)
        stir(stage, chance, Box(x0, y0, x1, y1).moved(stage.pan_px, 0))
        stage.pan_px += chance.choice([0, 0, 0, size[0] // 30])
        scene = stage.step(chance.choice([0, 0.01, 0.25, 0.25, 2])).scene
        assert all(one.box.share_inside(scene.view) == 1 for one in scene.objects)
        assert {one.id for one in listed(scene, stage.frame)} <= {one.id for one in scene.objects}
        seen += len(scene.objects)
    assert seen
