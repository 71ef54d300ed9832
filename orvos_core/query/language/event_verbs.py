"""Whether a verb tells of an event.

One that a single picture could show does not: "a man lifting a box", "a cup placed on a tray".
"""

from orvos_core.query.language import event_paths
from orvos_core.query.language.event_paths import after_particles
from orvos_core.query.language.lexicon import is_a, is_inert
from orvos_core.query.language.marks import ends_name, length_of, noun_at, starts_name, word_at
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.verb_forms import inflection
from orvos_core.query.language.verb_groups import VerbGroup

_VAGUE = ("PRONOUN", "INDEFINITE")


def is_event(verb: VerbGroup, deed: str) -> bool:
    if not _is_verb(verb) or _tells_a_use(verb, deed):
        return False
    words, tense, after = verb.words, verb.tense, _after(verb)
    way = event_paths.first_way(verb, deed)
    match deed:
        case "untracked" if verb.doer:
            return not (tense.is_state or tense.is_now or verb.word.lemma == "use")
        case "untracked":
            return verb.is_predicate and _is_dated(verb)
        case "went" if verb.doer:
            return way == "gap" and (not tense.is_now or after.text in ("into", "out", "under"))
        case "went":
            return way == "holder" and (is_past(verb) or _is_told_of(verb))
        case "hid" if not verb.doer and tense.is_passive:
            return is_past(verb) and (way == "holder" or after.text == "by")
        case "hid" if not verb.doer:
            return event_paths.names_a_thing(words, verb.end)
        case "stayed":
            return is_past(verb) or length_of(words, verb.end, "UNCHANGED") > 1
        case "returned":
            return is_past(verb)
        case "touched" if (
            tense.form == "ING" and not verb.doer and is_inert(words[verb.start - 2].text)
        ):
            return False  # "The block that was touching the bowl" lay against it.
        case "entered":
            return any(word.has("WHEN") and not word.has("JUST") for word in verb.helpers)
    if verb.word.text == "left" and verb.end == verb.at + 1:
        is_told = verb.doer is not None or event_paths.has_actor(words, verb.end)
        return is_told and not verb.before.has("SIDE") and after.has("RELATION", "AT")
    if verb.doer or verb.is_joined:
        return True
    if deed in ("moved", "pushed") and way != "holder" and _is_a_motion(verb):
        return False
    return is_past(verb) or (_goes_on(verb, deed) if tense.is_now else _was_done(verb, deed))


def is_past(verb: VerbGroup) -> bool:
    is_counted = any(word.has("ORDINAL") and word.has("WHEN") for word in verb.words[:3])
    is_timed = is_counted or _is_dated(verb) or _after(verb).has("WHEN")
    is_told = verb.doer is not None or (verb.is_predicate and not verb.tense.is_state)
    return not verb.tense.is_now and (is_timed or is_told)


def _is_dated(verb: VerbGroup) -> bool:
    return any(word.has("WHEN", "JUST") for word in verb.helpers)


def _after(verb: VerbGroup, skipped: int = 0) -> Word:
    return word_at(verb.words, after_particles(verb.words, verb.end) + skipped)


def _is_verb(verb: VerbGroup) -> bool:
    """Of a clause about an object, and so neither a command nor a noun."""
    before, is_base = verb.before, verb.tense.form == "BASE"
    if verb.is_joined:
        is_order = verb.word.tag == "COMMAND" and (is_base or starts_name(_after(verb)))
        return not (is_order and any(word.tag == "COMMAND" for word in verb.words[: verb.at]))
    if verb.doer:
        return True
    if verb.word.tag == "COMMAND" or (is_base and not verb.tense.helpers & {"did", "to", "does"}):
        return False
    is_led = before.has("RELATIVE", "PRONOUN", "ORDINAL", "COMMA") and not before.has("OWNED")
    return ends_name(before) or is_led or (before.has("AND") and verb.tense.is_finite)


def _tells_a_use(verb: VerbGroup, deed: str) -> bool:
    """ "Something you put flowers in", "the tool used to lift the food"."""
    words, after, tense = verb.words, _after(verb), verb.tense
    is_riddle = any(word.has("ONE", "BROAD") for word in words[: verb.lead])
    if not verb.doer:
        is_habit = is_riddle and tense.form == "PRESENT" and after.has("ARTICLE")
        return (is_habit and deed != "hid") or ("used" in tense.helpers and not tense.is_finite)
    if tense.helpers or words[verb.doer].text not in ("you", "we", "people"):
        return False
    is_of_any = words[0].text in ("something", "anything", "a", "an")
    is_of_any = is_of_any or (starts_name(after) and not after.has("ARTICLE", "WHEN"))
    is_of_any = is_of_any or any(word.text == "your" for word in words[verb.end :])
    is_habit = tense.form == "BASE" and is_riddle
    is_base = inflection(verb.word.text) == "BASE" and verb.word.text != "have"
    return is_base and (is_of_any or is_habit)


def _is_a_motion(verb: VerbGroup) -> bool:
    """ "Moved left" and "was moving at first" have nodes of their own."""
    if verb.tense.is_passive or not length_of(verb.words, verb.at, "MOVE", "GAIT"):
        return False
    after = word_at(verb.words, verb.end)
    time = after.classes.get("WHEN", (0, ""))[1]
    was_moving = verb.tense.form == "ING" and (after.has("BUT") or time in ("initially", "ever"))
    return was_moving or after.has("HEADING", "INWARD", "GOAL", "SIDE", "SPEED")


def _is_told_of(verb: VerbGroup) -> bool:
    """ "The ball that goes into the box" waits for it to happen."""
    is_led = verb.before.has("RELATIVE", "INDEFINITE") and verb.words[0].text not in ("a", "an")
    return is_led and verb.tense.form == "PRESENT"


def _goes_on(verb: VerbGroup, deed: str) -> bool:
    """Of a verb in the present. "Holding" and "touching" are relations already."""
    if verb.tense.form == "ED":
        is_known = deed != "held" and _after(verb, 1).has("ARTICLE")
        return _after(verb).text != "by" or is_known or _after(verb, 1).has(*_VAGUE)
    is_handled = event_paths.names_a_thing(verb.words, after_particles(verb.words, verb.end))
    is_told = _is_told_of(verb) or (verb.tense.form == "ING" and deed != "taken")
    return is_told and is_handled and deed not in ("held", "touched")


def _was_done(verb: VerbGroup, deed: str) -> bool:
    """Of a participle. That of "with his arm raised" says only how it lies."""
    words, rest, after = verb.words, after_particles(verb.words, verb.end), _after(verb)
    if verb.before.has("PART") and any(word.has("WITH") for word in words[: verb.start]):
        return False
    if deed == "held":
        is_vague = after.text == "by" and _after(verb, 1).has(*_VAGUE)
        return is_vague or not (after.has("RELATION") or starts_name(after))
    if not is_a(verb.word.text, "ARRANGED") and (deed != "pushed" or words[0].has("ARTICLE")):
        return True
    is_down = word_at(words, verb.end).text == "down" and verb.word.text != "laid"
    is_led = after.text in ("into", "onto", "out", "off")
    is_led = is_led and bool(noun_at(words, rest + length_of(words, rest, "PATH")))
    is_done = is_down or is_led or rest > verb.end + 1 or event_paths.has_actor(words, rest)
    return is_done and words[0].text not in ("a", "an")
