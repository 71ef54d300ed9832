"""The English words for position, size and motion, and for conditions that `select` refuses."""

import re
from enum import Enum, auto


class Order(Enum):
    LEFT = auto()
    RIGHT = auto()
    TOP = auto()
    BOTTOM = auto()
    MIDDLE = auto()
    LARGEST = auto()
    SMALLEST = auto()
    TALLEST = auto()
    SHORTEST = auto()


class Motion(Enum):
    MOVING = auto()
    STILL = auto()
    GAIT = auto()
    """A verb such as "walking". The judge reads it too; matches that move come first."""


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{'|'.join(patterns)})(?![\w-])")


_THAT_IS = r"(?:(?:that|which|who)(?:'s| is| are)? )?(?:is |are )?(?:currently |now )?"
_VIEW = r"(?:image|frame|picture|view|screen|scene|camera)"
_IN_VIEW = rf"(?: (?:of|in) the {_VIEW})?"
_SIDE = r"(?:left|right|top|bottom|middle|cent(?:er|re))"
_TRAVEL = r"(?:mov(?:e|es|ing)|walk(?:s|ing)?|run(?:s|ning)?|driv(?:e|es|ing)|go(?:es|ing)?)"
_PATH = r"(?:through|across|along|over|past|into|down|up)"
NOUN_ENDS = r"(?:in|on|at|of|with|that|which|who|and|\w+ing)\b"


def _side(*names: str, adjectives: str = "") -> re.Pattern[str]:
    extreme = r"(?:(?:f[au]rthe(?:r|st)|most|more|closest|nearest) )?"
    where = r"(?:(?:on|at|to|in|from|towards?|near) )?(?:(?:the|my|your) )?(?:far |very )?"
    side = rf"(?:{'|'.join(names)})(?:[- ]?most)?(?:[- ]hand)?(?: side| edge| end| corner)?"
    forms = "|".join(filter(None, [where + side, adjectives]))
    return _words(rf"{_THAT_IS}{extreme}(?:{forms}){_IN_VIEW}")


def _size(adjectives: str) -> re.Pattern[str]:
    return _words(rf"{_THAT_IS}(?:the )?(?:{adjectives}){_IN_VIEW}")


ORDERS = {
    Order.LEFT: _side("left"),
    Order.RIGHT: _side("right"),
    Order.TOP: _side("top", adjectives="upper(?:most)?|highest|higher"),
    Order.BOTTOM: _side("bottom", adjectives="lower(?:most)?|lowest"),
    Order.MIDDLE: _side("middle", "center", "centre", adjectives="central"),
    Order.LARGEST: _size("big(?:ger|gest)?|large(?:r|st)?"),
    Order.SMALLEST: _size("small(?:er|est)?|tiniest|littlest"),
    Order.TALLEST: _size("tall(?:er|est)"),
    Order.SHORTEST: _size("short(?:er|est)"),
}
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
ORDINAL = _words(rf"(?:{'|'.join(ORDINALS)})(?! aid)", r"[1-9]\d?(?:st|nd|rd|th)")

_POSTURE = r"(?:(?:stand|stay|sitt?|keep|hold|remain|lie|ly)(?:s|ing)? )?"
MOTIONS = {
    Motion.STILL: _words(
        rf"{_THAT_IS}(?:not|isn't|aren't|doesn't|does not|don't|do not) {_TRAVEL}",
        rf"{_THAT_IS}{_POSTURE}(?:still(?! \w+ing)|motionless|stationary)",
        rf"{_THAT_IS}(?:stay(?:s|ing) (?:put|in place)|static|unmoving|immobile|at rest)",
    ),
    Motion.MOVING: _words(
        rf"{_THAT_IS}(?:still )?(?:moving|moves)(?! an? | the | {_PATH} )(?: around| about)?",
        rf"{_THAT_IS}(?:in motion|on the move)",
    ),
}
GAIT = _words(
    "(?:walk|roll|crawl)(?:s|ing)",
    "(?:driv|rac)(?:es|ing)",
    "runs|running|jogs|jogging|trots|trotting|swims|swimming|flies|flying|crosses|crossing",
    rf"mov(?:es|ing) {_PATH}",
)
CLAUSE = re.compile(
    r"(?<!\ba)(?<!\ban) (?:(?:that|which|who) (?:is|are) )?"
    r"(?:with|wearing|holding|carrying"
    rf"|(?P<setting>in|on|at|by|inside|outside|{_PATH}|\w+ing)) (?=\w)"
)

# Words inside such a phrase are about something else: "the man in a red top", "with big ears".
_PHRASE = r"(?:(?! (?:on|at|to|in|from|that|who|which)\b).)*"
_OWN_PLACE = rf"(?:far |very |upper |lower )?(?:{_SIDE}|{_VIEW}|move)"
ABOUT_ANOTHER = _words(
    rf"(?:with|wearing|holding|carrying|his|her|its|their)\b{_PHRASE}",
    rf"(?:in|on|at|of|by|over|through) (?:an?|the) (?!{_OWN_PLACE}){_PHRASE}",
)

# No crop shows these conditions, and a judge that is asked anyway says yes to the noun alone.
# The first table holds those that contain a word of ORDERS or MOTIONS, so it is searched first.
REFUSED_PHRASES = {
    _words(
        rf"(?:{_SIDE}|front|back)(?:[- ]hand)?(?: side)? of(?! the {_VIEW}\b)",
        rf"(?<=\w )(?:on|in|at) the (?:left|right)(?:most)? "
        rf"(?!side|hand|edge|end|corner|{NOUN_ENDS})\w+",
        r"(?:near|(?:close|near)(?:r|st|er|est)? to|(?:far|f[au]rthe(?:r|st)) from)"
        rf"(?! the (?:{_SIDE}|camera)\b)",
        r"next to|beside|between|behind|above|below|under(?:neath)?|beneath|opposite|\w+ than",
    ): "it relates two objects",
    _words(
        rf"(?:{_TRAVEL}|heading) (?:to(?:wards?)? the )?(?:left|right|up|down)$",
        r"approach(?:es|ing)|towards? (?:me|us|the camera|the robot)|away",
    ): "it is about the direction of motion",
    _words(
        r"(?:fac|look|point|turn)(?:ing|e?s|ed) (?:to )?(?:the )?(?:left|right)",
        r"(?:its|his|her|their) (?:left|right)(?! (?:hand|arm|foot|leg|shoulder))",
    ): "it is about an object's own left or right",
}
REFUSED_WORDS = {
    _words(
        r"nearest|nearer|closest|closer|f[au]rthe(?:r|st)",
        r"in front|foreground|background|(?:in|at) the (?:front|back)",
    ): "it needs depth",
    _words(
        "just|earlier|previously|before|after|ago|already|last|newest",
        "was|were|had|moved|started|stopped|entered|appeared|arrived|came",
    ): "it is about past events",
    _words("(?:fast|slow|quick)(?:er|est)"): "it compares speeds",
    _words("not|isn't|aren't|doesn't|except"): "it is a negation",
    ORDINAL: "it is an order in time, or counts from no stated side",
}
