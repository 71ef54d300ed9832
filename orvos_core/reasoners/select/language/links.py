"""Finds where a phrase turns to a second object, and how it links the two."""

import re
from typing import NamedTuple

from orvos_core.reasoners.select.language.cues import SIDE, VIEW, VIEWER, words
from orvos_core.reasoners.select.language.nouns import Phrase
from orvos_core.reasoners.select.language.query import Link
from orvos_core.reasoners.select.language.things import HOLDERS, NOUNS

_HOLD = r"(?:hold(?:s|ing)|carr(?:ies|ying)|grasp(?:s|ing)|grip(?:s|ping)|clutch(?:es|ing))"
_HANDS = r"(?:hands?|grip|grasp|arms)"
_NEAREST = r"(?:closest|nearest|closer|nearer)"
_FARTHEST = r"(?:f[au]rthe(?:st|r)|most distant|most remote)"
_DISTANCE = r"(?:is |with |at )(?:at )?(?:the |a )?"

# Other ways to say a link, each turned into the plain one.
_REWORDINGS = {
    r"\b(?:on|to|at) (.+)'s (left|right)(?:[- ]hand)?(?: side)?$": r"\2 of \1",
    rf"^(the )?({_NEAREST}) (.+?) (?:to|from) (.+)": r"\1\3 \2 to \4",
    rf"^(the )?({_FARTHEST})(?: away)? (?!from|to|away)(.+?) from (.+)": r"\1\3 \2 from \4",
    rf"{_DISTANCE}(?:shortest|smallest|least) distance (?:to|from)": "closest to",
    rf"{_DISTANCE}(?:greatest|longest|largest) distance(?: away)? (?:to|from)": "farthest from",
    r"(?<=\w )(?:that |which )?(the [\w ]+?) is (next to|beside|closest to|nearest)$": r"\2 \1",
    rf"\bin (.+)'s {_HANDS}$|\bin the {_HANDS} of (.+)": r"held by \1\2",
    rf"(?<=\w )(?:(?:that|which) (?=the |an? ))?((?:the|an?|that|this) [\w ]+?|someone) "
    rf"(?:(?:is |are )?{_HOLD}|has(?: got)? in \w+ {_HANDS}|has hold of)(?: onto| on to)?"
    rf"(?: in \w+ {_HANDS})?$": r"held by \1",
    rf"(?:with|has(?: got)?|{_HOLD}) (.+) in (?:\w+ )?{_HANDS}$": r"holding \1",
    rf"whose {_HANDS} (?:is |are )?{_HOLD}": "holding",
    r"with (.+) on one side,? and (.+) on the other(?: side)?": r"between \1 and \2",
    r"with (.+) (?:on|to) its (left|right)$": r"~\2 of \1",
    r"with (.+) (?:on(?: top of)?|sitting on) it$": r"~bearing \1",
    r"(?:with|that has) (.+) (?:in|inside) it$|containing (?=an? |the )": r"~enclosing \1",
    "~left": "right",
    "~right": "left",
}
_OVER = r"(?:(?:over|off) )?(?:(?:on|to|at|towards?) )?(?:the )?"
_LINKS = {
    Link.LEFT_OF: words(rf"{_OVER}left(?:[- ]hand)?(?: side)? (?:of|from)"),
    Link.RIGHT_OF: words(rf"{_OVER}right(?:[- ]hand)?(?: side)? (?:of|from)"),
    Link.BETWEEN: words(
        r"(?:in the (?:gap|space|middle) |in[- ]|halfway |midway )?between",
        r"(?:in the middle of|flanked by)(?=.* and )",
    ),
    Link.CLOSEST_TO: words(rf"(?:the )?{_NEAREST}(?: to|(?= the | an? ))"),
    Link.FARTHEST_FROM: words(rf"(?:the )?(?:{_FARTHEST}|far)(?: away)? from"),
    Link.NEXT_TO: words(
        r"next to|beside|alongside|adjacent to|near(?: to)?|close (?:to|by)|touching",
        r"(?:at|by|on|to) the side of|side by side with|(?:up |leaning )?against|neighbou?ring",
    ),
    Link.ABOVE: words(r"(?:up )?above|higher(?: up)? than"),
    Link.BELOW: words(r"(?:down )?(?:below|under(?:neath)?|beneath)|lower(?: down)? than"),
    Link.ON: words(r"on(?: the)? top of|atop|(?:stacked|balanced) on"),
    Link.IN: words(r"(?:contained )?(?:inside(?: of)?|within)(?= \w)|contained in"),
    Link.HELD_BY: words(r"(?:being )?(?:held|carried|grasped|gripped) (?:by|in)"),
    Link.HOLDING: words(rf"{_HOLD}(?: onto| on to)?(?= (?:an?|the|some\w*|that|this)\b)"),
}
# These also tell of places, clothes and paths: "in a field", "in a red coat", "over a fence".
_IF_A_HOLDER = {
    Link.ON: words("on|upon"),
    Link.IN: words("in"),
    Link.HOLDING: words("with|(?:who|that) has"),
}
_IF_AN_OBJECT = {
    Link.CARRYING: words("~bearing"),
    Link.CONTAINING: words("~enclosing"),
    Link.NEXT_TO: words("(?<!ed )by"),
    Link.ABOVE: words("(?<![nmk][nmp]ing )over"),
}
_NOT_AN_OBJECT = re.compile(
    rf"(?:the |my |your )?(?:far[- ]|very |upper |lower )?(?:{SIDE}(?:[- ]hand)?"
    rf"(?: side| edge| corner| end| left| right)*(?: of .*)?|{VIEW}|{VIEWER}|it|them)"
)
_LEAD_IN = re.compile(
    r"(?:,? (?:that|which|who|is|are|was|has|been|being|currently|now|right|just|directly"
    r"|immediately|somewhere|sits?|sitting|rests|resting|lies|lying|stands|hangs|hanging|placed"
    r"|(?<!the )\w{3,}[^e]ed|put|set|kept|hung|standing|up|down|(?<=was )left))+,?$"
)


class Split(NamedTuple):
    subject: str
    link: Link
    anchors: list[str]


def split(text: str) -> Split | None:
    """At the first link to another object, if there is one."""
    for pattern, plain in _REWORDINGS.items():
        text = re.sub(pattern, plain, text, count=1)
    found = [
        (match.start(), -match.end(), link)
        for table in (_LINKS, _IF_A_HOLDER, _IF_AN_OBJECT)
        for link, pattern in table.items()
        for match in pattern.finditer(text)
        if (anchor := text[match.end() :].strip())
        and match.start()
        and (link is Link.HELD_BY or not _NOT_AN_OBJECT.fullmatch(anchor))
        and (table is _LINKS or _is_object(text[: match.start()], link, anchor, table))
    ]
    if not found:
        return None
    start, end, link = min(found, key=lambda item: item[:2])
    anchor = re.sub(r"^some(?:one|body)$", "a person", text[-end:].strip())
    anchors = anchor.split(" and ", 1) if link is Link.BETWEEN else [anchor]
    return Split(_LEAD_IN.sub("", text[:start].strip()), link, anchors)


def _is_object(subject: str, link: Link, anchor: str, table: object) -> bool:
    noun = _noun(anchor)
    if table is _IF_AN_OBJECT:
        return noun in NOUNS
    if link is Link.HOLDING:
        return noun in HOLDERS and _noun(subject) == "person"
    is_picked_out = re.match(r"the (?:left|right)(?:most)? \w", anchor) and noun in NOUNS
    return noun in HOLDERS or bool(is_picked_out)


def _noun(text: str) -> str:
    return Phrase.of(re.sub(r"^(?:the|this|that|my|your) ", "", text)).singular().noun
