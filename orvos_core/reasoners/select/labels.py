"""Which of the detector's classes, if any, a description is about."""

import re
from collections.abc import Iterable

_ALIASES = {
    "person": "people man men woman women boy girl child children kid baby lady guy human",
    "airplane": "plane aeroplane aircraft jet",
    "backpack": "rucksack",
    "bicycle": "bike",
    "cell phone": "phone smartphone cellphone",
    "couch": "sofa",
    "cup": "mug",
    "dining table": "table desk",
    "donut": "doughnut",
    "handbag": "purse",
    "motorcycle": "motorbike",
    "potted plant": "plant",
    "refrigerator": "fridge",
    "sports ball": "ball",
    "tv": "television monitor",
}
SUPPORTS = ("bed", "bench", "chair", "couch", "dining table")
"""Things that others rest on. Their outlines take in part of whatever that is."""
# The head noun ends where a clause, a preposition or a participle begins.
_CLAUSE = re.compile(
    r" (?:that|which|who|whose|is|are|in|on|at|of|with|by|for|from|to"
    r"|over|through|you|an?|the|holding|wearing|carrying)\b|,"
)
_PARTICIPLE = r"\w+(?:ing|ed)\b"


def head_label(description: str, labels: Iterable[str]) -> str | None:
    """The class of the head noun: "cup" for "the orange mug", none for "the car door"."""
    phrase = _CLAUSE.split(description)[0]
    names = {name: label for label in labels for name in _names(label)}
    nouns = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    found = re.search(rf"\b({nouns})(?:e?s)?(?= {_PARTICIPLE}|$)", phrase)
    return names[found[1]] if found else None


def is_only_name(description: str, label: str) -> bool:
    """Whether it says no more than the class does: "a mug", but not "a red mug"."""
    return bool(
        re.fullmatch(
            rf"(?:an? )?(?:{'|'.join(map(re.escape, _names(label)))})(?:e?s)?", description
        )
    )


def _names(label: str) -> list[str]:
    return [label, *_ALIASES.get(label, "").split()]
