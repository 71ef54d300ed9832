"""One query's presence over time, as a small SVG."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from orvos_core.tools.evaluation.course import (
    FALSE,
    FAULT_WITH_TARGET,
    FAULT_WITHOUT,
    MISSED,
    RIGHT,
    UNLABELLED,
    WRONG,
)

_MAX_COLUMNS = 120
_TARGET, _NO_LABEL, _NOTHING, _FAULT = "#3caaff", "#999", "#eee", "#7b3fb5"
_TRUTH = dict.fromkeys((RIGHT, WRONG, MISSED, FAULT_WITH_TARGET), _TARGET) | {UNLABELLED: _NO_LABEL}
_PREDICTION = {RIGHT: "#00875a", WRONG: "#f0b000", FALSE: "#d0302f", UNLABELLED: _NO_LABEL}
_PREDICTION |= dict.fromkeys((FAULT_WITH_TARGET, FAULT_WITHOUT), _FAULT)
_KEY = {
    "target in view": _TARGET,
    "right mask": _PREDICTION[RIGHT],
    "wrong mask": _PREDICTION[WRONG],
    "mask with no target": _PREDICTION[FALSE],
    "empty": _NOTHING,
    "refused or failed": _FAULT,
    "no label": _NO_LABEL,
}
LEGEND = (
    "The truth is above and the prediction below: "
    + ", ".join(f'<span style="color:{fill}">■</span>&nbsp;{name}' for name, fill in _KEY.items())
    + ". A tick above is a referent change, and a tick below is a flip."
)


def timeline_svg(query: dict[str, Any]) -> str:
    """In a long clip, a column stands for several frames and shows their commonest outcome."""
    frames, events = query["timeline"], query["events"]
    width = min(len(frames), _MAX_COLUMNS)
    counts: list[Counter[str]] = [Counter() for _ in range(width)]
    for index, outcome in enumerate(frames):
        counts[index * width // len(frames)][outcome] += 1
    columns = [count.most_common(1)[0][0] for count in counts]

    def ticks(indices: Iterable[int], y: int) -> str:
        places = sorted({index * width // len(frames) for index in indices})
        path = "".join(f"M{x} {y}v13" for x in places)
        return f'<path stroke="#000" d="{path}"/>' if path else ""

    return "".join(
        [
            f'<svg viewBox="0 0 {width} 28" preserveAspectRatio="none">',
            f"<title>{len(frames)} frames</title>",
            *_band([_TRUTH.get(outcome, _NOTHING) for outcome in columns], 4),
            *_band([_PREDICTION.get(outcome, _NOTHING) for outcome in columns], 15),
            ticks((change["frame"] for change in events["changes"]), 0),
            ticks(events["flips"], 15),
            "</svg>",
        ]
    )


def _band(fills: list[str], y: int) -> Iterator[str]:
    paths, x = dict.fromkeys(fills, ""), 0
    for fill, run in groupby(fills):
        length = len(list(run))
        paths[fill] += f"M{x} {y}h{length}v9H{x}z"
        x += length
    return (f'<path fill="{fill}" d="{path}"/>' for fill, path in paths.items())
