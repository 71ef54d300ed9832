"""Gives each word its classes, and one part of speech chosen by its neighbours.

These are NOUN, ADJECTIVE, ADVERB, COMMAND, and a verb's forms: BASE, PRESENT, ING and ED.
"""

from collections.abc import Sequence

from orvos_core.query.language import event_words, lexicon, time_words
from orvos_core.query.language.imperatives import is_command
from orvos_core.query.language.lexicon import lemmas
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.verb_forms import inflection, verb_form
from orvos_core.query.language.word_classes import (
    FUNCTION,
    NOTHING,
    THINGS,
    VERB_TAGS,
    is_function,
    look_up,
    may_be_nominal,
)


def tagged(words: list[Word]) -> list[Word]:
    words = _join_compounds(words)
    for at in range(len(words)):
        look_up(words, at, verbs=False)
    _find_cans(words)
    inside = _inside_longer_entries(words)
    for at, word in enumerate(words):
        if not word.tag and at not in inside:
            word.tag = _tag(words, at)
        if word.tag in ("NOUN", "QUOTED"):
            word.classes = {c: m for c, m in word.classes.items() if c not in FUNCTION}
        if word.tag in VERB_TAGS:
            word.lemma = lemmas(word.text).get("VERB", (word.text,))[0]
            look_up(words, at, verbs=True)
        if word.tag:
            word.classes[word.tag] = (1, "")
        if word.text == "that" and at and words[at - 1].has("NOUN", "SIDE", "ONE", "PRONOUN"):
            word.classes.pop("THERE", None)
        if word.tag == "COMMAND":
            word.classes["COMMAND"] = length, _ = word.classes.get("IMPERATIVE", (1, "take"))
            inside.update(range(at, at + length))
    time_words.mark_clauses(words)
    event_words.mark_events(words)
    time_words.mark_times(words)
    return words


def _join_compounds(words: list[Word]) -> list[Word]:
    """ "Tank top" and "long - sleeved" become one word each."""
    joined: list[Word] = []
    at = 0
    while at < len(words):
        word, length = words[at], 1
        texts = [w.text for w in words[at : at + 3]]
        for size in range(2, len(texts) + 1):
            name = " ".join([*texts[: size - 1], lexicon.singular(texts[size - 1])])
            is_verb = texts[0] == "you" and (not joined or joined[-1].text != "a")
            if name in lexicon.members("COMPOUND") and not is_verb:
                text = " ".join(texts[:size])
                word, length = Word(text, text, "NOUN"), size
        if texts[1:2] == ["-"] and len(texts) == 3 and texts[2].endswith(("ed", "shirt")):
            word, length = Word("".join(texts), "".join(texts)), 3
        elif texts[:2] == ["t", "shirt"]:
            word, length = Word("t-shirt", "t-shirt"), 2
        elif number := _two_word_number(texts[:2]):
            word, length = Word(number, number), 2
        joined.append(word)
        at += length
    return joined


def _two_word_number(texts: Sequence[str]) -> str:
    """ "28" for "twenty eight"."""
    tens, units = (int(lexicon.members("NUMBER").get(text, 0)) for text in [*texts, ""][:2])
    return str(tens + units) if tens >= 20 and 0 < units < 10 else ""


def _find_cans(words: Sequence[Word]) -> None:
    """ "The can you picked up" asks for nothing."""
    for at, word in enumerate(words[1:-2], 1):
        if word.text == "can" and words[at + 1].has("PRONOUN"):
            verb = next((w for w in words[at + 2 :] if not w.has("FILLER")), NOTHING)
            is_past = verb.has("FINITE") or inflection(verb.text) == "ED"
            if is_past or words[at - 1].has("ARTICLE"):
                word.tag = "NOUN"
                word.classes.pop("REQUEST", None)


def _inside_longer_entries(words: Sequence[Word]) -> set[int]:
    """The places of words such as "next" in "next to", which need no part of speech."""
    inside: set[int] = set()
    for at, word in enumerate(words):
        for word_class in (
            "RELATION",
            "FILLER",
            "EXCEPT",
            "FROM",
            "CLOCK",
            "REQUEST",
            "EXTREME",
            "ORDINAL",
        ):
            length = word.classes.get(word_class, (0, ""))[0]
            if length > 1:
                inside.update(range(at, at + length))
    return inside


def _tag(words: Sequence[Word], at: int) -> str:
    word = words[at]
    before = words[at - 1] if at else NOTHING
    after = words[at + 1] if at + 1 < len(words) else NOTHING
    if is_command(words, at, after):
        return "COMMAND"
    if is_function(word):
        return _tag_function_word(word, before, after, words[at + 2 : at + 4])
    if not word.text[0].isalnum():
        word.classes["FILLER"] = (1, "")
        return ""
    if word.has("COLOUR"):
        is_second = at > 1 and before.has("AND", "OR") and words[at - 2].has("COLOUR")
        is_fruit = word.has("EVERYDAY") and not is_second
        is_fruit = is_fruit and _stands_alone(before, after, words[at + 2 : at + 3])
        return "NOUN" if is_fruit else "ADJECTIVE"
    if word.text == "very" and after.has("RELATION"):
        word.classes = {"FILLER": (1, "")}
        return ""
    if word.text == "half" and after.text in ("a", "an"):
        after.classes = {}
        after.tag = "ADJECTIVE"
        return "ADJECTIVE"
    is_quality = may_be_nominal(after) or inflection(after.text) == "ED"
    if word.text == "half" and is_quality and not before.has("SIDE") and not after.has("SEEN"):
        return "ADJECTIVE"
    if word.has("SHADE") and after.has("COLOUR", "COLOURED") and before.tag != "NOUN":
        return "ADJECTIVE"
    if word.has("COLOURED") and before.tag == "ADJECTIVE":
        return "ADJECTIVE"
    if "VERB" in lemmas(word.text) and (form := verb_form(words, at, before, after)):
        return form
    return _tag_by_dictionary(word, before, after)


def _stands_alone(before: Word, after: Word, later: Sequence[Word]) -> bool:
    """Whether "orange" here is the fruit."""
    is_listed = after.has("AND", "OR", "COMMA") and any(word.has("COLOUR") for word in later)
    is_said_of = before.has("BE", "COLOUR", "NOT") or before.text == "in"
    is_worn = after.text == "top" and not any(word.has("SIDE", "OF") for word in later)
    return not (is_listed or is_said_of or is_worn or may_be_nominal(after))


def _tag_by_dictionary(word: Word, before: Word, after: Word) -> str:
    known = lemmas(word.text)
    if word.has(*THINGS):
        return "NOUN"
    if word.has("SEEN"):
        return "ADJECTIVE"
    if not known:
        if word.text.endswith("ing") and len(word.text) > 5:
            return "ING"
        return "ADJECTIVE" if word.text.endswith(("ed", "ish", "less")) else "NOUN"
    if "ADJ" in known and "NOUN" in known:
        is_head = not may_be_nominal(after) and not before.has("BE", "NOT")
        return "NOUN" if is_head and not after.has("AND", "COMMA") else "ADJECTIVE"
    if "NOUN" in known:
        return "NOUN"
    return "ADJECTIVE" if "ADJ" in known else "NOUN" if "VERB" in known else "ADVERB"


def _tag_function_word(word: Word, before: Word, after: Word, later: Sequence[Word]) -> str:
    """Most are never anything else. These are the exceptions: "a can", "a red top", "his back"."""
    is_owned = before.has("POSSESSIVE") or before.text in ("his", "her", "its", "their")
    if word.text == "who" and before is NOTHING:
        word.classes = {"INDEFINITE": (1, "person")}
    if word.text == "can":
        is_modal = before.has("RELATIVE", "PRONOUN") or after.has("PRONOUN", "NOT")
        is_modal = is_modal or after.text in ("be", "see", "only", "barely")
        return "" if is_modal else "NOUN"
    if word.text == "do" and before.text == "to":
        return "BASE"
    if word.text in ("has", "have", "had"):
        verb = later[0] if later and after.has("NOT", "FILLER", "WHEN") else after
        is_perfect = verb.text in ("been", "come") or inflection(verb.text) == "ED"
        is_perfect = is_perfect and not any(may_be_nominal(w) for w in later[:1] if verb is after)
        return "" if is_perfect else "PRESENT"
    if word.has("PART") and not after.has("SIDE", "ONE"):
        is_worn = (
            word.text == "top"
            and before.tag == "ADJECTIVE"
            and not before.has("EXTREME")
            and not may_be_nominal(after)
        )
        if is_worn:
            word.classes["GARMENT"] = (1, "")
        return "NOUN" if is_worn or (is_owned and not may_be_nominal(after)) else ""
    if word.text == "right" and not before.has("AT", "THE", "EXTREME", "SIDE", "COMMAND"):
        is_central = after.has("AT") and any(w.text in ("middle", "center") for w in later)
        is_related = after.has("RELATION") and (
            after.text not in ("in", "on") or after.classes["RELATION"][0] > 1
        )
        if (is_central or is_related) and not is_owned:
            word.classes = {"FILLER": (1, "")}
    if word.text == "left" and (before.has("RELATIVE") or before.text in ("was", "been", "has")):
        word.classes = {"PLACED": (1, "")} if before.has("BE") else {}
        return "ED"
    is_preposition = word.has("PREPOSITION", "PARTICLE") and not word.has("DEGREE", "RELATION")
    if is_preposition and before.has("THE") and may_be_nominal(after):
        return "ADJECTIVE"
    if word.text == "still" and (after.text.endswith("ing") or after.has("RELATION")):
        word.classes = {"FILLER": (1, "")}
    if word.has("DEGREE") and after.text.endswith(("sleeved", "sleeve", "haired")):
        word.classes = {}
        return "ADJECTIVE"
    return ""
