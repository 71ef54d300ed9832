import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.geometry import Box
from orvos_core.reasoners.select.labels import head_label
from orvos_core.reasoners.select.ordering import arrange
from orvos_core.reasoners.select.query import Query, parse
from orvos_core.reasoners.select.vocabulary import Motion, Order


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  The RED cup. ", Query("a red cup")),
        ("find the apple", Query("an apple")),
        ("cup", Query("a cup")),
        ("the bus", Query("a bus")),
        ("the red one", Query("a red object")),
        ("the one that swims best", Query("something that swims best", motion=Motion.GAIT)),
        ("something to drink from", Query("something to drink from")),
        ("the animal that purrs", Query("an animal that purrs")),
        ("all the cups", Query("cups", plural=True)),
        ("every chair", Query("a chair", plural=True)),
        ("people wearing hats", Query("people wearing hats", plural=True)),
        ("the man wearing glasses", Query("a man wearing glasses")),
        ("the cup on the left", Query("a cup", Order.LEFT)),
        ("left-most cup", Query("a cup", Order.LEFT)),
        ("the cup that is furthest to the right", Query("a cup", Order.RIGHT)),
        ("the cup closest to the left edge", Query("a cup", Order.LEFT)),
        ("the cup on the right-hand side of the image", Query("a cup", Order.RIGHT)),
        ("the man in a red shirt on the left", Query("a man in a red shirt", Order.LEFT)),
        ("the second bottle from the left", Query("a bottle", Order.LEFT, rank=1)),
        ("the 3rd bottle from the right", Query("a bottle", Order.RIGHT, rank=2)),
        ("the bottle in the middle", Query("a bottle", Order.MIDDLE)),
        ("the upper box", Query("a box", Order.TOP)),
        ("the book at the bottom", Query("a book", Order.BOTTOM)),
        ("the biggest dog", Query("a dog", Order.LARGEST)),
        ("the small green cup", Query("a green cup", Order.SMALLEST)),
        ("the leftmost object", Query("", Order.LEFT)),
        ("whoever is moving", Query("a person", motion=Motion.MOVING, plural=True)),
        ("whatever moves", Query("", motion=Motion.MOVING, plural=True)),
        ("the moving car on the left", Query("a car", Order.LEFT, motion=Motion.MOVING)),
        ("the car that is still moving", Query("a car", motion=Motion.MOVING)),
        ("the robot that isn't moving", Query("a robot", motion=Motion.STILL)),
        ("the person standing still", Query("a person", motion=Motion.STILL)),
        ("a bus moving along a road", Query("a bus moving along a road", motion=Motion.GAIT)),
        ("a horse running", Query("a horse running", motion=Motion.GAIT)),
    ],
)
def test_parses(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a woman in a red top",
        "a dog with big ears",
        "a cup on a small table",
        "a laptop",
        "a first aid kit",
        "a bottle with no cap",
        "a man holding a cup in his left hand",
        "a man moving a box",
    ],
)
def test_words_about_something_else_stay_with_the_judge(text):
    assert parse(text) == Query(text)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("the cup to the left of the laptop", "left of"),
        ("the cup next to the laptop", "next to"),
        ("the cup closest to the plate", "closest to"),
        ("the cup on the left table", "left"),
        ("the nearest person", "nearest"),
        ("the person who just came in", "just"),
        ("the ball that rolled first", "first"),
        ("the car moving left", "moving left"),
        ("the cup that is not red", "not"),
        ("the cup that is not on the left", "not"),
        ("the biggest cup on the left", "at once"),
        ("???", "names no object"),
    ],
)
def test_a_condition_that_cannot_be_evaluated_is_named(text, named):
    assert named in parse(text).unsupported


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("the red cup on the desk", "a red cup"),
        ("the man who is crossing a road", "a man"),
        ("the racing car", "a racing car"),
        ("the man holding a cup", "a man"),
        ("something to sit on", "something to sit on"),
    ],
)
def test_the_subject_is_what_comes_before_a_clause(text, subject):
    assert parse(text).subject == subject


@given(
    st.text(max_size=500)
    | st.lists(st.sampled_from(["the", "left", "of", "moving", "2nd", "one", ",", "a"])).map(
        " ".join
    )
)
def test_any_text_parses(text):
    query = parse(text)
    assert query.description == query.description.strip()
    assert query.order or not query.rank


@pytest.mark.parametrize(
    ("description", "label"),
    [
        ("an orange mug", "cup"),
        ("a man holding a cup", "person"),
        ("a hot dog", "hot dog"),
        ("cups", "cup"),
        ("a dog bowl", "bowl"),
        ("a dog collar", None),
        ("something to feed a dog", None),
        ("a robot holding cups", None),
    ],
)
def test_the_head_noun_names_the_class(description, label):
    assert head_label(description, ["person", "cup", "orange", "dog", "hot dog", "bowl"]) == label


@pytest.mark.parametrize(
    ("order", "first"),
    [
        (Order.LEFT, 0),
        (Order.RIGHT, 2),
        (Order.MIDDLE, 1),
        (Order.LARGEST, 1),
        (Order.SMALLEST, 2),
        (Order.TOP, 2),
    ],
)
def test_orders(order, first):
    boxes = [Box(0, 10, 10, 30), Box(15, 5, 35, 30), Box(45, 0, 50, 5)]
    assert arrange(boxes, order, Box(0, 0, 100, 100))[0] == first
