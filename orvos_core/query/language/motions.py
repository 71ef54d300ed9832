"""Phrases of motion and history."""

from orvos_core.query.language.grammar import Phrase
from orvos_core.query.language.lexicon import gerund
from orvos_core.query.language.referents import Condition, Detail, Place, Referent, Test, refusal
from orvos_core.query.program import Motion, Order

_TOWARDS = {
    "left": Motion.LEFTWARD,
    "right": Motion.RIGHTWARD,
    "top": Motion.UPWARD,
    "bottom": Motion.DOWNWARD,
    "nearest": Motion.APPROACHING,
    "farthest": Motion.RECEDING,
}
_EVENTS = {Motion.STOPPED: "stopped", Motion.ENTERED: "entered"}


def conditions(phrase: Phrase, subject: Referent, negated: bool) -> list[Condition]:
    if phrase.get("ceased"):
        return [Test(Motion.STOPPED, negated=negated)]
    negated ^= len(phrase.all("NOT")) % 2 == 1
    motion, when = _motion(phrase), phrase.value_of("WHEN")
    verb = phrase.get("MOVE", "GAIT", "STATE", "EVENT", "GET")
    assert verb
    auxiliaries = {part.text for part in phrase.all("AUXILIARY")}
    is_past = verb.words[0].tag == "ED" or bool(auxiliaries & {"has", "have", "had", "did"})
    is_ordered = subject.ordinal and (is_past or phrase.get("TO")) and not subject.places
    if when in ("first", "last") or is_ordered:
        end = when if when in ("first", "last") else "first" if subject.ordinal > 0 else "last"
        subject.ordinal = abs(subject.ordinal)
        order = Order(f"{_EVENTS.get(motion, 'moved')}_{end}")
        is_plain = motion in (Motion.MOVING, Motion.STARTED, *_EVENTS)
        return [*([] if is_plain else [Test(motion)]), Place(order, negated=negated)]
    if phrase.get("TO") or auxiliaries - {"has", "have", "had", "did", "do", "does"}:
        raise refusal(phrase.text, "what an object will or may do cannot be seen")
    if verb.kind == "GAIT" and verb.words[0].lemma != "drive" and motion is not Motion.ENTERED:
        manner: list[Condition] = [] if negated else [Detail(gerund(verb.words[0].lemma))]
    else:
        manner = []
    if manner and motion is Motion.MOVING and not is_past:
        return [*manner, Test(motion, soft=True)]
    if motion is Motion.ENTERED and (when == "just" or phrase.get("JUST")):
        motion = Motion.JUST_ENTERED
    elif motion is Motion.STILL and when in ("ever", "initially"):
        motion = Motion.NEVER_MOVED if when == "ever" else Motion.STILL_AT_FIRST
    elif motion is Motion.MOVING and when == "initially":
        motion, negated = Motion.STILL_AT_FIRST, not negated
    elif motion is Motion.MOVING and negated:
        is_never = is_past or "never" in phrase.text
        still = Motion.NEVER_MOVED if is_never else Motion.STILL
        motion, negated = Motion.STOPPED if when == "anymore" else still, False
    elif motion is Motion.MOVING and is_past:
        motion = Motion.HAS_MOVED
    return [*manner, Test(motion, negated=negated)]


def _motion(phrase: Phrase) -> Motion:
    if named := phrase.get("STATE", "EVENT"):
        return Motion(named.value)
    if phrase.get("INWARD"):
        return Motion.ENTERED
    if heading := phrase.get("heading"):
        if sides := heading.all("SIDE"):
            return _TOWARDS.get(sides[-1].value, Motion.MOVING)
        return Motion(heading.value_of("HEADING") or "approaching")
    return Motion.MOVING
