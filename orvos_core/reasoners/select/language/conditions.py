"""What a phrase's cues mean together. A set of them that is not known here is refused."""

from orvos_core.reasoners.select.language.cues import Cue, Reading
from orvos_core.reasoners.select.language.query import Motion, Order, UnsupportedError

_PAST = "WAS HAS"
# The cues that a meaning needs, then those that it allows beside them. The first row to fit wins.
_MEANINGS: list[tuple[str, str, Order | Motion]] = [
    ("ENTER FIRST", _PAST, Order.ENTERED_FIRST),
    ("ENTER LAST", f"{_PAST} JUST", Order.ENTERED_LAST),
    ("ENTER ORDINAL", _PAST, Order.ENTERED_FIRST),
    ("ENTER JUST", _PAST, Motion.JUST_ENTERED),
    ("ENTER", f"{_PAST} EVER", Motion.ENTERED),
    ("STOP FIRST", f"{_PAST} MOVE", Order.STOPPED_FIRST),
    ("STOP LAST", f"{_PAST} MOVE", Order.STOPPED_LAST),
    ("STOP", f"{_PAST} MOVE STILL JUST EVER", Motion.STOPPED),
    ("MOVE ANYMORE", f"{_PAST} NOT FIRST STILL", Motion.STOPPED),
    ("MOVE STILL WAS", "FIRST", Motion.STOPPED),
    ("FAST", "MOVE", Order.FASTEST),
    ("SLOW", "MOVE", Order.SLOWEST),
    ("MOVE FIRST", f"{_PAST} START", Order.MOVED_FIRST),
    ("MOVE ORDINAL", f"{_PAST} START", Order.MOVED_FIRST),
    ("MOVE LAST", f"{_PAST} START", Order.MOVED_LAST),
    ("START FIRST", _PAST, Order.MOVED_FIRST),
    ("START LAST", _PAST, Order.MOVED_LAST),
    ("MOVE START", f"{_PAST} JUST", Motion.STARTED),
    ("MOVE JUST", _PAST, Order.MOVED_LAST),
    ("MOVE NOT FIRST", _PAST, Motion.STILL_AT_FIRST),
    ("STILL FIRST", _PAST, Motion.STILL_AT_FIRST),
    ("MOVE NOT EVER", f"{_PAST} START", Motion.NEVER_MOVED),
    ("MOVE NOT HAS", "START", Motion.NEVER_MOVED),
    ("STILL EVER", _PAST, Motion.NEVER_MOVED),
    ("STILL HAS", "", Motion.NEVER_MOVED),
    ("MOVE NOT", "STILL", Motion.STILL),
    ("STILL NOT", "", Motion.MOVING),
    ("STILL", "JUST", Motion.STILL),
    ("MOVE WAS", "", Motion.STOPPED),
    ("MOVE HAS", "EVER", Motion.HAS_MOVED),
    ("MOVE", "", Motion.MOVING),
]
_OPPOSITE = {Order.LEFT: Order.RIGHT, Order.TOP: Order.BOTTOM}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}


def interpret(reading: Reading) -> tuple[Order | None, Motion | None]:
    found = reading.found
    meanings: list[Order | Motion] = [m for m in found if not isinstance(m, Cue)]
    cues = {cue.name for cue in found if isinstance(cue, Cue)} | _implied(reading)
    sides = [m for m in meanings if isinstance(m, Order)]
    if sides and not cues & {"ENTER", "STOP", "START", "WAS", "HAS"}:
        side = sides[0]
        if "LAST" in cues and "ORDINAL" not in cues and side in _OPPOSITE:
            cues.remove("LAST")  # "The last on the right", or "the last from the left".
            meanings[meanings.index(side)] = _OPPOSITE[side] if "from" in found[side] else side
        cues -= {"FIRST", "ORDINAL"}
    if cues:
        meanings.append(_meaning(cues, reading))
    orders = [m for m in meanings if isinstance(m, Order)]
    motions = [m for m in meanings if isinstance(m, Motion)]
    if len(orders) > 1 or len(motions) > 1:
        raise _refusal(reading, "two positions, sizes or motions at once")
    return next(iter(orders), None), next(iter(motions), None)


def _implied(reading: Reading) -> set[str]:
    """Cues that another's own form carries, as "moved" carries the past."""
    said = reading.found
    implied = set()
    if said.get(Cue.NOT) == "never":
        implied.add("EVER")
    if said.get(Cue.MOVE, "").startswith("moved") or "ed " in said.get(Cue.STILL, ""):
        implied.add("HAS")
    if said.get(Cue.ENTER) == "newest":
        implied.add("LAST")
    elif said.get(Cue.ENTER) in ("new", "newly") or "ing" in said.get(Cue.ENTER, ""):
        implied.add("JUST")
    return implied


def _meaning(cues: set[str], reading: Reading) -> Order | Motion:
    for needed, allowed, meaning in _MEANINGS:
        if set(needed.split()) <= cues <= {*needed.split(), *allowed.split()}:
            return meaning
    if "NOT" in cues:
        raise _refusal(reading, "it is a negation")
    raise _refusal(reading, "it is about an event that is not tracked, or counts from no side")


def _refusal(reading: Reading, why: str) -> UnsupportedError:
    return UnsupportedError('", "'.join(reading.found.values()), why)
