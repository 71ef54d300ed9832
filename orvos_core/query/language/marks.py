"""Words that a look at the whole sentence gives one class, in place of all they had."""

from collections.abc import Sequence
from dataclasses import replace

from orvos_core.query.language.lexicon import lemmas, singular
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.word_classes import NOTHING, look_up

_LONGEST_ENTRY = 8
_LEADS = ("DETERMINER", "PRONOUN", "INDEFINITE", "OTHER", "OTHERS", "ALL")


def word_at(words: Sequence[Word], at: int) -> Word:
    return words[at] if 0 <= at < len(words) else NOTHING


def entry(words: Sequence[Word], at: int, word_class: str) -> tuple[int, str]:
    """The length and value of a class's longest entry here, whatever the word was tagged."""
    word = word_at(words, at)
    if word is NOTHING or word.has("MARKED", "QUOTED"):
        return 0, ""
    probe = [replace(word, classes={}), *words[at + 1 : at + _LONGEST_ENTRY]]
    look_up(probe, 0, verbs=False)
    for lemma in lemmas(word.text.replace("-", "")).get("VERB", ()):
        probe[0].lemma = lemma
        look_up(probe, 0, verbs=True)
    return probe[0].classes.get(word_class, (0, ""))


def length_of(words: Sequence[Word], at: int, *word_classes: str) -> int:
    return max(entry(words, at, word_class)[0] for word_class in word_classes)


def start_of(words: Sequence[Word], end: int, *word_classes: str) -> int:
    """Of the longest entry that ends just before a word. With none, `end`."""
    for at in range(max(end - _LONGEST_ENTRY, 0), end):
        if any(words[at].classes.get(name, (0, ""))[0] == end - at for name in word_classes):
            return at
    return end


def mark(words: Sequence[Word], at: int, length: int, word_class: str, value: str = "") -> None:
    for word in words[at : at + length]:
        word.classes, word.tag = {"MARKED": (1, "")}, ""
    words[at].classes[word_class] = (length, value)


def keep_relative(words: Sequence[Word], at: int) -> None:
    """The "that" before a verb's clause points at nothing."""
    if at > 0 and words[at].has("RELATIVE"):
        words[at].classes = {"RELATIVE": (1, "")}


def leads_name(word: Word) -> bool:
    return word.has(*_LEADS) and not word.has("RELATIVE", "NOUN")


def starts_name(word: Word) -> bool:
    return leads_name(word) or word.has("NOUN", "ADJECTIVE", "ONE", "NUMBER")


def ends_name(word: Word) -> bool:
    return word.has("NOUN", "ONE", "INDEFINITE", "SIDE", "ORDER", "COLOUR", "EDGE")


def noun_at(words: Sequence[Word], at: int) -> str:
    """Of the name that starts at a word. Empty if it has none, as "the left side" has none."""
    noun = ""
    for word in words[at:]:
        is_next_name = noun and (leads_name(word) or word.has("ORDINAL", "WHEN"))
        is_part = starts_name(word) or word.has("DEGREE", "SIDE", "ORDER", "ORDINAL", "POSSESSIVE")
        if is_next_name or not is_part:
            break
        if word.has("NOUN", "ONE") and not word.has("EDGE", "SPOT"):
            noun = singular(word.text)
    return noun
