import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import wordings
from orvos_core.reasoners.select.language.nouns import Phrase
from orvos_core.reasoners.select.language.parsing import parse
from orvos_core.reasoners.select.language.query import (
    Link,
    Motion,
    Order,
    Query,
    Relation,
    UnsupportedError,
)


def related(description, link, *anchors, **more):
    anchors = tuple(Query(a) if isinstance(a, str) else a for a in anchors)
    return Query(description, relation=Relation(link, anchors), **more)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  The RED cup. ", Query("a red cup")),
        ("please find the apple", Query("an apple")),
        ("the bus", Query("a bus")),
        ("the scissors", Query("a scissors")),
        ("the red one", Query("a red object")),
        ("the one that swims best", Query("something that swims best")),
        ("all the boxes", Query("a box", plural=True)),
        ("people wearing hats", Query("a person wearing hats", plural=True)),
        ("left-most cup", Query("a cup", Order.LEFT)),
        ("the left hand", Query("a hand", Order.LEFT)),
        ("the cup closest to the left edge", Query("a cup", Order.LEFT)),
        ("the nearest person", Query("a person", Order.NEAREST)),
        ("the cup that is closest to the camera", Query("a cup", Order.NEAREST)),
        ("the box nearest me", Query("a box", Order.NEAREST)),
        ("the second closest chair", Query("a chair", Order.NEAREST, 1)),
        ("the farthest cup", Query("a cup", Order.FARTHEST)),
        ("the bottle furthest away", Query("a bottle", Order.FARTHEST)),
        ("the bowl farthest from the robot", Query("a bowl", Order.FARTHEST)),
        ("the cup on the right-hand side of the image", Query("a cup", Order.RIGHT)),
        ("the last cup from the left", Query("a cup", Order.RIGHT)),
        ("the cup in the top left corner", Query("a cup", Order.TOP_LEFT)),
        ("the man in a red shirt on the left", Query("a man in a red shirt", Order.LEFT)),
        ("the 3rd bottle from the right", Query("a bottle", Order.RIGHT, rank=2)),
        ("the bottle right in the middle", Query("a bottle", Order.MIDDLE)),
        ("the small green cup", Query("a green cup", Order.SMALLEST)),
        ("the leftmost object", Query("", Order.LEFT)),
        ("whoever is moving", Query("a person", motion=Motion.MOVING, plural=True)),
        ("whatever moves", Query("", motion=Motion.MOVING, plural=True)),
        ("the moving car on the left", Query("a car", Order.LEFT, motion=Motion.MOVING)),
        ("the car moving to the left", Query("a car", motion=Motion.LEFTWARD)),
        ("the car that is still moving", Query("a car", motion=Motion.MOVING)),
        ("the robot that isn\u2019t moving", Query("a robot", motion=Motion.STILL)),
        ("the stopped car", Query("a car", motion=Motion.STILL)),
        ("the car that stopped", Query("a car", motion=Motion.STOPPED)),
        ("the ball that rolled first", Query("a ball", Order.MOVED_FIRST)),
        ("the second ball to move", Query("a ball", Order.MOVED_FIRST, rank=1)),
        ("the person who came in last", Query("a person", Order.ENTERED_LAST)),
        ("the person who just came in", Query("a person", motion=Motion.JUST_ENTERED)),
        ("the man coming towards us", Query("a man", motion=Motion.APPROACHING)),
        ("a horse running", Query("a horse running", leaning=Motion.MOVING)),
        ("the red cup next to the laptop", related("a red cup", Link.NEXT_TO, "a laptop")),
        ("the thing inside the crate", related("", Link.IN, "a crate")),
        ("the bowl with a spoon in it", related("a bowl", Link.CONTAINING, "a spoon")),
        ("the cup someone is holding", related("a cup", Link.HELD_BY, "a person")),
        ("the cups on the tray", related("a cup", Link.ON, "a tray", plural=True)),
        ("the cup on the left table", related("a cup", Link.ON, Query("a table", Order.LEFT))),
        (
            "the biggest cup left of the moving robot",
            related(
                "a cup", Link.LEFT_OF, Query("a robot", motion=Motion.MOVING), order=Order.LARGEST
            ),
        ),
    ],
)
def test_parses(text, expected):
    assert parse(text) == expected


def test_paraphrases_read_as_their_plain_wording():
    rows = list(csv.DictReader(Path(wordings.FILES[0]).read_text().splitlines()))
    assert len({parse(row["canonical"]) for row in rows}) == len(rows) / 3
    assert [r["wording"] for r in rows if parse(r["wording"]) != parse(r["canonical"])] == []


@pytest.mark.parametrize(
    "text",
    [
        "a woman in a red top",
        "a dog with big ears",
        "a cup on a small table",
        "a cow in the field",
        "a first aid kit",
        "a bus stop",
        "a bottle with no cap",
        "a box with a red logo on it",
        "a man moving a box",
        "a man jumping over a bench",
        "something to start a fire with",
    ],
)
def test_words_about_something_else_stay_with_the_judge(text):
    assert parse(text) == Query(text)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("the distant person", "distant"),
        ("the cup behind the laptop", "behind"),
        ("the person who waved", "waved"),
        ("the ball rolling towards the goal", "towards"),
        ("the person heading for the camera", "heading for"),
        ("the dog facing left", "facing left"),
        ("the cup that is not red", "not"),
        ("the cup that is not on the left", "not"),
        ("the cup that is not next to the plate", "not"),
        ("the cup next to the distant plate", "distant"),
        ("the cup heavier than the plate", "than"),
        ("the first cup", "first"),
        ("the other cup", "other"),
        ("the biggest cup on the left", "at once"),
        ("the pen in the cup on the book on the tray", "at most 3"),
        ("???", "names no object"),
    ],
)
def test_a_condition_that_cannot_be_evaluated_is_named(text, named):
    with pytest.raises(UnsupportedError, match=named):
        parse(text)


@pytest.mark.parametrize(
    ("description", "name", "noun"),
    [
        ("an orange mug", "a mug", "cup"),
        ("a man holding cups", "a person", "person"),
        ("a hot dog", "a hot dog", "hot dog"),
        ("a dog bowl on the floor", "a dog bowl", "bowl"),
        ("a black feathered swan", "a feathered swan", "swan"),
        ("a wooden cutting board", "a cutting board", "board"),
        ("a dog walking", "a dog", "dog"),
    ],
)
def test_the_noun_phrase_gives_the_name(description, name, noun):
    phrase = Phrase.of(description)
    assert (phrase.name, phrase.noun) == (name, noun)


@pytest.mark.parametrize(
    ("description", "is_riddle"),
    [
        ("something to sit on", True),
        ("an animal that purrs", True),
        ("an animal that is eating", False),
        ("a cat that purrs", False),
        ("something red", False),
    ],
)
def test_a_riddle_leaves_the_noun_to_be_guessed(description, is_riddle):
    assert Phrase.of(description).is_riddle == is_riddle


WORDS = "the left of moving 2nd one , a not first cup on between and number two § ~left 's is"


@given(st.text(max_size=500) | st.lists(st.sampled_from(WORDS.split())).map(" ".join))
def test_any_text_is_parsed_or_refused(text):
    try:
        query = parse(text)
    except UnsupportedError as error:
        assert "cannot evaluate" in str(error)  # noqa: PT017
    else:
        assert query.description == query.description.strip()
        assert query.order or not query.rank
        assert not query.relation or len(query.anchors) == 1 + (query.relation.link is Link.BETWEEN)
