"""Orders and relations among boxes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.query import ordering
from orvos_core.query.program import Order, Relation
from orvos_core.query.relations import holds
from orvos_core.tracking.events.log import ObjectHistory
from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.geometry import Box

VIEW = Box(0, 0, 100, 100)
BOWL = Box(100, 100, 200, 160)


def objects(*boxes):
    return [TrackedObject(id_, box, box, ObjectHistory(0)) for id_, box in enumerate(boxes)]


@pytest.mark.parametrize(
    ("order", "place", "winners"),
    [
        (Order.LEFT, 0, [0]),
        (Order.LEFT, 1, [1]),
        (Order.LEFT, 3, []),
        (Order.RIGHT, 0, [2]),
        (Order.LARGEST, 0, [1]),
        (Order.SMALLEST, 0, [2]),
        (Order.TOP_RIGHT, 0, [2]),
    ],
)
def test_orders(order, place, winners):
    row = objects(Box(0, 10, 10, 30), Box(15, 5, 35, 30), Box(45, 0, 50, 5))
    keys, weights = ordering.keys(row, order, VIEW), dict.fromkeys(row, 1)
    chances = ordering.chances_at(range(place, place + 1), keys, weights, soft=False)
    assert [one.id for one in row if chances[one] > 0.5] == winners


@pytest.mark.parametrize("order", [Order.FASTEST, Order.MOVED_FIRST])
def test_an_order_of_motion_leaves_out_what_has_not_moved(order):
    assert ordering.keys(objects(BOWL), order, VIEW) == {}


@pytest.mark.parametrize(("soft", "counts"), [(False, True), (True, False)])
def test_a_speck_counts_against_the_leftmost_but_not_against_on_the_left(soft, counts):
    _, plain = row = objects(Box(0, 0, 4, 4), Box(30, 20, 60, 90))
    keys, weights = ordering.keys(row, Order.LEFT, VIEW), dict.fromkeys(row, 1)
    assert (ordering.chances_at(range(1), keys, weights, soft)[plain] < 0.5) == counts


@pytest.mark.parametrize(
    ("box", "links"),
    [
        (Box(50, 110, 90, 160), "LEFT_OF NEXT_TO"),
        (Box(400, 110, 440, 160), "RIGHT_OF"),
        (Box(140, 70, 160, 140), "IN ON ABOVE NEXT_TO"),
        (Box(130, 0, 170, 30), "ABOVE"),
        (Box(130, 170, 170, 210), "BELOW NEXT_TO"),
        (Box(90, 120, 210, 200), "BELOW NEXT_TO SUPPORTING CONTAINING"),
        (BOWL, ""),
    ],
    ids=["beside", "far off", "sticking out", "overhead", "beneath", "its tray", "itself"],
)
def test_relations_to_a_bowl(box, links):
    tried = [
        "LEFT_OF",
        "RIGHT_OF",
        "ABOVE",
        "BELOW",
        "ON",
        "IN",
        "NEXT_TO",
        "SUPPORTING",
        "CONTAINING",
    ]
    assert {n for n in tried if holds(Relation[n], box, [BOWL])} == set(links.split())


def test_between_is_near_the_line_that_joins_the_two():
    cup, book = Box(240, 110, 270, 150), Box(300, 110, 380, 150)
    assert holds(Relation.BETWEEN, cup, [BOWL, book])
    assert not holds(Relation.BETWEEN, book, [BOWL, cup])
    assert not holds(Relation.BETWEEN, Box(240, 310, 270, 350), [BOWL, book])


BOXES = st.builds(
    lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(0, 60)] * 2, *[st.integers(4, 60)] * 2
)
OF_BOXES = [*Relation][: [*Relation].index(Relation.TOUCHING) + 1]


@given(BOXES, BOXES, BOXES, st.sampled_from(OF_BOXES))
def test_a_relation_is_no_harder_to_keep_than_to_gain(box, a, b, relation):
    assert holds(relation, box, [a, b]) <= holds(relation, box, [a, b], loosely=True)
    assert not (holds(Relation.LEFT_OF, box, [a]) and holds(Relation.RIGHT_OF, box, [a]))
