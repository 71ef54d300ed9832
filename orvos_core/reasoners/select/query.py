"""Splits a query into what the judge can see in a crop and what geometry and time must decide."""

import re
from dataclasses import dataclass
from typing import TypeVar

from orvos_core.reasoners.select import vocabulary
from orvos_core.reasoners.select.vocabulary import NOUN_ENDS, Motion, Order

KindT = TypeVar("KindT")

_REQUEST = re.compile(
    r"^(?:please )?(?:(?:find|segment|track|follow|show|select|locate) (?:me )?"
    r"(?=(?:the|an?|all|any|who\w*|what\w*|some\w+) ))?"
)
_LINK = r"(?: who| that)?(?: is|'s)?\b"
_ANYONE = re.compile(rf"^(?:whoever|(?:any|some|every)(?:one|body)){_LINK}")
_ANYTHING = re.compile(rf"^(?:whatever|whichever|anything|everything){_LINK}")
_EVERY = re.compile(r"(?:all|every\w*|each|any\w*|both|whoever|whatever)\b")
_PLURAL = re.compile(
    rf"(?:(?!an? |some|what|{NOUN_ENDS})\S+ )*"
    rf"(?:people|children|(?:wo)?men|\w+[^\W_isu]s)(?= {NOUN_ENDS}|$)"
)
_DETERMINER = re.compile(
    r"^(?:(?:(?:all|every|each|any|both)(?: of)?|the|an?|my|your|our|this|that)(?: |$))+"
)
_NO_NOUN = re.compile(r"(?:ones?|things?|objects?|items?|something|what)?")


@dataclass(frozen=True)
class Query:
    description: str
    """For the judge. Empty when any object will do, as in "whatever is moving"."""
    order: Order | None = None
    rank: int = 0
    """In that order: 1 for "second from the left"."""
    motion: Motion | None = None
    plural: bool = False
    """Every match is wanted, not only those that fit about as well as the best."""
    unsupported: str = ""

    @property
    def subject(self) -> str:
        """The description up to where it begins to tell of other things."""
        clause = vocabulary.CLAUSE.search(self.description)
        return self.description[: clause.start()] if clause else self.description

    @property
    def has_setting(self) -> bool:
        """Whether it says where the subject is or what it does, and not only what it has."""
        return any(clause["setting"] for clause in vocabulary.CLAUSE.finditer(self.description))


def parse(text: str) -> Query:
    text = " ".join(text.lower().replace("\u2019", "'").split()).strip(".!?\"' ")
    text = _REQUEST.sub("", text)
    if refusal := _refuse(text, vocabulary.REFUSED_PHRASES):
        return refusal
    text, motions = _take(text, vocabulary.MOTIONS)
    text, orders = _take(text, vocabulary.ORDERS)
    text, rank = _take_rank(text) if orders else (text, 0)
    if len(orders) > 1 or len(motions) > 1:
        return Query("", unsupported="cannot evaluate two positions, sizes or motions at once")
    if refusal := _refuse(text, vocabulary.REFUSED_WORDS):
        return refusal

    description = _describe(text)
    if not (description or orders or motions):
        return Query("", unsupported="the query names no object, place or motion")
    order = orders[0] if orders else None
    motion = motions[0] if motions else Motion.GAIT if vocabulary.GAIT.search(text) else None
    return Query(description, order, rank, motion, bool(_PLURAL.match(text) or _EVERY.match(text)))


def _refuse(text: str, conditions: dict[re.Pattern[str], str]) -> Query | None:
    for pattern, why in conditions.items():
        if found := pattern.search(text):
            return Query("", unsupported=f'cannot evaluate "{found.group()}": {why}')
    return None


def _take(text: str, kinds: dict[KindT, re.Pattern[str]]) -> tuple[str, list[KindT]]:
    """Remove the words of each kind that are about the referent itself."""
    found = []
    for kind, pattern in kinds.items():
        others = [range(*match.span()) for match in vocabulary.ABOUT_ANOTHER.finditer(text)]
        own = [m for m in pattern.finditer(text) if not any(m.end() - 1 in span for span in others)]
        for match in reversed(own):
            text = _without(text, match)
        if own:
            found.append(kind)
    return " ".join(text.split()), found


def _take_rank(text: str) -> tuple[str, int]:
    if not (match := vocabulary.ORDINAL.search(text)):
        return text, 0
    word = match.group()
    rank = int(word[:-2]) - 1 if word[0].isdigit() else vocabulary.ORDINALS.index(word)
    return _without(text, match), rank


def _without(text: str, match: re.Match[str]) -> str:
    return text[: match.start()] + text[match.end() :].lstrip()


def _describe(text: str) -> str:
    """An indefinite noun phrase. Asked about "the cup", the judge assumes that there is one."""
    plural = _PLURAL.match(text)
    text = _ANYTHING.sub("something", _ANYONE.sub("a person", text.strip(", ")))
    text = re.sub(r"(?:,? (?:and|that|which|who|is|are))+$", "", _DETERMINER.sub("", text))
    if _NO_NOUN.fullmatch(text):
        return ""
    text = re.sub(
        r"^(?:one|thing|object|item)s? (?=that|which|who|with|\w+ing\b)", "something ", text
    )
    text = re.sub(r"(?<=\w )one(s?)$", r"object\1", text)
    if plural or re.match(r"some\w+|what\b|where\b", text):
        return text
    return f"an {text}" if text[0] in "aeiou" else f"a {text}"
