"""Questions of where something was last seen."""

import re

_WHO = r"(?:you|we|i|(?:the )?(?:robot|camera))"
_SEE = r"(?:seen?|spot(?:ted)?)"
_SAW = rf"{_WHO} (?:last (?:saw|spotted)|saw last)"
_FORMS = [
    re.compile(rf"(?:(?:please )?(?:show|tell) me )?{form}[ ?.!]*", re.IGNORECASE)
    for form in (
        rf"(?:where|when) (?:did|have) {_WHO} (?:last )?{_SEE} (.+?)(?: last(?: time)?)?",
        r"(?:where|when) (?:was|were) (.+?) (?:last seen|seen last)",
        r"(?:where|when) (.+?) (?:was|were) (?:last seen|seen last)",
        rf"(?:where|when) {_SAW} (.+?)",
        rf"(?:the )?last (?:place|time) (?:where |that )?{_WHO} saw (.+?)",
        r"(?:the )?last (?:known|seen) (?:place|position|location) of (.+?)",
        rf"(.+?) (?:that )?{_SAW}",
    )
]


def recalled(text: str) -> str | None:
    """The words for the object, if the text asks that."""
    words = " ".join(text.split())
    return next((found[1] for form in _FORMS if (found := form.fullmatch(words))), None)
