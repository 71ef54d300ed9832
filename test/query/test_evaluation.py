"""Programs on made scenes, with the shipped weights and no network."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.known_scenes import Table, Thing
from orvos_core import OrvosError
from orvos_core.config.select import SelectConfig
from orvos_core.query import program as p
from orvos_core.query.support import check_evaluable
from orvos_core.query.weights import WEIGHTS_FILE, Weights, shipped
from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.motion import STILL
from orvos_core.types.geometry import Box
from test.query.test_past import kitchen


def laid_table():
    return Table(
        red=Thing("cup", (20, 300, 100, 400), "red handle", metres=0.6),
        white=Thing("cup", (250, 150, 320, 240), "white", "85", metres=1.0),
        blue=Thing("cup", (520, 300, 610, 410), "blue handle", metres=0.7),
        bowl=Thing("bowl", (220, 280, 380, 380), "green", metres=0.65),
        spoon=Thing("spoon", (280, 260, 310, 350), metres=0.66),
        empty=Thing("bowl", (450, 60, 560, 130), "white", metres=1.3),
    )


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("the red cup", "red"),
        ("the mgu on the lfet", "red"),
        ("the rightmost mug", "blue"),
        ("the middle cup", "white"),
        ("the second cup from the right", "white"),
        ("the two leftmost cups", "red white"),
        ("the cups", "red white blue"),
        ("the cups on the left", "red white"),
        ("the smallest cup on the left", "white"),
        ("the cup without a handle", "white"),
        ("the non-white bowl", "bowl"),
        ("all cups apart from the white one", "red blue"),
        ("the cups that are neither red nor blue", "white"),
        ("everything except the cups and the spoon", "bowl empty"),
        ("the spoon and the white bowl", "spoon empty"),
        ("the spoon and the laptop", "spoon"),
        ("the laptop or the spoon", "spoon"),
        ("put the spoon in the red cup", "spoon"),
        ("the thing in the green bowl", "spoon"),
        ("the bowl with a spoon in it", "bowl"),
        ("the bowl with nothing in it", "empty"),
        ("the cup behind the green bowl", "white"),
        ("the bowl in front of the white cup", "bowl"),
        ("the cup closest to us", "red"),
        ("the cup farthest from the red cup", "blue"),
        ("the bowl between the red cup and the blue cup", "bowl"),
        ("the cup labelled 85", "white"),
        ("the blue object", "blue"),
    ],
)
def test_selects(query, names):
    assert laid_table().ask(query) == names


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("the laptop", "no laptop in view"),
        ("the red bowl", "2 bowls, neither is red"),
        ("the yellow cup", "3 cups, none is yellow"),
        ("the cup next to the laptop", "no laptop in view"),
        ("the cup in the green bowl", "3 cups, none is in [green bowl]"),
        ("the spoon in the red bowl", "2 bowls, neither is red"),
        ("the red cup labelled 85", '1 cup (red), and it is not marked "85"'),
        ("the four cups", "only 3 cups, not 4"),
        ("the third bowl from the left", "2 bowls, neither is number 3 by left"),
    ],
)
def test_absent_names_the_condition(query, reason):
    table = laid_table()
    assert (table.ask(query), table.last.reason) == ("", reason)


def test_distance_is_from_depth_if_every_match_has_it():
    table = Table(
        high=Thing("cup", (50, 50, 130, 150), metres=0.5),
        low=Thing("cup", (400, 300, 480, 400), metres=2),
    )
    assert table.ask("the nearest cup") == "high"
    assert table.last.reading.endswith("from depth")
    table.things["high"].metres = None
    assert table.ask("the nearest cup") == "low"
    assert table.last.reading.endswith("from image cues")


def test_a_twin_is_a_tied_rival_and_a_far_smaller_one_is_not():
    table = Table(
        a=Thing("cup", (50, 50, 150, 150)),
        b=Thing("cup", (300, 50, 395, 150)),
        c=Thing("cup", (500, 50, 530, 80)),
    )
    assert table.ask("the cup") == "a"
    assert [(table.names([one]), tied) for one, tied in table.last.rivals] == [
        ("b", True),
        ("c", False),
    ]
    table.ask("the leftmost cup")
    assert table.last.rivals == ()


def test_a_holder_keeps_the_mask_until_it_is_clearly_passed():
    table = Table(a=Thing("cup", (100, 50, 180, 150)))
    for query in ("the cup", "the leftmost cup"):
        assert table.ask(query) == "a"
    table.things["b"] = Thing("cup", (92, 250, 182, 360))
    assert [table.ask("the cup"), table.ask("the leftmost cup")] == ["a", "a"]
    table.things["b"].box = (20, 250, 110, 360)
    assert [table.ask("the cup"), table.ask("the leftmost cup")] == ["a", "b"]


def test_size_never_outweighs_a_negation():
    table = Table(
        large=Thing("person", (0, 0, 400, 480), "helmet"), small=Thing("person", (560, 20, 580, 60))
    )
    assert table.ask("the person without a helmet") == "small"


def test_a_match_outlasts_doubt_and_ends_on_evidence_against_it():
    table = Table(SelectConfig(max_verified=0), a=Thing("cup", (50, 50, 150, 150), sureness=0.55))
    assert table.ask("the cup") == ""
    table.things["a"].sureness = 1
    assert table.ask("the cup") == "a"
    table.things["a"].sureness = 0.55
    assert [table.ask("the cup") for _ in range(20)] == ["a"] * 20
    table.things["a"].sureness = 0
    assert [table.ask("the cup") for _ in range(2)][-1] == ""


def test_the_vlm_sees_close_calls_alone_and_few_of_them():
    table = laid_table()
    table.ask("the red cup")
    assert table.inspector.verified == set()
    doubtful = {f"c{i}": Thing("cup", (70 * i, 0, 70 * i + 60, 60), sureness=0.6) for i in range(8)}
    table = Table(**doubtful)
    assert table.ask("the cup")
    assert 0 < len(table.inspector.verified) <= table.config.max_verified


def test_a_doubtful_look_alike_of_a_match_is_one_too():
    table = Table(
        SelectConfig(max_verified=0),
        sure=Thing("cup", (0, 0, 60, 60), look=200),
        twin=Thing("cup", (100, 0, 160, 60), look=200, sureness=0.55),
        other=Thing("cup", (200, 0, 260, 60), sureness=0.55),
    )
    assert table.ask("the cups") == "sure twin"


def test_a_small_match_is_not_lost_in_a_large_doubtful_box():
    table = Table(
        SelectConfig(max_verified=0),
        table=Thing("box", (0, 0, 600, 400), sureness=0.58),
        small=Thing("box", (300, 200, 320, 220), sureness=0.7),
    )
    assert table.ask("the box") == "small"


def crowd(count):
    boxes = [(60 * (i % 10), 90 * (i // 10)) for i in range(count)]
    return {f"b{i}": Thing("box", (x, y, x + 50, y + 80), "red") for i, (x, y) in enumerate(boxes)}


def test_a_plural_caps_nothing_away():
    assert len(Table(**crowd(45)).ask("all the red boxes").split()) == 45


def test_a_singular_query_goes_through_a_crowd_in_bounded_steps():
    table = Table(**crowd(30), last=Thing("box", (600, 400, 630, 440), "blue"))
    table.inspector.feature = lambda name, *rest, told=table.inspector.feature: (
        0 if name == "traits_found" else told(name, *rest)  # The detector gives no hint.
    )
    assert table.ask("the blue box") == ""
    assert len(table.inspector.crops) == 2 * table.config.max_candidates
    assert [table.ask("the blue box") for _ in range(2)][-1] == "last"


def test_a_box_round_several_is_not_one_of_them():
    table = Table(**crowd(3), row=Thing("box", (0, 0, 170, 80)))
    table.inspector.feature = lambda name, *rest, told=table.inspector.feature: (
        0 if name in ("confidence", "detected") else told(name, *rest)
    )
    assert table.ask("the boxes") == "b0 b1 b2"


def moved_at(time_s):
    return ObjectHistory(0, movement=STILL).with_event(EventKind.MOVED, time_s)


def test_the_first_to_move_is_not_replaced_when_it_leaves():
    table = Table(
        first=Thing("cup", (0, 0, 60, 60), history=moved_at(1)),
        second=Thing("cup", (200, 0, 300, 100), history=moved_at(2)),
    )
    assert table.ask("the cup that moved first") == "first"
    table.gone["first"] = table.things.pop("first")
    assert [table.ask("the cup that moved first") for _ in range(3)] == [""] * 3


def test_a_pick_is_an_object_that_conditions_and_relations_can_use():
    table = laid_table()
    bowl = p.Pick(id=table.id_of("bowl"))
    inside = p.Relate(of=p.Describe(), relation=p.Relation.IN, anchors=(bowl,))
    others = p.Count(of=p.Not(of=p.Describe(noun="bowl"), excluded=bowl))
    found = [table.ask(node.model_dump_json()) for node in (bowl, inside, others)]
    assert found == ["bowl", "spoon", "empty"]
    del table.things["bowl"]
    for node in (bowl, inside):
        assert (table.ask(node.model_dump_json()), table.last.reason) == ("", "it is not there")


def test_the_robots_own_body_is_never_a_match_but_may_be_referred_to():
    table = laid_table()
    table.things["red"].is_own_body = True
    assert table.ask("the cups") == "white blue"
    assert (table.ask("the red cup"), bool(table.last.reason)) == ("", True)
    assert table.ask('{"id": 1}') == ""
    assert table.ask("the leftmost cup") == "white"
    assert table.ask("the nearest cup") == "blue"
    assert table.ask("the bowl closest to the leftmost cup") == "bowl"
    table.things["white"].is_own_body = True
    assert table.ask("the cup closest to the spoon") == "blue"


PLACES = st.lists(st.integers(0, 47), min_size=1, max_size=8, unique=True)
CONDITIONS = ["red", "blue", "next to the bowl", "left of the bowl", "labelled 85"]


@given(PLACES, st.randoms(use_true_random=False), st.sampled_from(CONDITIONS))
def test_a_condition_and_its_negation_split_the_matches(places, chance, condition):
    things = {}
    for place in places:
        x, y = 80 * (place % 8), 80 * (place // 8)
        noun, colour = chance.choice(["cup", "cup", "bowl"]), chance.choice(["red", "blue"])
        things[f"t{place}"] = Thing(noun, (x, y, x + 60, y + 60), colour, chance.choice(["", "85"]))
    table = Table(**things)
    every, fit, rest = (
        set(table.ask(f"the cups{words}").split())
        for words in ("", f" that are {condition}", f" that are not {condition}")
    )
    assert (fit | rest, fit & rest) == (every, set())
    one = table.ask(f"the cup that is {condition}").split()
    assert len(one) == bool(fit)
    assert set(one) <= fit
    assert bool(table.last.reason) != bool(one)


def test_a_part_is_of_the_selected_whole_and_must_have_its_traits():
    table = laid_table()
    table.ask("the red handle of the leftmost cup")
    (handle,) = table.last.chosen
    assert handle.object.box.share_inside(Box(*table.things["red"].box)) == 1
    table.ask("the blue handle of the leftmost cup")
    assert (table.last.chosen, table.last.reason) == ((), "1 handle, and it is not blue")


def grown(nodes):
    pair = st.tuples(nodes, nodes)
    return st.one_of(
        st.builds(p.Filter, of=nodes, motion=st.sampled_from(p.Motion), soft=st.booleans()),
        st.builds(p.Rank, of=nodes, by=st.sampled_from(p.Order), place=st.integers(1, 3)),
        st.builds(p.Rank, of=nodes, by=st.sampled_from(p.Order), when=st.sampled_from(p.When)),
        st.builds(p.Rank, of=nodes, by=st.sampled_from(p.Order), soft=st.just(True)),
        st.builds(p.Count, of=nodes, number=st.none() | st.integers(1, 3)),
        st.builds(p.Relate, of=nodes, relation=st.just(p.Relation.BETWEEN), anchors=pair),
        st.builds(
            p.Relate,
            of=nodes,
            relation=st.sampled_from(BINARY),
            anchors=st.tuples(nodes),
            when=st.sampled_from([None, *p.When]),
        ),
        st.builds(p.Measure, of=nodes, quantity=st.sampled_from(p.Quantity), at_most_m=st.just(1)),
        st.builds(p.And, items=pair),
        st.builds(p.Or, items=pair, ordered=st.booleans()),
        st.builds(p.Not, of=nodes, excluded=nodes),
        st.builds(p.PartOf, part=st.just(p.Describe(noun="rim")), whole=nodes),
    )


BINARY = [relation for relation in p.Relation if relation is not p.Relation.BETWEEN]
LEAVES = [p.Describe(noun=noun) for noun in (None, "cup", "spoon", "laptop")]
LEAVES += [p.Describe(noun="bowl", looks=("white",)), p.Region(surface="floor"), p.Pick(id=2)]


@pytest.mark.filterwarnings("ignore:Generating overly large repr")
@settings(max_examples=300)
@given(st.recursive(st.sampled_from(LEAVES), grown, max_leaves=5), st.booleans())
def test_any_program_selects_distinct_objects_or_says_why_not(node, has_a_past):
    table = kitchen() if has_a_past else laid_table()
    if has_a_past:
        table.gone["red"] = table.things.pop("red")
    try:
        check_evaluable(node, has_depth=lambda: True)
    except OrvosError:
        return
    for _ in range(2):
        table.ask(node.model_dump_json())
        chosen = [one.object.id for one in table.last.chosen]
        ids = chosen + [rival.candidate.object.id for rival in table.last.rivals]
        assert len(set(ids)) == len(ids)
        assert chosen or table.last.reason
        assert not set(ids) & set(map(table.id_of, table.gone))


def test_the_weights_are_small_and_survive_their_file(tmp_path):
    assert WEIGHTS_FILE.stat().st_size < 5_000_000
    shipped().write(tmp_path / "copy.safetensors")
    copy = Weights.read(tmp_path / "copy.safetensors")
    assert (copy.linear, copy.tokens) == (shipped().linear, shipped().tokens)
    assert (copy.geometry == shipped().geometry).all()
