"""From the words that people type to a `Query`."""

import re
from dataclasses import replace

from orvos_core.reasoners.select.language import cues, links
from orvos_core.reasoners.select.language.conditions import interpret
from orvos_core.reasoners.select.language.nouns import Phrase
from orvos_core.reasoners.select.language.query import Link, Query, Relation, UnsupportedError

_MAX_LINKS = 2
_OTHERS = (
    r"(?:all |any )?(?:of )?(?:the rest(?: of \w+(?: \w+s)?)?|(?:the )?others|(?:the |any |every )?"
    r"other(?: \w+)?|(?:every|any)(?:one|body|thing) else|them all)(?: did| do| were| are)?"
)
_LINK = r"(?: who| that)?(?: is)?\b"
# In order. Each turns one way of speaking into a plainer one.
_REWORDINGS = {
    "\u2019": "'",
    r"\b(that|who|which|what|whoever|whatever|there|it)'s (?=(?:just |never |not |already )?"
    r"(?:moved|stopped|come|entered|arrived|been|stayed|got))": r"\1 has ",
    r"\b(that|who|which|what|whoever|whatever|there|it|where)'s\b": r"\1 is",
    r"\bcan(?:'t|not)\b": "can not",
    r"n't\b": " not",
    r"^(?:please |can you |could you )*(?:(?:find|segment|track|follow|show|select|locate|get"
    r"|grab|pick up|pick|give|hand|bring|look for|look at|point to|i want|i need|where is) (?:me )?"
    r"(?=(?:the|an?|all|any|every|each|both|my|who\w*|wh(?:at|ich)\w*|some\w+) ))?": "",
    r",? please$": "",
    r" (?:that )?you (?:can )?see$": "",
    r"^((?:all|every|each) .+?) (?:that (?:is|are) )?in (?:the )?(?:view|scene|image)$": r"\1",
    r"with nothing (?:on|to) its (left|right)$": r"on the \1",
    r"(?<=\w)-from-(?:the-)?(?=left|right|top|bottom)": " from the ",
    r"\bone (?:in|over|along) from\b": "second from",
    r"\bwith the (highest|lowest) speed": r"at \1 speed",
    r"\b(?:closest|nearest) to the (?:floor|ground)": "lowest",
    r"^(?:out )?(?:of|among) (?:all )?the ([^,]+), (the .+?) one\b": r"\2 of the \1",
    r"^(?:out )?(?:of|among) (?:all )?the ([^,]+), the one\b": r"one of the \1",
    r"^((?:counting|starting|from|on|to|at|in|next|between|under|above|left|right) .+?)"
    r"(?:,? there is|,| is) ((?:the|an?) .+)": r"\2 \1",
    r"\b(?:counting|starting) (?:in )?(?=from)": "",
    rf"\b(?:above|on top of) {_OTHERS}$": "highest",
    rf"\b(?:below|under(?:neath)?|beneath) {_OTHERS}$": "lowest",
    rf"\b(?:before|ahead of|earlier than|sooner than) {_OTHERS}$": "first",
    rf"\b(?:after|later than) {_OTHERS}$": "last",
    rf"\b(?:in )?between {_OTHERS}$": "in the middle",
    rf" (?:than|of) {_OTHERS}$| (?:out )?of (?:them )?all$| of the (?:lot|bunch|two|three)$": "",
    r"\bnewcomer\b": "newest person",
    rf"^(?:whoever|(?:any|every)(?:one|body)){_LINK}": "every person who is",
    rf"^some(?:one|body){_LINK}": "a person who is",
    r"(?<=^every person who) is(?= \w+s\b| just| \w+ed\b| has| came| was| did)": "",
    r"(?<=^a person who) is(?= \w+s\b| just| \w+ed\b| has| came| was| did)": "",
    r"^(?:whatever|anything|everything)(?: that)?(?= is| \w+(?:s|ed|ing)\b| on| in| just|$)": (
        "every thing that"
    ),
    r"^(?:whichever|which|whatever) (\w+) (?=is |has |\w+ed\b|came )": r"the \1 that ",
    r"^whichever\b": "the",
}
_EVERY = re.compile(r"(?:all|every|each|any|both)\b")
_ONE_OF = re.compile(r"^(?:the )?(?:one )?of (?:all )?(?:the )?")
_DETERMINER = re.compile(
    r"^(?:(?:(?:all|every|each|any|both)(?: single)?(?: one)?(?: of)?|the|an?|my|your|our|this"
    r"|that|these|those|two|three)(?: |$))+"
)
_DANGLING = re.compile(r"(?:,? (?:and|that|which|who|is|are|one(?<=\ws one)))+$")
_NO_NOUN = re.compile(r"(?:ones?|things?|objects?|items?|something|what)?")


def parse(text: str) -> Query:
    """Raises `UnsupportedError` rather than leave a condition out."""
    text = " ".join(text.lower().split()).strip(".!?\"' ")
    for pattern, plain in _REWORDINGS.items():
        text = re.sub(pattern, plain, text)
    query = _parse(text, _MAX_LINKS)
    if query == Query("", plural=query.plural):
        raise UnsupportedError(text, "it names no object, place or motion")
    return query


def _parse(text: str, links_left: int) -> Query:
    if (split := links.split(text)) is None:
        return _simple(text)
    if not links_left:
        raise UnsupportedError(text, f"a query can relate at most {_MAX_LINKS + 1} objects")
    query = _simple(split.subject)
    if query.order and split.link in (Link.CLOSEST_TO, Link.FARTHEST_FROM):
        raise UnsupportedError(text, "two positions, sizes or motions at once")
    anchors = tuple(_parse(anchor, links_left - 1) for anchor in split.anchors)
    return replace(query, relation=Relation(split.link, anchors))


def _simple(text: str) -> Query:
    text = re.sub(r"^(the .+?) (?:one )?(?:out )?of (?:all )?the (?=\w+s$)", r"\1 of ", text)
    reading = cues.read(text)
    order, motion = interpret(reading)
    rest, is_one_of = _ONE_OF.subn("", reading.rest.strip(", "))
    phrase = Phrase.of(_without_pronoun(_DANGLING.sub("", _DETERMINER.sub("", rest))))
    plural = not is_one_of and (bool(_EVERY.match(text)) or phrase != phrase.singular())
    return Query(
        str(phrase.singular()),
        order,
        reading.rank if order else 0,
        motion,
        None if motion else reading.leaning,
        plural=plural or bool(re.search(r"\b(?:ones|things|objects|items)$", rest)),
    )


def _without_pronoun(text: str) -> str:
    if _NO_NOUN.fullmatch(text):
        return ""
    text = re.sub(
        r"^(?:one|thing|object|item)s? (?=that|which|with|you|to|\w+ing\b)", "something ", text
    )
    text = re.sub(r"^ones? who\b", "person who", text)
    text = re.sub(r"^person who is (?=\w)", "person ", text)
    return re.sub(r"(?<=\w )one(s?)$", r"object\1", text)
