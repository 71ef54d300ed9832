"""Whether a word that can be a verb is one here: "a dog barks", but "tennis balls"."""

from collections.abc import Sequence

from orvos_core.query.language import lexicon
from orvos_core.query.language.lexicon import lemmas
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.word_classes import (
    NOTHING,
    THINGS,
    VERB_TAGS,
    look_up,
    may_be_nominal,
)


def inflection(text: str) -> str:
    verbs = lemmas(text).get("VERB", ())
    if not verbs:
        return ""
    if text in verbs:
        return "BASE"
    return "ING" if text.endswith("ing") else "PRESENT" if text.endswith("s") else "ED"


def verb_form(words: Sequence[Word], at: int, before: Word, after: Word) -> str:
    """The form of a word that can be a verb, or nothing if here it is not one."""
    word = words[at]
    form = inflection(word.text)
    is_relative = at > 1 and before.has("RELATIVE") and not _is_led(words[at - 2])
    if form in ("ING", "ED"):
        return _participle(words, at, before, after, is_relative)
    if before.has("AUXILIARY") and not before.tag:
        return form
    if is_relative and form == "BASE" and len(lemmas(word.text)["VERB"]) > 1:
        return "ED"  # "That fell" is of "fall", and not of "fell".
    if is_relative:
        is_subject = form == "BASE" or word.has(*THINGS)
        return "" if is_subject and after.has("AUXILIARY", "WITH", "BE") else form
    if word.text in ("cut", "put", "set") and after.has("PARTICLE") and before.text != "to":
        return "ED"
    is_verb = _is_base if form == "BASE" else _is_present
    return form if is_verb(words, at, before, after) else ""


def _participle(
    words: Sequence[Word], at: int, before: Word, after: Word, is_relative: bool
) -> str:
    word = words[at]
    is_doing = before.has("PERSON") and word.has("NOMINAL") and word.text.endswith("ing")
    is_verbal = is_doing or is_relative or _starts_object(after)
    if word.has("NOMINAL", "EVERYDAY", "SURFACE") and not is_verbal:
        return ""
    if _is_rare_past(word) and not before.has("BE", "AUXILIARY", "RELATIVE", "PRONOUN"):
        return ""
    is_led = before.has(
        "DETERMINER", "POSSESSIVE", "DEGREE", "OTHER", "ALL", "ORDINAL", "ADJECTIVE"
    )
    if _modifies_next(word, before, after, is_led and not is_relative):
        word.lemma = lemmas(word.text)["VERB"][0]
        look_up(words, at, verbs=True)
        word.classes.pop("RELATION", None)
        return "ADJECTIVE"
    is_noun = before.has("DETERMINER") and not is_relative and "NOUN" in lemmas(word.text)
    return "" if is_noun and before.text != "her" else inflection(word.text)


def _is_rare_past(word: Word) -> bool:
    """ "Stove" and "dove" are past tenses too, but are not participles."""
    return word.text.endswith(("e", "w")) and "NOUN" in lemmas(word.text)


def _is_base(words: Sequence[Word], at: int, before: Word, after: Word) -> bool:
    word, earlier = words[at], words[at - 2] if at > 1 else NOTHING
    if before.has("NOT"):
        return earlier.has("AUXILIARY")
    if before.text == "to":
        is_thing = word.has(*THINGS, "VIEW", "VIEWER", "EDGE", "COLOUR", "SCENERY", "SUPPORT")
        is_vague = earlier.has("ONE", "BROAD", "ED")
        is_infinitive = not is_thing or _starts_object(after) or is_vague
        return is_infinitive and not earlier.has("RELATION", "DISTANCE")
    if before.has("PRONOUN") and not before.has("DETERMINER"):
        return True
    is_allowed = any(w.tag == "COMMAND" and w.text == "let" for w in words[:at])
    if is_allowed and lexicon.can_move(lexicon.singular(before.text)):
        return True
    is_only_a_verb = not {"NOUN", "ADJ"} & lemmas(word.text).keys()
    is_transitive = _starts_object(after) and not word.has(*THINGS)
    return _ends_subject(before) and (is_only_a_verb or is_transitive)


def _is_present(words: Sequence[Word], at: int, before: Word, after: Word) -> bool:
    """Of a word that ends in an s, and so may be a plural."""
    word = words[at]
    is_listed = at > 1 and before.has("OR", "NOR") and words[at - 2].tag == "PRESENT"
    if is_listed or "NOUN" not in lemmas(word.text):
        return True
    if not _ends_subject(before) and not before.has("COLOUR", "SIDE", "AND"):
        return False
    if _starts_object(after):
        return True
    if word.has("PAIRED", "GARMENT", "ACCESSORY"):
        return False
    if before.has("COLOUR"):
        # "A man in green waves", but not "in a black sports suit".
        rest = [w for w in words[:at] if w.tag != "ADJECTIVE"]
        is_attire = len(rest) > 1 and rest[-1].text == "in" and rest[-2].has("PERSON")
        return is_attire and not word.has(*THINGS) and not after.has("GARMENT")
    if before.has("INDEFINITE", "PRONOUN", "ONE") and not before.has("DETERMINER", "NUMBER"):
        return True
    is_action = any(entry.is_verb for entry in lexicon.entries().get(word.text[:-1], ()))
    is_event = at > 2 and words[at - 3].has("TIME")
    is_likely = (is_action or is_event or before.has("PERSON")) and not word.has(*THINGS)
    return is_likely or _subject_is_singular(words, at)


def _ends_subject(word: Word) -> bool:
    return word.has("NOUN", "ONE", "INDEFINITE", "PRONOUN")


def _starts_object(word: Word) -> bool:
    return word.has("DETERMINER", "PRONOUN", "OTHER") and not word.has("RELATIVE")


def _is_led(word: Word) -> bool:
    """Whether a "that" after this word points at something, and starts no clause."""
    return word.tag in ("COMMAND", *VERB_TAGS) or word.has(
        "PREPOSITION", "PARTICLE", "RELATION", "SUBORDINATOR", "STOP"
    )


def _modifies_next(word: Word, before: Word, after: Word, in_phrase: bool) -> bool:
    """ "The cutting board" and "walking men", but not "holding umbrella"."""
    if not may_be_nominal(after) or before.tag == "NOUN" or before.has("BE", "RELATIVE", "ONE"):
        return in_phrase and before.has("DETERMINER") and may_be_nominal(after)
    verbs = [e for e in lexicon.entries().get(lemmas(word.text)["VERB"][0], ()) if e.is_verb]
    if word.text == "wearing" or any(e.word_class in ("RELATION", "WITH") for e in verbs):
        return before.has("DETERMINER")
    if inflection(word.text) == "ED":
        return not before.has("PRONOUN", "AUXILIARY", "INDEFINITE") or before.has("DETERMINER")
    if before.has("COLOUR") and not after.has("EVERYDAY", "PERSON"):
        return False
    is_intransitive = any(e.word_class in ("MOVE", "GAIT", "POSTURE", "STATE") for e in verbs)
    is_free = before.has("STOP", "SIDE", "NOT", "NUMBER")
    is_agent = lexicon.can_move(lexicon.singular(after.text))
    return (
        in_phrase or before.has("AT", "PREPOSITION") or (is_free and (is_agent or is_intransitive))
    )


def _subject_is_singular(words: Sequence[Word], at: int) -> bool:
    """ "A dog barks" has a verb, since "a" does not go with a plural."""
    for word in reversed(words[:at]):
        if word.text in ("a", "an", "another", "this", "every", "each"):
            return True
        if word.tag not in ("NOUN", "ADJECTIVE") and not word.has("DEGREE", "SIDE"):
            break
    return False
