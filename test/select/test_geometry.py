"""Orders and relations among boxes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.geometry import Box
from orvos_core.reasoners.select import ordering
from orvos_core.reasoners.select.history import History
from orvos_core.reasoners.select.language.query import Link, Order
from orvos_core.reasoners.select.relations import holds
from orvos_core.reasoners.select.tracks import Track

VIEW = Box(0, 0, 100, 100)
BOWL = Box(100, 100, 200, 160)


def tracks(*boxes):
    return [Track(box, None, History(0), box) for box in boxes]


@pytest.mark.parametrize(
    ("order", "rank", "winners"),
    [
        (Order.LEFT, 0, [0]),
        (Order.LEFT, 1, [1]),
        (Order.LEFT, 3, []),
        (Order.RIGHT, 0, [2]),
        (Order.MIDDLE, 0, [1]),
        (Order.LARGEST, 0, [1]),
        (Order.SMALLEST, 0, [2]),
        (Order.TOP_RIGHT, 0, [2]),
        (Order.FASTEST, 0, []),
        (Order.MOVED_FIRST, 0, []),
    ],
)
def test_orders(order, rank, winners):
    row = tracks(Box(0, 10, 10, 30), Box(15, 5, 35, 30), Box(45, 0, 50, 5))
    assert ordering.pick(ordering.keys(row, order, VIEW), rank) == [row[i] for i in winners]


@pytest.mark.parametrize(("x", "keeps_it"), [(19, True), (10, False)])
def test_the_holder_keeps_the_mask_until_it_is_clearly_passed(x, keeps_it):
    holder, rival = tracks(Box(20, 0, 30, 10), Box(x, 50, x + 10, 60))
    holder.chosen = True
    picked = ordering.pick(ordering.keys([rival, holder], Order.LEFT, VIEW))
    assert picked == [holder if keeps_it else rival]


@pytest.mark.parametrize(
    ("box", "links"),
    [
        (Box(50, 110, 90, 160), "LEFT_OF NEXT_TO"),
        (Box(400, 110, 440, 160), "RIGHT_OF"),
        (Box(140, 70, 160, 140), "IN ON ABOVE NEXT_TO"),
        (Box(130, 0, 170, 30), "ABOVE"),
        (Box(130, 170, 170, 210), "BELOW NEXT_TO"),
        (Box(90, 120, 210, 200), "BELOW NEXT_TO CARRYING CONTAINING"),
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
        "CARRYING",
        "CONTAINING",
    ]
    assert {n for n in tried if holds(Link[n], box, [[BOWL]], False)} == set(links.split())


def test_between_needs_both_and_the_line_that_joins_them():
    cup, book = Box(240, 110, 270, 150), Box(300, 110, 380, 150)
    assert holds(Link.BETWEEN, cup, [[BOWL], [book]], False)
    assert not holds(Link.BETWEEN, cup, [[BOWL], []], False)
    assert not holds(Link.BETWEEN, book, [[BOWL], [cup]], False)
    assert not holds(Link.BETWEEN, Box(240, 310, 270, 350), [[BOWL], [book]], False)


BOXES = st.builds(
    lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(0, 60)] * 2, *[st.integers(4, 60)] * 2
)


@given(BOXES, BOXES, BOXES, st.sampled_from(Link))
def test_a_relation_needs_its_other_object_and_is_no_harder_to_keep(box, a, b, link):
    assert not holds(link, box, [[], []], True)
    assert holds(link, box, [[a], [b]], False) <= holds(link, box, [[a], [b]], True)
    assert not (holds(Link.LEFT_OF, box, [[a]], False) and holds(Link.RIGHT_OF, box, [[a]], False))
