"""Tells "park behind the bus" from "park bench"."""

from collections.abc import Sequence

from orvos_core.query.language.lexicon import lemmas
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.word_classes import (
    NOTHING,
    THINGS,
    is_function,
    may_be_nominal,
)

_OPENS_CLAUSE = ("STOP", "COMMA", "AND", "SUBORDINATOR", "OR")
_LONGEST_ENTRY = 5


def is_command(words: Sequence[Word], at: int, after: Word) -> bool:
    word = words[at]
    start = at
    while skipped := _length_before(words, start, "FILLER", "NOT", "ADVERB"):
        start -= skipped
    asking = _length_before(words, start, "REQUEST")
    lead = words[start - asking - 1] if start > asking else NOTHING
    is_relative = lead.has("ONE", "RELATIVE", "BROAD") and words[start - asking].has("PRONOUN")
    is_asked = asking > 0 and not is_relative
    before = words[start - 1] if start else NOTHING
    if word.has("WANT") and before.text in ("i", "we"):
        return True
    if word.text not in lemmas(word.text).get("VERB", ()) and not word.has("IMPERATIVE"):
        return False
    if is_asked or (before.tag == "COMMAND" and before.text == "do"):
        return not is_function(word) or word.has("IMPERATIVE")
    has_object = after.has("DETERMINER", "PRONOUN", "ALL", "INDEFINITE") and after.text != "that"
    if not before.has(*_OPENS_CLAUSE):
        is_addressed = any(w.text in ("i", "you", "we") for w in words[:at])
        if before.text == "to":
            return is_addressed and word.classes.get("IMPERATIVE", (0, ""))[0] > 1
        if words[0].has("TIME") and before.tag in ("NOUN", "PRESENT") and word.has("IMPERATIVE"):
            return not word.has(*THINGS)
        is_another = word.classes.get("IMPERATIVE", (0, ""))[0] > 1 and word.text != "back"
        if (
            is_another
            and before.has("NOUN", "SIDE")
            and any(w.tag == "COMMAND" for w in words[:at])
        ):
            return word.classes["IMPERATIVE"][1] == "travel" or word.text == "pick"
        follows_clause = before.tag in ("NOUN", "PRESENT", "ED") or before.has("SIDE", "PRONOUN")
        return (
            follows_clause and word.text in ("pick", "grab") and (has_object or after.text == "up")
        )
    if not word.has("IMPERATIVE"):
        is_verb = not is_function(word) and not word.has("COLOUR", *THINGS)
        return is_verb and has_object and not any(w.has("BE") for w in words[at + 2 : at + 5])
    if word.classes["IMPERATIVE"][0] > 1:
        return word.text != "back" or at > 0 or after.text == "into"
    if word.has(*THINGS, "DEGREE") or word.text in ("open", "set", "mask", "slide", "cross"):
        return has_object or (after.text == "that" and not word.has("PART"))
    return at > 0 or not (
        word.text in ("pickup", "track", "switch", "slow") and may_be_nominal(after)
    )


def _length_before(words: Sequence[Word], at: int, *word_classes: str) -> int:
    """Of the longest entry of these classes that ends just before a word, or 0."""
    for length in range(min(at, _LONGEST_ENTRY), 0, -1):
        found = words[at - length].classes
        if any(found.get(word_class, (0, ""))[0] == length for word_class in word_classes):
            return length
    return 0
