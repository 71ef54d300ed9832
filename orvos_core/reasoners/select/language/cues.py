"""Finds the words of position, size, motion and time in a phrase, and takes them out."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from orvos_core.reasoners.select.language.query import Motion, Order, UnsupportedError


class Cue(Enum):
    """Words that mean something only together, as "not", "moved" and "yet" do."""

    MOVE = auto()
    STILL = auto()
    START = auto()
    STOP = auto()
    ENTER = auto()
    FIRST = auto()
    LAST = auto()
    JUST = auto()
    NOT = auto()
    ANYMORE = auto()
    EVER = auto()
    WAS = auto()
    HAS = auto()
    FAST = auto()
    SLOW = auto()
    ORDINAL = auto()


Meaning = Cue | Order | Motion


def words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'-])(?:{'|'.join(patterns)})(?![\w'-])")


VIEW = r"(?:(?:field of )?view|image|frame|picture|screen|scene|shot|sight|video|clip)"
VIEWER = r"(?:(?:the |this |our |your )?(?:camera|robot|viewer)(?! arm)|me|us|you|here)"
SIDE = r"(?:left|right|top|bottom|middle|cent(?:er|re))"
_GAIT = (
    r"(?:walk|roll|crawl|wander|stroll)(?:s|ed|ing)?|(?:driv|rac|slid)(?:e|es|ing)|runs?|running"
    r"|ran|drove|jog(?:s|ged|ging)|trot(?:s|ted|ting)|swims|swimming|flies|flying|cross(?:es|ing)"
)
_TRAVEL = (
    rf"(?:{_GAIT}|mov(?:e|es|ed|ing)|go(?:es|ing)?|went|head(?:s|ed|ing)|travell?(?:s|ed|ing)"
    r"|com(?:e|es|ing)|came|get(?:s|ting)|draw(?:s|ing)|back(?:s|ing)|rid(?:es|ing))"
)
_PATH = r"(?:through|across|along|over|past|into|down|up|around|on|in)"
_EDGE = (
    r"(?:[- ]?most)?(?:[- ]hand(?= (?!of|that|on|in)\w))?(?: side| edge| end| corner| part| half)?"
)
_POSTURE = r"(?:(?:stand|stay|sitt?|keep|hold|remain|lie|ly)(?:s|ed|ing)?|stood|sat|kept|lay)"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def _heading(side: str, opposite: str) -> re.Pattern[str]:
    return words(
        rf"{_TRAVEL} (?:over |off |across )?(?:from (?:the )?{opposite} )?"
        rf"(?:(?:to|towards?) (?:the |my |your |our )?)?"
        rf"{side}(?:wards?)?{_EDGE}(?! now| an? | the )",
        rf"{side}wards?(?:[- ]moving)?",
        rf"{side}-moving",
    )


def _side(names: str, *adjectives: str) -> re.Pattern[str]:
    extreme = r"(?:(?:f[au]rthe(?:r|st)|most|more|closest|nearest|all the way|way)(?: over)? )?"
    where = r"(?:(?:right )?(?:on|at|to|in|from|towards?|near) )?(?:(?:the|my|your|our) )?"
    return words(rf"{extreme}{where}(?:far[- ]|very |extreme )?(?:{names}){_EDGE}", *adjectives)


def _corner(level: str, side: str) -> re.Pattern[str]:
    return _side(rf"(?:{level})[- ]{side}")


# Earlier patterns take their words first.
_PATTERNS: dict[Meaning, re.Pattern[str]] = {
    Motion.LEFTWARD: _heading("left", "right"),
    Motion.RIGHTWARD: _heading("right", "left"),
    Motion.UPWARD: words(rf"{_TRAVEL} up(?:wards?|$)", "rising", "ascending$"),
    Motion.DOWNWARD: words(rf"{_TRAVEL} down(?:wards?|$)", "falling(?: down)?$", "descending$"),
    Motion.APPROACHING: words(
        rf"{_TRAVEL} (?:straight |right |directly )?(?:closer|nearer|near|this way|(?:my|our) way)"
        rf"(?: to {VIEWER}|$)",
        rf"{_TRAVEL} (?:straight |right |directly )?(?:towards?|at|to|up to) {VIEWER}",
        rf"(?:approach(?:es|ing)|nearing|closing in(?: on)?)(?: {VIEWER}|(?! an? | the ))",
        "oncoming|incoming",
    ),
    Motion.RECEDING: words(
        rf"{_TRAVEL} (?:f[au]rther(?: away| off)?|away|off)(?: from {VIEWER}|$)",
        rf"(?:receding|retreating|departing)(?: from {VIEWER})?",
    ),
    Cue.ENTER: words(
        rf"(?:enter|appear|arriv|join)(?:e|e?s|ed|ing)?(?! to be)"
        rf"(?: (?:in |on )?the (?:room|{VIEW}))?",
        rf"(?:{_TRAVEL}|got|stepp?(?:ed)?) (?:in(?:to)? (?:the )?(?:room|{VIEW})|here)",
        r"(?:came|comes?|coming|walked|walk|got|stepped|ran|drove) in(?! an? | the )",
        r"(?:show|turn|pop)(?:s|n|p?ed|p?ing)? up",
        r"new(?:est|ly)(?= \w)|new(?= (?:person|arrival|one))",
    ),
    Cue.STOP: words(
        r"(?:c[oa]mes?|coming|rolled|slowed|pulled|brought) to (?:an? )?(?:complete |full )?"
        r"(?:stop|halt|rest|standstill)",
        r"(?:stopped|stops|finished|quit|ceased|done)(?= \w+ing)|stops$|froze",
        r"(?<!^the )(?<!^a )(?<! is )(?:stopped|halted|paused)",
    ),
    Cue.FIRST: words(
        r"(?:at|in|from) (?:the )?(?:very )?(?:first|start|beginning|outset)(?: half)?",
        r"(?:to (?:begin|start) with|first(?! aid)|earliest|soonest|initially|originally)",
        r"(?:earlier(?: on)?|previously|before(?=$| but))",
    ),
    Cue.START: words(
        r"start(?:s|ed|ing)?|beg[aiu]n(?:s|ning)?|(?:set|took) off|got(?= going| mov)"
    ),
    Cue.LAST: words(r"last|latest|most recent(?:ly)?|later(?: on)?|afterwards?|final"),
    Cue.JUST: words(r"just(?: now)?|recently|an? (?:moment|second) ago|(?:moments|seconds) ago"),
    Cue.ANYMORE: words(r"no longer|any ?more|any longer|used to(?= move| be)"),
    Cue.EVER: words(
        r"(?:for )?(?:the|this) (?:whole|entire) time|all (?:along|the time)|at all|at any point"
        r"|at some point|always|ever|yet|so far|(?:even )?once|throughout|already"
    ),
    Cue.STILL: words(
        rf"(?:{_POSTURE} )?(?:(?:completely|perfectly|totally) )?"
        r"(?:still(?! \w+ing| ha[sv]| is| in motion)|motionless|stationary|static|unmoving|immobile"
        r"|at rest|at a standstill|idle|stock-still|stopped|halted|paused|frozen"
        r"|(?<= is )resting$)",
        rf"{_POSTURE} (?:put|in (?:one |the same |its )?(?:place|spot)|where it (?:is|was))",
    ),
    Cue.FAST: words(
        r"(?:fast|quick|speedi)(?:er|est)(?:-moving)?|most quickly|(?:at )?(?:high|great)est speed"
    ),
    Cue.SLOW: words(r"slow(?:er|est)(?:-moving)?|most slowly|(?:at )?lowest speed"),
    Cue.MOVE: words(
        rf"(?:still )?mov(?:e|es|ed|ing)(?! an? | the (?!fast|slow|quick|§)| {_PATH} (?:an?|the) )"
        r"(?: around| about)?",
        r"(?:(?<=that )|(?<=who )|(?<=which )|(?<= is )|(?<= are ))"
        r"walk(?:s|ing)(?: around| about)?$",
        r"in motion|on the move|budged?|made (?:an?|the|any) (?:§ )?move(?:ment)?",
        r"changed? (?:its )?(?:place|position)|(?<=§ )going|mover",
    ),
    Cue.ORDINAL: words(
        *_ORDINALS[1:],
        r"[1-9]\d?(?:st|nd|rd|th)",
        rf"(?:number |no\. ?|#)(?:[1-9]|{'|'.join(_NUMBERS)})(?=.* from the )",
    ),
    Order.TOP_LEFT: _corner("top|upper", "left"),
    Order.TOP_RIGHT: _corner("top|upper", "right"),
    Order.BOTTOM_LEFT: _corner("bottom|lower", "left"),
    Order.BOTTOM_RIGHT: _corner("bottom|lower", "right"),
    Order.LEFT: _side("left"),
    Order.RIGHT: _side("right(?! now| (?:in|at|on) the)"),
    Order.TOP: _side("top", "upper(?:most)?|(?:highest|higher|f[au]rthest(?= up))(?: up)?|up top"),
    Order.BOTTOM: _side("bottom", "(?:lower(?:most)?|lowest|f[au]rthest(?= down))(?: down)?"),
    Order.MIDDLE: _side("middle|center|centre", "(?:most )?central"),
    Order.NEAREST: words(
        rf"(?:near|clos)e(?:r|st)(?:(?: to)? {VIEWER}|(?! (?:to|an?|the) ))", "frontmost"
    ),
    Order.FARTHEST: words(
        rf"(?:f[au]rthe(?:r|st)|most distant)(?: away| back| off)?"
        rf"(?: from {VIEWER}|(?! (?:away|back|off|from|an?|the)\b))",
        "rearmost",
    ),
    Order.LARGEST: words("big(?:ger|gest)?|large(?:r|st)?|hugest"),
    Order.SMALLEST: words("small(?:er|est)?|tiniest|littlest"),
    Order.TALLEST: words("tall(?:er|est)"),
    Order.SHORTEST: words("short(?:er|est)"),
    Cue.NOT: words("not|never|without(?= §)"),
}
# These count only beside a cue of time: "the dog that walked first", but not "a dog walking".
_WITH_TIME: dict[Meaning, re.Pattern[str]] = {
    Cue.MOVE: words(rf"(?:{_TRAVEL})(?: around| about| off| anywhere)?(?! an? | the (?!§))"),
    Cue.STOP: words("(?<=to )(?:stop|halt|finish)(?! sign)"),
    Cue.STILL: words(r"standing|stood|resting|waiting|waited|parked|stayed|remained"),
}
_TENSES: dict[Meaning, re.Pattern[str]] = {
    Cue.WAS: words("was|were"),
    Cue.HAS: words("(?:has|have|had|did)(?= §| been| be)|been"),
}
_OF_TIME = set(Cue) - {Cue.MOVE, Cue.STILL, Cue.ORDINAL}
_LEANINGS = {
    Motion.MOVING: words(rf"(?=\w+ing\b)(?:{_GAIT})", rf"moving {_PATH}"),
    Motion.STILL: words("standing|stands|resting|rests|waiting|waits|parked"),
}

# Words inside such a phrase are about something else: "the man in a red top", "with big ears".
_UP_TO_A_CLAUSE = r"(?:(?! (?:on|at|to|in|from|that|who|which|is|§)(?!\w)| (?:mov|go|com)ing).)*"
_OWN = (
    rf"(?:far[- ]|very |upper[- ]|lower[- ])?(?:{SIDE}|{VIEW}|move|same|start|beginning|first|§"
    r"|outset|front|back\b|(?:back|fore)ground|standstill|camera|robot)"
)
_ABOUT_ANOTHER = words(
    rf"(?:with|wearing|holding|carrying|his|her|its|their)\b{_UP_TO_A_CLAUSE}",
    rf"(?:in|on|at|of|by|over|through) (?:an?|the) (?!{_OWN}){_UP_TO_A_CLAUSE}",
    rf"(?<=something )(?:to|for) {_UP_TO_A_CLAUSE}",
    rf"(?<=\wing )an? {_UP_TO_A_CLAUSE}",
)
_FILLER = (
    r"(?:that|which|who|is|are|does|do|be|to|the|and|but|then|now|currently|right now|of|in size"
    rf"|at the moment|over|up|very|counting|starting|positioned|located|placed|situated|one|ones"
    rf"|sits?|sitting|lies|lying|found|there|most|all|in|on|from|{VIEW}|row|line|stack|pile|group)"
)
_LEADING_FILLER = (
    r"(?:(?:that|which|who|is|are|does|do|be|to|and|but|then|now|currently|over|very|counting"
    r"|positioned|located|placed|situated|sits|is sitting|comes|down|up|right"
    r"|(?<=\w )the(?: one)?) )*"
)

# No crop shows these conditions, and a judge that is asked anyway says yes to the noun alone.
_REFUSED = {
    words(
        r"nearest|nearer|closest|closer|f[au]rthe(?:r|st)|far(?: away)?|distant|nearby",
        rf"(?:near|close to) {VIEWER}",
        r"in front|behind|foreground|background|(?:in|at) the (?:front|back)",
    ): "of depth, only the nearest and the farthest can be told",
    words(
        "before|after|ago|since|until|again|yesterday|today|last time|will|about to|going to",
        r"(?:was|were|had|has been|have been)(?! \w+ (?:for|by))|left the|leav(?:es|ing)|exit\w+",
        r"(?:that|which|who) (?:\w{2,}[^e]ed|fell|took|came|went|got|made|broke|threw|put)",
    ): "it is about an event that is not tracked",
    words(
        r"towards?|away|approach\w+|follow(?:s|ing)|chas(?:es|ing)", rf"{_TRAVEL} \w+ {VIEWER}"
    ): ("it is about motion to or from another object"),
    words(r"than|longest|widest|thinnest|heaviest|lightest|darkest|brightest|most|least"): (
        "only position, size and speed can be compared"
    ),
    words("except|other|another|neither|nor"): "it excludes something",
    words("between|above|below|under(?:neath)?|beneath|beside|next to|opposite|across from"): (
        "it does not say from what"
    ),
}
_OWN_SIDE = words(
    r"(?:fac|look|point|turn|lean)(?:ing|e?s|ed) (?:to )?(?:the )?(?:left|right)",
    r"(?:its|his|her|their) (?:left|right)(?! (?:hand|arm|foot|leg|shoulder))",
)


@dataclass(frozen=True)
class Reading:
    found: dict[Meaning, str]
    """Each meaning, with the words that gave it."""
    rest: str
    leaning: Motion | None

    @property
    def rank(self) -> int:
        word = re.split("[ .#]", self.found.get(Cue.ORDINAL, "first"))[-1]
        if digits := re.match(r"\d+", word):
            return int(digits[0]) - 1
        return (_ORDINALS + _NUMBERS).index(word) % len(_ORDINALS)


def read(text: str) -> Reading:
    if found_side := _own(text, _OWN_SIDE, ignoring="his|her|its|their"):
        raise UnsupportedError(found_side[0][0], "it is about an object's own left or right")
    found: dict[Meaning, str] = {}
    text = _take(text.replace("§", " "), _PATTERNS, found)
    if found.keys() & _OF_TIME or re.search(rf"\b(?:was|were) {_TRAVEL}$", text):
        text = _take(text, _WITH_TIME, found)
    if found:
        text = _take(text, _TENSES, found)
    text = re.sub(rf"(?<!\S){_LEADING_FILLER}§(?:(?:,? {_FILLER}| §)+$)?", "§", text)
    text = re.sub(rf"§(?:,? {_FILLER})*,? (?=§)", "", text)
    rest = " ".join(text.replace("§", " ").split())
    for pattern, why in _REFUSED.items():
        for match in _own(rest, pattern):
            raise UnsupportedError(match[0], why)
    leaning = next((motion for motion, verbs in _LEANINGS.items() if _own(rest, verbs)), None)
    return Reading(found, rest, leaning)


def _take(text: str, patterns: dict[Meaning, re.Pattern[str]], found: dict[Meaning, str]) -> str:
    """Put a mark in place of each cue, and note it in `found`."""
    for meaning, pattern in patterns.items():
        for match in reversed(_own(text, pattern)):
            found[meaning] = match[0]
            text = f"{text[: match.start()]}§{text[match.end() :]}"
    return text


def _own(text: str, pattern: re.Pattern[str], ignoring: str = "$^") -> list[re.Match[str]]:
    """The matches that are about the referent itself."""
    others = [m for m in _ABOUT_ANOTHER.finditer(text) if not re.match(ignoring, m[0])]
    return [
        match
        for match in pattern.finditer(text)
        if not any(m.start() < match.end() <= m.end() and m.start() < match.start() for m in others)
    ]
