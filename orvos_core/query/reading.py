"""A program in plain English. Brackets show what each condition applies to."""

from orvos_core.query.program import (
    Affordance,
    And,
    Count,
    Describe,
    Filter,
    Measure,
    Motion,
    Node,
    Not,
    Or,
    Order,
    PartOf,
    Pick,
    Program,
    Quantity,
    Rank,
    Region,
    Relate,
    Relation,
    When,
)

MOTION_PHRASES = {
    Motion.MOVING: "moving",
    Motion.STILL: "not moving",
    Motion.LEFTWARD: "moving left",
    Motion.RIGHTWARD: "moving right",
    Motion.UPWARD: "moving up",
    Motion.DOWNWARD: "moving down",
    Motion.APPROACHING: "approaching",
    Motion.RECEDING: "moving away",
    Motion.STARTED: "that has started moving",
    Motion.STOPPED: "that has stopped",
    Motion.HAS_MOVED: "that has moved",
    Motion.NEVER_MOVED: "that has never moved",
    Motion.STILL_AT_FIRST: "that was still at first",
    Motion.ENTERED: "that has entered",
    Motion.JUST_ENTERED: "that has just entered",
    Motion.RETURNED: "that has come back",
    Motion.HELD: "being held",
    Motion.PICKED_UP: "that was picked up",
    Motion.PUT_DOWN: "that was put down",
    Motion.TOUCHED: "that was touched",
    Motion.ABOUT_TO_BE_GRASPED: "about to be grasped",
}
_EVENTS = {
    Relation.TOUCHED: "that touched",
    Relation.TOUCHED_BY: "that was touched by",
    Relation.MOVED: "that moved",
    Relation.MOVED_BY: "that was moved by",
    Relation.PICKED_UP: "that picked up",
    Relation.PICKED_UP_BY: "that was picked up by",
    Relation.PUT_DOWN: "that put down",
    Relation.PUT_DOWN_BY: "that was put down by",
    Relation.WENT_INTO: "that went into",
    Relation.TOOK_IN: "that took in",
    Relation.CAME_OUT_OF: "that came out of",
    Relation.LET_OUT: "that let out",
}
_EXTENTS = {
    Quantity.DISTANCE: "away",
    Quantity.HEIGHT: "tall",
    Quantity.WIDTH: "wide",
    Quantity.LENGTH: "long",
}
_PASSIVE = ("picked up", "put down", "touched")
_EARLIER = {None: "", When.FIRST: " at first", When.LAST: " before"}
_SUPERLATIVES = {
    Order.LEFT: "leftmost",
    Order.RIGHT: "rightmost",
    Order.TOP: "topmost",
    Order.BOTTOM: "lowest",
    Order.MIDDLE: "most central",
}
_LOOSE = {
    Order.LEFT: "{} on the left",
    Order.RIGHT: "{} on the right",
    Order.MIDDLE: "{} in the middle",
    Order.NEAREST: "{} in front",
    Order.FARTHEST: "{} at the back",
    Order.LARGEST: "large {}",
    Order.SMALLEST: "small {}",
    Order.TALLEST: "tall {}",
    Order.SHORTEST: "short {}",
    Order.FASTEST: "fast {}",
    Order.SLOWEST: "slow {}",
}


def read_out(node: Node | Program) -> str:
    """Such as `the leftmost ([red cup] next to [laptop]); action: put`."""
    match node:
        case Program():
            notes = [("action", node.action), ("destination", node.destination)]
            notes += [("context", clause) for clause in node.context]
            target = read_out(node.target) + ", or where it was last seen" * node.last_seen
            slips = (f'"{slip}" read as "{word}"' for slip, word in node.corrections)
            return "; ".join([target, *(f"{k}: {v}" for k, v in notes if v), *slips])
        case Describe():
            name = " ".join([*node.looks, node.noun or "object"])
            after = ", ".join(filter(None, [node.purpose, *node.details]))
            return f"[{name} {after}]" if after else f"[{name}]"
        case Region():
            return f"{'free space on' if node.free else 'the region of'} [{node.surface}]"
        case Filter():
            test = MOTION_PHRASES[node.motion] if node.motion else f'that says "{node.text}"'
            return f"{_inner(node.of)} {'preferably ' if node.soft else ''}{test}"
        case Relate():
            return _relate(node)
        case Measure():
            return f"{_inner(node.of)} {condition_name(node)}"
        case Affordance():
            return f'the place for "{node.action}" on {_inner(node.of)}'
        case Rank():
            return _rank(node) + _EARLIER[node.when]
        case Pick():
            return _pick(node)
        case Count():
            return f"{node.number or 'all'} of {_inner(node.of)}"
        case And():
            return " and ".join(map(_inner, node.items))
        case Or():
            return (" or else " if node.ordered else " or ").join(map(_inner, node.items))
        case Not():
            return f"{_inner(node.of)} but not {_inner(node.excluded)}"
        case PartOf():
            return f"{read_out(node.part)} of {_inner(node.whole)}"


def _inner(node: Node) -> str:
    return read_out(node) if isinstance(node, Describe) else f"({read_out(node)})"


def _relate(node: Relate) -> str:
    inner, anchors = _inner(node.of), " and ".join(map(_inner, node.anchors))
    if event := _EVENTS.get(node.relation):
        return f"{inner} {event} {anchors}" + (f" {node.when.value}" if node.when else "")
    return f"{inner} {node.relation.value.replace('_', ' ')} {anchors}{_EARLIER[node.when]}"


def condition_name(node: Relate | Measure | Rank) -> str:
    """For its verdicts: "left of [bowl]", "that took in [ball]", "that was put down last"."""
    if isinstance(node, Measure):
        return _range(node)
    if isinstance(node, Relate):
        anchors = " and ".join(map(read_out, node.anchors))
        if event := _EVENTS.get(node.relation):
            return f"{event} {anchors}"
        name = f"{node.relation.value.replace('_', ' ')} {anchors}"
    elif clause := _event_order(node):
        return clause
    else:
        name = node.by.value.replace("_", " ")
        name = f"the {name} one" if node.place == 1 else f"number {node.place} by {name}"
    return f"that was {name}{_EARLIER[node.when]}" if node.when else name


def _range(node: Measure) -> str:
    least, most = node.at_least_m, node.at_most_m
    if least and most:
        metres = f"{least:g} to {most:g}"
    else:
        metres = f"at least {least:g}" if least else f"at most {most:g}"
    extent = f"from {_inner(node.anchors[0])}" if node.anchors else _EXTENTS[node.quantity]
    return f"{metres} m {extent}"


def _pick(node: Pick) -> str:
    if node.id:
        return f"object {node.id}"
    where = "in the box" if node.box else "at the point"
    pixels = ", ".join(f"{value:g}" for value in node.box or node.point or ())
    time = "" if node.stamp_s is None else f" at {round(node.stamp_s, 3):.15g} s"
    return f"the object {where} ({pixels}){time}"


def _rank(node: Rank) -> str:
    name, inner = node.by.value.replace("_", " "), _inner(node.of)
    place = f"{_ordinal(node.place)} " if node.place > 1 else ""
    if clause := _event_order(node):
        return f"the {inner} {clause}"
    if node.soft and not place:
        return _LOOSE.get(node.by, f"{{}} at the {name}").format(inner)
    return f"the {place}{_SUPERLATIVES.get(node.by, name)} {inner}"


def _event_order(node: Rank) -> str:
    """Such as "that moved 2nd last". Empty for any other kind of order."""
    event, _, end = node.by.value.replace("_", " ").rpartition(" ")
    if end not in ("first", "last"):
        return ""
    if node.place > 1:
        end = _ordinal(node.place) + " last" * (end == "last")
    return f"that was {event} {end}" if event in _PASSIVE else f"that {event} {end}"


def _ordinal(number: int) -> str:
    endings = {} if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"
