"""What an event says of each object in it: the one that acted, the one handled, and its holder."""

from dataclasses import dataclass, field

from orvos_core.query.language.referents import (
    UNTRACKED,
    Condition,
    Link,
    Place,
    Referent,
    Test,
    refusal,
)
from orvos_core.query.program import Motion, Order, Relation, When

_SAME_AS = {"taken": "picked_up", "held": "picked_up", "pushed": "moved"}
_BY_AGENT = {
    "picked_up": (Relation.PICKED_UP, Relation.PICKED_UP_BY),
    "put_down": (Relation.PUT_DOWN, Relation.PUT_DOWN_BY),
    "added": (Relation.PUT_DOWN, Relation.PUT_DOWN_BY),
    "returned": (Relation.PUT_DOWN, Relation.PUT_DOWN_BY),
    "touched": (Relation.TOUCHED, Relation.TOUCHED_BY),
    "moved": (Relation.MOVED, Relation.MOVED_BY),
    "went": (Relation.MOVED, Relation.MOVED_BY),
    "hid": (Relation.TOOK_IN, Relation.WENT_INTO),
}
"""As the agent's relation, and as that of the object handled."""
_BY_AGENT_NOW = {
    **dict.fromkeys(
        ("held", "picked_up", "taken", "put_down"), (Relation.HOLDING, Relation.HELD_BY)
    ),
    **dict.fromkeys(("touched", "pushed"), (Relation.TOUCHING, Relation.TOUCHING)),
}
_ALONE = {
    "picked_up": Motion.PICKED_UP,
    "put_down": Motion.PUT_DOWN,
    "touched": Motion.TOUCHED,
    "moved": Motion.HAS_MOVED,
    "went": Motion.HAS_MOVED,
    "added": Motion.ENTERED,
    "entered": Motion.ENTERED,
    "returned": Motion.RETURNED,
    "stayed": Motion.NEVER_MOVED,
}
_ORDERED = {"went": "moved", "added": "entered"}
_TOLD_BY_A_PATH = ("put_down", "taken", "moved", "pushed", "went", "added", "returned", "hid")
_PLACES = {"first": 1, "initially": 1, "last": -1, "just": -1}


@dataclass
class Event:
    deed: str
    """Its value in words.txt."""
    text: str
    is_now: bool = False
    negated: bool = False
    place: int = 0
    """Among events of its kind: 1 for the first, -1 for the last, and 0 for any."""
    agents: list[Referent] = field(default_factory=list)
    patients: list[Referent] = field(default_factory=list)
    paths: list[Condition] = field(default_factory=list)
    """Where the object handled went to or came from."""
    gap: str = ""
    """The way of a preposition whose object is the one described."""
    is_over: bool = False
    """It is "no longer" so."""

    @property
    def kind(self) -> str:
        return _SAME_AS.get(self.deed, self.deed)

    @property
    def when(self) -> When | None:
        return None if not self.place else When.FIRST if self.place > 0 else When.LAST

    @property
    def named_agents(self) -> list[Referent]:
        return [
            one
            for one in self.agents
            if not one.pronoun and not (one.is_anyone and not one.conditions)
        ]

    def at_time(self, value: str) -> None:
        self.is_over |= value == "anymore"
        is_number = value.lstrip("-").isdecimal()
        self.place = int(value) if is_number else _PLACES.get(value, self.place)

    def counted_by(self, owner: Referent) -> None:
        """ "The last cup" that was lifted is the last in time, and not in its row."""
        is_free = owner.ordinal and not any(p.counted_from or not p.soft for p in owner.places)
        if is_free and not self.negated and not self.is_now:
            self.place, owner.ordinal = owner.ordinal, 0
        if self.place and not self.negated:
            owner.plural &= bool(owner.noun or owner.is_any) and not owner.is_anyone
            owner.ordinal = abs(self.place) if abs(self.place) > 1 else owner.ordinal


def of_patient(event: Event) -> list[Condition]:
    agents, paths = event.named_agents, event.paths
    links = [path for path in paths if isinstance(path, Link)]
    if event.is_now and event.deed in _BY_AGENT_NOW and agents:
        return [*(Link(_BY_AGENT_NOW[event.deed][1], [agent]) for agent in agents), *paths]
    if event.is_now and not agents and event.deed != "hid":
        return [*_agentless_now(event), *paths]
    found: list[Condition] = []
    if agents:
        if event.kind == "added" and not links:
            found.append(Test(Motion.ENTERED))
        relation = _relations(event)[1]
        if abs(event.place) > 1 and event.kind in _ALONE and not links:
            return [*found, *(Link(relation, [a]) for a in agents), *paths, _order(event)]
        when = None if links else When.LAST if event.is_now and event.deed != "hid" else event.when
        found += [Link(relation, [agent], when=when) for agent in agents]
    elif not links or event.deed not in _TOLD_BY_A_PATH:
        found += _agentless(event, is_ordered=not links)
    if links:
        links[-1].when = event.when
    return [*found, *paths]


def _agentless(event: Event, is_ordered: bool) -> list[Condition]:
    if event.kind not in _ALONE:
        raise refusal(event.text, UNTRACKED)
    test = Test(_ALONE[event.kind])
    if not event.place or not is_ordered or event.kind == "stayed":
        return [test]
    if event.kind == "returned":
        if event.place != -1:
            raise refusal(event.text, "the order of returns is not tracked")
        return [test]
    return [test, _order(event)] if event.kind == "added" and event.place > 0 else [_order(event)]


def _agentless_now(event: Event) -> list[Condition]:
    if event.deed == "touched" and event.agents:
        return [Link(Relation.TOUCHING, [Referent("person")])]
    if event.deed in ("touched", "added"):
        return [Place(Order.TOUCHED_LAST if event.deed == "touched" else Order.ENTERED_LAST)]
    return [Test(Motion.MOVING if event.kind in ("moved", "went") else Motion.HELD)]


def _order(event: Event) -> Place:
    assert event.when
    if event.kind in ("returned", "stayed"):
        raise refusal(event.text, "its order is not tracked")
    return Place(Order(f"{_ORDERED.get(event.kind, event.kind)}_{event.when.value}"))


def _relations(event: Event) -> tuple[Relation, Relation]:
    if event.kind not in _BY_AGENT:
        raise refusal(event.text, UNTRACKED)
    return _BY_AGENT[event.kind]


def of_agent(event: Event) -> list[Condition]:
    for patient in event.patients:
        patient.conditions += event.paths
    if event.is_now and event.deed in _BY_AGENT_NOW:
        return [Link(_BY_AGENT_NOW[event.deed][0], [one]) for one in event.patients]
    relation = Relation.MOVED if event.deed == "hid" and event.paths else _relations(event)[0]
    when = When.LAST if event.is_now and event.deed != "hid" else event.when
    return [Link(relation, [one], when=when) for one in event.patients]


def of_holder(event: Event) -> list[Condition]:
    way = event.gap
    relation = {"from": Relation.LET_OUT, "over": Relation.WENT_INTO}.get(way, Relation.TOOK_IN)
    if way == "along" or not event.patients:
        raise refusal(event.text, UNTRACKED)
    by = Relation.MOVED_BY if event.deed == "hid" else _relations(event)[1]
    for patient in event.patients:
        patient.conditions += [*event.paths, *(Link(by, [one]) for one in event.named_agents)]
    return [Link(relation, [one], when=event.when) for one in event.patients]


def of_modifier(deed: str, time: str, owner: Referent) -> list[Condition]:
    """ "The new bottle", "the last touched cup", "the unmoved block"."""
    match deed:
        case "untouched":
            return [Test(Motion.TOUCHED, negated=True)]
        case "original":
            return [Test(Motion.ENTERED, negated=True)]
        case "new":
            deed, time = "added", time or ("" if owner.plural else "last")
    event = Event(deed, deed, is_now=deed == "held" and not time)
    event.at_time(time)
    event.counted_by(owner)
    return of_patient(event)
