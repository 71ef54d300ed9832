"""Comparisons and lengths, on a made scene."""

import pytest

from harness.known_scenes import Table, Thing
from orvos_core import OrvosError, parse
from orvos_core.query.json_form import to_json
from orvos_core.query.program import Count, Describe, Measure, Program, Relate
from orvos_core.query.support import check_evaluable

CUP, BOTTLE = Describe(noun="cup"), Describe(noun="bottle")


def table(has_depth=True):
    """The far cup looks the smallest of all, and is the largest."""
    things = {
        "near": ("cup", (20, 300, 120, 420), 0.5),
        "far": ("cup", (500, 100, 560, 170), 2.0),
        "bottle": ("bottle", (200, 280, 280, 380), 0.8),
    }
    return Table(**{k: Thing(n, box, metres=m * has_depth) for k, (n, box, m) in things.items()})


def ask(scene, node):
    return scene.ask(to_json(Program(target=node)))


@pytest.mark.parametrize(
    ("relation", "with_depth", "without"),
    [
        ("larger_than", "far", "near"),
        ("smaller_than", "near", "far"),
        ("taller_than", "far", "near"),
        ("shorter_than", "near", "far"),
        ("wider_than", "far", "near"),
        ("narrower_than", "near", "far"),
        ("longer_than", "far", "near"),
        ("same_size_as", "", ""),
        ("further_left_than", "near", "near"),
        ("further_right_than", "far", "far"),
        ("higher_than", "far", "far"),
        ("lower_than", "near", "near"),
        ("nearer_than", "near", "near"),
        ("farther_than", "far", "far"),
    ],
)
def test_a_comparison_is_in_metres_where_there_is_depth(relation, with_depth, without):
    node = Relate(of=CUP, relation=relation, anchors=(BOTTLE,))
    assert (ask(table(), node), ask(table(has_depth=False), node)) == (with_depth, without)


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"quantity": "distance", "at_least_m": 1}, "far"),
        ({"quantity": "distance", "at_most_m": 1}, "near"),
        ({"quantity": "distance", "at_least_m": 3}, ""),
        ({"quantity": "height", "at_least_m": 0.2, "at_most_m": 0.3}, "far"),
        ({"quantity": "width", "at_most_m": 0.1}, "near"),
        ({"quantity": "distance", "at_most_m": 0.5, "anchors": (BOTTLE,)}, "near"),
        ({"quantity": "distance", "at_least_m": 0.5, "anchors": (BOTTLE,)}, "far"),
    ],
)
def test_a_length(fields, names):
    assert ask(table(), Measure(of=CUP, **fields)) == names


def test_a_comparison_is_with_the_surest_of_its_other_objects():
    scene, node = table(), Relate(of=CUP, relation="further_left_than", anchors=(BOTTLE,))
    scene.things["look-alike"] = Thing("bottle", (580, 300, 630, 400), sureness=0.8)
    assert ask(scene, Count(of=node)) == "near"
    assert len([one for one in scene.last.anchors if one.passes]) == 2


def test_height_is_along_gravity_where_that_is_known():
    scene, node = table(), Measure(of=CUP, quantity="height", at_least_m=0.2)
    scene.inspector.gravity_up = (0, 0, -1)  # Seen from above, they are flat.
    assert ask(scene, node) == ""


def test_what_has_no_depth_on_it_does_not_pass():
    scene = table(has_depth=False)
    assert ask(scene, Measure(of=CUP, quantity="distance", at_most_m=9)) == ""
    assert scene.last.reason == "no depth to measure it by"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("the cup more than 3 m away", "metres need depth"),
        ("the cup the same colour as the plate", "colours are not compared"),
        ("what is the robot about to grasp", "not predicted"),
        ("where do I pull to open the drawer", "a place to act on"),
    ],
)
def test_what_nothing_evaluates_is_refused(text, cause):
    target = parse(text).target
    with pytest.raises(OrvosError, match=cause):
        check_evaluable(target, has_depth=lambda: False)
