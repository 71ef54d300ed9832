"""The classes of words.txt that a word belongs to, where it stands."""

import re
from collections.abc import Sequence

from orvos_core.query.language import lexicon
from orvos_core.query.language.lexicon import lemmas
from orvos_core.query.language.tokens import Word

VERB_TAGS = ("BASE", "PRESENT", "ING", "ED")
FUNCTION = (
    *("DETERMINER", "ALL", "OTHER", "ONE", "PRONOUN", "INDEFINITE", "OTHERS", "RELATIVE", "WHOSE"),
    *("BE", "AUXILIARY", "NOT", "EXCEPT", "AND", "OR", "COMMA", "STOP", "POSSESSIVE", "THAN"),
    *("SUBORDINATOR", "FILLER", "PREPOSITION", "PARTICLE", "RELATION", "SIDE", "ORDER", "DISTANCE"),
    *("DEGREE", "ORDINAL", "NUMBER", "STATE", "MOST", "EARLIER", "HEADING", "WHEN", "CLOCK"),
)
THINGS = ("EVERYDAY", "PERSON", "GARMENT", "ACCESSORY", "PART", "NOMINAL", "SURFACE", "PAIRED")
_TIME = re.compile(r"([1-9]|1[0-2]):?[03]0")
NOTHING = Word("", "", classes={"STOP": (1, "")})


def look_up(words: Sequence[Word], at: int, verbs: bool) -> None:
    word = words[at]
    if word.tag == "QUOTED":
        return
    for entry in lexicon.entries().get(word.lemma if verbs else word.text, ()):
        length = len(entry.words)
        following = tuple(w.text for w in words[at + 1 : at + length])
        is_longest = length >= word.classes.get(entry.word_class, (0, ""))[0]
        if entry.is_verb == verbs and following == entry.words[1:] and is_longest:
            word.classes[entry.word_class] = (length, entry.value)
    if not verbs:
        name = lexicon.singular(word.text.split()[-1])
        word.classes |= {c: (1, "") for c in THINGS if lexicon.is_a(name, c)}
        is_letter = len(word.text) == 1 and word.text.isalpha()
        if is_letter or word.typed.isupper() or any(map(str.isdigit, word.text)):
            word.classes["CODE"] = (1, "")
        if time := _TIME.fullmatch(word.text):
            word.classes["HOUR"] = (1, time[1])
        if word.text.isdecimal():
            word.classes["NUMBER"] = word.classes["DIGITS"] = (1, word.text)
        elif word.text[:-2].isdecimal() and word.text.endswith(("st", "nd", "rd", "th")):
            word.classes.setdefault("ORDINAL", (1, word.text[:-2]))


def is_function(word: Word) -> bool:
    if word.tag:
        return False
    return any(word.classes.get(word_class, (0, ""))[0] == 1 for word_class in FUNCTION)


def may_be_nominal(word: Word) -> bool:
    """Whether a word that is not yet tagged could go on with a noun phrase."""
    if word.tag == "NOUN" or word.has("COLOUR", "NOMINAL", "ONE") or word.text == "can":
        return True
    if is_function(word) or word.has("STOP", "RELATION", "FROM", "EXCEPT"):
        return word.has("DEGREE") and not word.has("RELATION")
    known = lemmas(word.text)
    if word.text.endswith("ing") and "VERB" in known:
        return False
    return not known or "NOUN" in known or "ADJ" in known
