"""Reads a clause about an event: "that was lifted", "the robot put down", "the ball went under"."""

from dataclasses import dataclass, field, replace

from orvos_core.query.language import complements, event_conditions
from orvos_core.query.language.cursor import Cursor
from orvos_core.query.language.event_conditions import Event
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.referents import UNTRACKED, Condition, Link, Referent, Test, refusal
from orvos_core.query.language.verb_groups import Tense
from orvos_core.query.program import Motion

_JOINTS = ("conjunction", "comma")
_INTRANSITIVE = ("moved", "pushed", "went", "returned", "stayed", "entered")
_LASTING = ("held", "touched", "hid")
_OPPOSITE = {Motion.HAS_MOVED: Motion.NEVER_MOVED, Motion.NEVER_MOVED: Motion.HAS_MOVED}


@dataclass
class _Clause:
    owner: Referent
    """The object that it describes."""
    tense: Tense
    is_denied: bool
    is_reduced: bool = False
    """A participle alone, as in "the cup lifted last"."""
    subjects: list[Referent] = field(default_factory=list)
    """Empty if the owner is the subject."""


def event(cursor: Cursor, phrase: Phrase) -> None:
    tense = _tense(phrase)
    if tense.is_finite and not cursor.relative:
        cursor.return_to_subject()
    owner = cursor.owner(needs_life=cursor.next_is("noun_phrase"))
    is_reduced = not (cursor.relative or tense.is_finite)
    _read(cursor, _Clause(owner, tense, cursor.negated, is_reduced), phrase)


def doer(cursor: Cursor, phrase: Phrase) -> None:
    """The verb has a subject of its own, and lacks an object."""
    fronted, about = phrase.all("FRONTED"), cursor.take_until("event")
    if not cursor.next_is("event"):
        raise refusal(text_of([phrase, *about]), UNTRACKED)
    subjects, verb = complements.described(cursor, [phrase.parts[-1], *about]), cursor.take()
    is_denied = cursor.negated ^ any(part.text == "not" for part in fronted) ^ _deny(subjects)
    owner = cursor.subject if fronted else cursor.focus
    _read(cursor, _Clause(owner, _tense(verb, *fronted), is_denied, subjects=subjects), verb)


def misplaced(cursor: Cursor, phrase: Phrase) -> None:
    raise refusal(phrase.text, "it is not clear which event it belongs to")


def _tense(verb: Phrase, *fronted: Phrase) -> Tense:
    helpers = frozenset(part.text for part in [*fronted, *verb.all("HELPER")])
    return Tense(verb.all("ACT")[0].words[0].tag, helpers)


def _deny(named: list[Referent]) -> bool:
    """Takes the "no" out of "nobody" and "no cup". Whether there was one."""
    denied = [one for one in named if one.determiner == "none"]
    for one in denied:
        one.determiner = ""
    return bool(denied)


def _read(cursor: Cursor, clause: _Clause, verb: Phrase) -> None:
    """With each verb that is joined to it: "picked up and put down"."""
    while True:
        shared = list(clause.owner.conditions)
        clause.is_denied ^= len(verb.all("DENIAL")) % 2 == 1
        _add(cursor, clause, verb)
        if not (joined := _joined(cursor, clause)):
            return
        *joints, verb = joined
        own = _tense(verb)
        clause.tense = own if own.is_finite else Tense(own.form, own.helpers | clause.tense.helpers)
        if any(joint.starts("OR") for joint in joints) and not clause.is_denied:
            other = replace(clause.owner, conditions=shared, alternatives=[])
            clause.owner.alternatives.append(other)
            clause.owner = other
        clause.is_denied &= not verb.get("DENIAL") and not any(
            joint.starts("AND") for joint in joints
        )


def _joined(cursor: Cursor, clause: _Clause) -> list[Phrase]:
    """The next verb and the words that join it, if it has the same subject."""
    ahead = cursor.phrases[cursor.at : cursor.at + 3]
    count = next((at + 1 for at, phrase in enumerate(ahead) if phrase.kind not in _JOINTS), 0)
    if not count or ahead[count - 1].kind != "event":
        return []
    verb = ahead[count - 1]
    is_of_owner = clause.subjects and _tense(verb).is_finite and _tense(verb).is_passive
    if is_of_owner or (count == 1 and not verb.starts("DENIAL")):
        return []
    return [cursor.take() for _ in range(count)]


def _add(cursor: Cursor, clause: _Clause, verb: Phrase) -> None:
    owner, tense, deed = clause.owner, clause.tense, verb.value_of("ACT")
    if deed == "untracked":
        raise refusal(verb.text, UNTRACKED)
    is_stative = verb.all("ACT")[0].text in ("is", "are") or deed in ("stayed", "returned")
    found = Event(deed, verb.text, tense.is_now and not is_stative, clause.is_denied)
    if tense.form in ("PRESENT", "BASE") and (deed not in _LASTING or owner.ordinal):
        found.is_now = False  # "The cup that he picks up" is still that cup afterwards.
    for time in verb.all("TIMED"):
        found.at_time(time.value)
    complements.read(cursor, found)
    found.negated ^= _deny([*found.agents, *found.patients])
    found.negated |= found.is_over
    if not (found.place or found.patients or found.paths):
        is_so = tense.is_state and not clause.subjects and deed in ("picked_up", "touched")
        found.is_now |= is_so or (deed == "held" and (tense.is_state or clause.is_reduced))
    found.counted_by(owner)
    conditions = _conditions(clause, found)
    if found.is_over and found.is_now:
        # What is no longer held has been picked up.
        owner.conditions += _conditions(replace(clause, subjects=[]), replace(found, is_now=False))
    match conditions:
        case [Test(motion=Motion() as motion)] if found.negated and motion in _OPPOSITE:
            conditions, found.negated = [Test(_OPPOSITE[motion])], False
    cursor.negated = found.negated
    cursor.add(owner, conditions)
    cursor.turn_to(owner)


def _conditions(clause: _Clause, found: Event) -> list[Condition]:
    """By the part that the owner plays."""
    owner, subjects, is_passive = clause.owner, clause.subjects, clause.tense.is_passive
    if found.patients:
        if subjects and not found.gap:
            raise refusal(found.text, "it is not clear how this bears on the object meant")
        found.agents += subjects
    elif found.gap or (found.deed == "hid" and is_passive and subjects):
        found.patients = subjects
    else:
        is_active = not (is_passive or clause.is_reduced or subjects or found.agents)
        is_led = any(isinstance(path, Link) for path in found.paths)
        if is_active and found.deed not in _INTRANSITIVE and not is_led:
            raise refusal(found.text, UNTRACKED)
        found.agents += subjects
        return event_conditions.of_patient(found)
    if any(one.pronoun for one in found.patients):
        raise refusal(found.text, "it is not clear which object it is said of")
    if found.gap:
        return event_conditions.of_holder(found)
    if owner.is_anyone and not found.is_now:
        # Often only a hand or a gripper is in view.
        owner.noun, owner.is_any = None, True
    return event_conditions.of_agent(found)
