"""Phrases of position and size."""

from orvos_core.query.language.grammar import Phrase
from orvos_core.query.language.referents import MAX_NUMBER, OPPOSITE, Place, refusal
from orvos_core.query.program import Order

_HOURS = (
    *(Order.TOP, Order.TOP_RIGHT, Order.TOP_RIGHT, Order.RIGHT),
    *(Order.BOTTOM_RIGHT, Order.BOTTOM_RIGHT, Order.BOTTOM, Order.BOTTOM_LEFT),
    *(Order.BOTTOM_LEFT, Order.LEFT, Order.TOP_LEFT, Order.TOP_LEFT),
)
_LOOSE_EXTREMES = ("more", "further", "farther", "closer", "way")


def number(phrase: Phrase) -> int:
    """The place that an ordinal gives: "third", or "number three"."""
    value = int(phrase.value)
    if not 0 < abs(value) <= MAX_NUMBER:
        raise refusal(phrase.text, f"a place must be from 1 to {MAX_NUMBER}")
    return value


def ordinal(phrase: Phrase) -> int:
    found = phrase.get("ordinal")
    return number(found.parts[-1]) if found else 0


def places(phrase: Phrase) -> list[Place]:
    """Two for a phrase such as "front left"."""
    if clock := phrase.get("clock"):
        return [Place(_HOURS[int(clock.all("HOUR", "NUMBER")[0].value) % 12], soft=True)]
    if strict := phrase.get("ORDER", "DISTANCE"):
        return [Place(Order(strict.value))]
    if degree := phrase.get("DEGREE"):
        return [Place(Order(degree.value), soft=True)]
    sides = list(dict.fromkeys(side.value for side in phrase.all("SIDE")))
    across = [side for side in sides if side in ("left", "right")]
    upright = [side for side in sides if side in ("top", "bottom")]
    if across and upright:
        sides = [f"{upright[0]}_{across[0]}"]
    extremes = [p.text for p in phrase.all("EXTREME", "MOST") if p.text not in _LOOSE_EXTREMES]
    is_from = phrase.get("FROM") is not None
    orders = [Order(side) for side in sides]
    if is_from and {"furthest", "farthest"} & {*extremes}:
        orders = [OPPOSITE.get(order, order) for order in orders]
    return [Place(order, not extremes, is_from) for order in orders]
