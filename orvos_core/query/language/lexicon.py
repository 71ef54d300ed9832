"""What is known of each word: its classes in words.txt, and its parts of speech."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from orvos_core.perception import vocabulary

_GRIPS = ("hand", "robot arm", "machine", "tool", "pliers")
_LOADING = threading.Lock()
"""The dictionary loads its tables on first use."""


@dataclass(frozen=True)
class Entry:
    word_class: str
    value: str
    words: tuple[str, ...]
    is_verb: bool = False


def read_resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


@cache
def entries() -> dict[str, list[Entry]]:
    """By first word, the shortest first."""
    lines = read_resource("words.txt").replace("\n    ", " ").splitlines()
    rows = [line.split(": ", 1) for line in lines if line and not line.startswith("#")]
    nouns = [*vocabulary.NOUNS, *vocabulary.SYNONYMS, *vocabulary.KINDS]
    rows.append(["PERSON", ", ".join(vocabulary.PEOPLE)])
    rows.append(["EVERYDAY", ", ".join(nouns)])
    rows.append(["COMPOUND", ", ".join(noun for noun in nouns if " " in noun)])
    found = defaultdict(list)
    for head, listed in rows:
        word_class, _, value = head.partition(" ")
        for entry in listed.split(", "):
            words = tuple(entry.lstrip("~").split())
            found[words[0]].append(Entry(word_class, value, words, entry.startswith("~")))
    return {first: sorted(some, key=lambda e: len(e.words)) for first, some in found.items()}


@cache
def members(word_class: str) -> dict[str, str]:
    """Each entry of a class, with its value."""
    every = (entry for some in entries().values() for entry in some)
    return {" ".join(e.words): e.value for e in every if e.word_class == word_class}


def is_a(name: str | None, *word_classes: str) -> bool:
    """Whether a name, or the last word of it, is in one of the classes."""
    forms = (name, name.split()[-1]) if name else ()
    return any(form in members(word_class) for word_class in word_classes for form in forms)


def kind_of(noun: str | None) -> str:
    """The vocabulary's word for a noun: "cup" for "coffee mug"."""
    if not noun:
        return ""
    if noun not in members("EVERYDAY"):
        noun = noun.split()[-1]
    return "person" if noun in members("PERSON") else vocabulary.SYNONYMS.get(noun, noun)


def is_alive(noun: str | None) -> bool:
    return kind_of(noun) == "person" or kind_of(noun) in vocabulary.members("animal")


def can_move(noun: str | None) -> bool:
    return is_alive(noun) or kind_of(noun) in vocabulary.members("vehicle")


def is_inert(noun: str | None) -> bool:
    """Known to have no life, wheels or grip of its own."""
    return is_a(noun, "EVERYDAY") and not can_move(noun) and kind_of(noun) not in _GRIPS


@lru_cache(maxsize=8192)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """By part of speech: NOUN, VERB, ADJ or ADV. Empty for a word not in the dictionary."""
    with _LOADING:
        import lemminflect

        return dict(lemminflect.getAllLemmas(word))


def singular(noun: str) -> str:
    if noun == "people":
        return "person"
    if noun in members("PAIRED") or noun in members("EVERYDAY"):
        return noun
    if known := lemmas(noun).get("NOUN"):
        everyday = [lemma for lemma in known if lemma in members("EVERYDAY")]
        if noun.endswith(("s", "men")) or everyday or noun in ("feet", "teeth"):
            return (everyday or known)[0]
        return noun
    if noun.endswith("men"):
        return noun[:-3] + "man"
    if len(noun) > 3 and noun.endswith("s") and not noun.endswith(("ss", "us", "is")):
        return noun[:-2] if noun.endswith(("ches", "shes", "xes", "sses")) else noun[:-1]
    return noun


def plural(noun: str) -> str:
    *first, last = noun.split()
    with _LOADING:
        import lemminflect

        forms = ["people"] if last == "person" else lemminflect.getInflection(last, "NNS")
    return " ".join([*first, forms[0] if forms else last])


def gerund(verb: str) -> str:
    """ "carrying" for "carry"."""
    forms = (verb[:-1] + "ing", verb + verb[-1] + "ing", verb + "ing", verb[:-2] + "ying")
    return next((f for f in forms if verb in lemmas(f).get("VERB", ())), verb + "ing")
