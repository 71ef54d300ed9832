"""Programs about what has happened, asked afterwards, on scenes whose logs are given."""

from dataclasses import replace

import pytest

from harness.known_scenes import Table, Thing
from orvos_core.query import program as p
from orvos_core.query.past import DEEDS
from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.motion import STILL
from orvos_core.types.geometry import Box

CUP, BOWL, PERSON, ARM = (p.Describe(noun=n) for n in ("cup", "bowl", "person", "robot arm"))
RED, BLUE, GREEN = (p.Describe(noun="cup", looks=(c,)) for c in ("red", "blue", "green"))


def log(table, name, *events, **fields):
    """Each event is such as "4 PICKED_UP ann"."""
    history = ObjectHistory(0, movement=STILL, began_still=True, is_free=True)
    for time_s, kind, *other in map(str.split, events):
        history = history.with_event(EventKind[kind], float(time_s), *map(table.id_of, other))
    table.things[name].history = replace(history, **fields)


def lifted(time_s, by, kind="PICKED_UP"):
    moved = "MOVED" if kind == "PICKED_UP" else "STOPPED"
    return f"{time_s} {moved}", f"{time_s} TOUCHED {by}", f"{time_s} {kind} {by}"


def kitchen():
    """Ann took the red cup from one bowl to the other, and Bob touched it. The arm then moved the
    blue cup, and now holds the green one, which came late. The white one has never moved."""
    table = Table(
        red=Thing("cup", (420, 390, 470, 440), "red"),
        blue=Thing("cup", (240, 390, 290, 440), "blue"),
        green=Thing("cup", (300, 200, 350, 250), "green"),
        white=Thing("cup", (150, 390, 200, 440), "white"),
        near=Thing("bowl", (10, 380, 120, 460), "wooden"),
        far=Thing("bowl", (390, 380, 500, 460), "steel"),
        ann=Thing("person", (0, 0, 110, 300), "hat"),
        bob=Thing("person", (520, 0, 630, 300)),
        arm=Thing("robot arm", (280, 0, 370, 215)),
    )
    table.time_s = 20
    was_red, was_blue = Box(40, 390, 90, 440), Box(560, 390, 610, 440)
    places = {"first_box": was_red, "earlier_box": was_red}
    story = *lifted(1, "ann"), "1 CAME_OUT_OF near", *lifted(3, "ann", "PUT_DOWN")
    log(table, "red", *story, "3 WENT_INTO far", "4 TOUCHED bob", **places)
    story = *lifted(5, "arm"), *lifted(7, "arm", "PUT_DOWN")
    log(table, "blue", *story, first_box=Box(320, 390, 370, 440), earlier_box=was_blue)
    story = "8 ENTERED", "9 LEFT", "10 RETURNED", *lifted(11, "arm")
    log(table, "green", *story, is_held=True, touched_by=table.id_of("arm"))
    for name in ("white", "near", "far"):
        log(table, name)
    return table


def ask(table, node):
    return table.ask(node.model_dump_json())


def relate(of, relation, anchor, when=None):
    return p.Relate(of=of, relation=relation, anchors=(anchor,), when=when)


@pytest.mark.parametrize(
    ("motion", "names"),
    [
        ("has_moved", "red blue green"),
        ("never_moved", "white"),
        ("entered", "green"),
        ("just_entered", ""),
        ("returned", "green"),
        ("held", "green"),
        ("picked_up", "red blue green"),
        ("put_down", "red blue"),
        ("touched", "red blue green"),
    ],
)
def test_motions(motion, names):
    assert ask(kitchen(), p.Count(of=p.Filter(of=CUP, motion=motion))) == names


@pytest.mark.parametrize(
    ("event", "first", "last"),
    [
        ("moved", "red", "green"),
        ("stopped", "red", "blue"),
        ("picked_up", "red", "green"),
        ("put_down", "red", "blue"),
        ("touched", "red", "green"),
    ],
)
@pytest.mark.parametrize("of", [CUP, p.Describe()], ids=["the cup", "whatever"])
def test_orders(of, event, first, last):
    found = [ask(kitchen(), p.Rank(of=of, by=f"{event}_{end}")) for end in ("first", "last")]
    assert found == [first, last]


DONE = [
    (PERSON, "touched", RED, "ann bob"),
    (CUP, "touched_by", PERSON, "red"),
    (PERSON, "moved", RED, "ann"),
    (CUP, "moved_by", ARM, "blue green"),
    (ARM, "picked_up", BLUE, "arm"),
    (CUP, "picked_up_by", p.Describe(noun="person", details=("with a hat",)), "red"),
    (PERSON, "put_down", CUP, "ann"),
    (CUP, "put_down_by", p.Describe(noun="gripper"), "blue"),
    (CUP, "went_into", BOWL, "red"),
    (BOWL, "took_in", RED, "far"),
    (CUP, "came_out_of", p.Describe(noun="bowl", looks=("wooden",)), "red"),
    (BOWL, "let_out", RED, "near"),
]
NOW = [
    (CUP, "held_by", ARM, "green"),
    (CUP, "held_by", PERSON, ""),
    (ARM, "holding", CUP, "arm"),
    (ARM, "touching", GREEN, "arm"),
    (CUP, "touching", ARM, "green"),
]


@pytest.mark.parametrize(("of", "relation", "anchor", "names"), DONE + NOW)
def test_relations(of, relation, anchor, names):
    assert ask(kitchen(), p.Count(of=relate(of, relation, anchor))) == names


def test_every_relation_of_the_past_is_tried():
    assert {relation for _, relation, *_ in DONE} == {relation.value for relation in DEEDS}


@pytest.mark.parametrize(
    ("node", "first", "last"),
    [
        (relate(PERSON, "touched", RED), "ann", "bob"),
        (relate(CUP, "picked_up_by", ARM), "blue", "green"),
        (p.Rank(of=CUP, by="right"), "blue", "blue"),
        (p.Rank(of=CUP, by="top"), "white", "green"),
        (relate(CUP, "in", p.Describe(noun="bowl", looks=("wooden",))), "red", "red"),
        (relate(BLUE, "left_of", p.Describe(noun="bowl", looks=("steel",))), "blue", ""),
        (relate(CUP, "closest_to", p.Describe(noun="bowl", looks=("steel",))), "blue", "blue"),
    ],
)
def test_when(node, first, last):
    table = kitchen()
    table.things["white"].box = (150, 350, 200, 400)
    assert [ask(table, node.model_copy(update={"when": when})) for when in p.When] == [first, last]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("the cup the gripper just put down", "blue"),
        ("whoever touched the red cup last", "bob"),
        ("the cup that was on the left before", "red"),
        ("the object being held", "green"),
    ],
)
def test_sentences(query, names):
    assert kitchen().ask(query) == names


def test_an_event_may_be_told_of_something_that_is_now_hidden():
    table = kitchen()
    table.gone = {name: table.things.pop(name) for name in ("red", "arm")}
    assert ask(table, relate(BOWL, "took_in", RED)) == "far"
    assert ask(table, relate(PERSON, "picked_up", RED)) == "ann"
    assert ask(table, relate(CUP, "put_down_by", ARM)) == "blue"
    assert (ask(table, relate(BOWL, "next_to", RED)), ask(table, RED)) == ("", "")


def test_what_is_hidden_is_not_selected_even_where_it_is_also_the_anchor():
    table = kitchen()
    table.gone["red"] = table.things.pop("red")
    assert ask(table, p.And(items=(RED, relate(BOWL, "took_in", RED)))) == "far"


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (relate(BOWL, "took_in", BLUE), "2 bowls, but none that took in [blue cup]"),
        (relate(BOWL, "moved_by", ARM, "last"), "2 bowls, but none that was moved by [robot arm]"),
        (p.Rank(of=BOWL, by="put_down_last"), "2 bowls, but none that was put down last"),
        (p.Rank(of=CUP, by="moved_first", place=4), "4 cups, but none that moved 4th"),
        (p.Filter(of=BOWL, motion="returned"), "2 bowls, but none that has come back"),
        (p.Filter(of=RED, motion="held"), "1 cup (red), and it is not being held"),
        (relate(BLUE, "in", BOWL, "first"), "1 cup (blue), but none that was in [bowl] at first"),
        (
            p.Filter(of=p.Filter(of=CUP, motion="put_down"), motion="held"),
            "2 cups (put down), neither is being held",
        ),
    ],
)
def test_absent_says_what_did_not_happen(node, reason):
    table = kitchen()
    assert (ask(table, node), table.last.reason) == ("", reason)


@pytest.mark.parametrize(
    ("query", "hidden"),
    [
        ("the cup the gripper picked up last", "green"),
        ("whoever touched the red cup last", "bob"),
        ("the cup that was on the left before", "red"),
        ("the cup that moved first", "red"),
        ("the cup that was put down last", "blue"),
    ],
)
def test_no_other_is_first_or_last_once_the_right_one_is_out_of_sight(query, hidden):
    assert kitchen().ask(query) == hidden
    table = kitchen()
    if not table.things[hidden].history.events:
        log(table, hidden, "9 LEFT")
    table.gone[hidden] = table.things.pop(hidden)
    assert table.ask(query) == ""
