"""The value of words that were tagged as a number, a place in an order, or a length."""

import re

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PLACES = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ADDED: dict[str, float] = {
    **{word: value for value, word in enumerate(_ONES.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_PLACES.split(), 1)},
    **{f"{word}th": value for value, word in enumerate(_ONES.split()) if value > 12},
    **dict.fromkeys(("both", "couple", "pair", "penultimate"), 2),
    **{"single": 1, "trio": 3, "forth": 4, "twentieth": 20, "half": 0.5, "quarter": 0.25},
    **{"\u00bc": 0.25, "\u00bd": 0.5, "\u00be": 0.75},
}
_MULTIPLIED = {"quarters": 0.25, "dozen": 12, "hundred": 100, "thousand": 1000}
_UNITS = {
    0.001: r"mm|mils?|millimet(er|re)s?",
    0.01: r"cms?|centimet(er|re)s?",
    0.0254: r'in|inch(es)?|"',
    0.3048: r"ft|foot|feet|'",
    0.9144: r"yds?|yards?",
    1.0: r"m|met(er|re)s?",
}
_PIECE = re.compile(
    r"""\d*\.\d+|\d+,\d\d?(?!\d)|\d+/[1-9]\d*|\d+(?:,\d{3})*|[a-z]+|["'\xbc-\xbe]""", re.ASCII
)


def number(text: str) -> float | None:
    """Of "3rd", "2.5", "twenty eight" or "half a dozen". None if it has no number."""
    whole, _, decimals = text.lower().partition(" point ")
    total: float | None = None
    for piece in _PIECE.findall(whole):
        if piece in _MULTIPLIED:
            total = (total or 1) * _MULTIPLIED[piece]
        elif (value := _value(piece)) is not None:
            total = (total or 0) + value
    digits = [f"{n:.0f}" for n in map(_value, _PIECE.findall(decimals)) if n is not None]
    return float(f"{total or 0:.0f}.{''.join(digits)}") if digits else total


def _value(piece: str) -> float | None:
    if not piece[-1].isdigit():
        return _ADDED.get(piece)
    above, _, below = re.sub(r",(?=\d{3})", "", piece).replace(",", ".").partition("/")
    return float(above) / float(below or 1)


def unit_m(text: str) -> float | None:
    pieces = _PIECE.findall(text.lower())
    named = {m for m, unit in _UNITS.items() for piece in pieces if re.fullmatch(unit, piece)}
    return named.pop() if len(named) == 1 else None


def amount(text: str) -> float | None:
    """The number of units: "a metre" has one, and "a metre and a half" one and a half."""
    text = re.sub(r"^an? (?!half|quarter|couple|dozen|hundred)", "one ", text.lower())
    return number(text)
