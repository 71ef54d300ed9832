"""Shows why `select` answered as it did: every candidate, with its score for each condition."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from orvos_core.query.selection import Candidate, Selection
from orvos_core.types.geometry import Image, Mask
from orvos_core.video.pictures import Colour, tinted

_COLOURS: dict[str, Colour] = {
    "selected": (0, 230, 120),
    "tied": (255, 200, 0),
    "rival": (255, 200, 0),
    "fits": (255, 255, 255),
    "other object": (60, 170, 255),
    "ruled out": (255, 110, 90),
}
_WIDTH_PX = 1100
_LINE_PX = 22
_LINE_CHARS = 125
_FONT = cv2.FONT_HERSHEY_SIMPLEX, 0.5


class Row(NamedTuple):
    role: str
    candidate: Candidate

    def __str__(self) -> str:
        conditions = ", ".join(
            f"{v.condition} {v.chance:.2f}{'' if v.passes else ' (no)'}"
            for v in self.candidate.verdicts
        )
        one = self.candidate
        return f"#{one.object.id} {self.role}: {conditions}; ranker {one.preference:+.1f}"


def rows(selection: Selection) -> list[Row]:
    """The target's candidates, the best first, and then the other objects that the query names."""
    roles = {rival: "tied" if tied else "rival" for rival, tied in selection.rivals}
    roles |= dict.fromkeys(selection.chosen, "selected")
    return [
        *(Row(roles.get(c, "fits" if c.passes else "ruled out"), c) for c in selection.candidates),
        *(Row("other object" if c.passes else "ruled out", c) for c in selection.anchors),
    ]


def lines(selection: Selection) -> Iterator[tuple[str, Colour]]:
    plain, state = _COLOURS["fits"], "PRESENT" if selection.chosen else "ABSENT"
    yield f"Reading: {selection.reading}", plain
    yield f"{state}: {selection.reason}" if selection.reason else state, plain
    yield from ((str(row), _COLOURS[row.role]) for row in rows(selection))


def draw(rgb: Image, selection: Selection, mask: Mask) -> Image:
    """The picture with numbered boxes, above the same lines as `lines`."""
    scale = _WIDTH_PX / max(rgb.shape[:2])
    shown = cv2.resize(tinted(rgb, mask, _COLOURS["selected"]), None, fx=scale, fy=scale)
    written = [
        (text[start : start + _LINE_CHARS], colour)
        for text, colour in lines(selection)
        for start in range(0, len(text), _LINE_CHARS)
    ]
    top = len(shown)
    canvas = np.zeros((top + _LINE_PX * (len(written) + 1), _WIDTH_PX, 3), np.uint8)
    canvas[:top, : shown.shape[1]] = shown
    for role, candidate in reversed(rows(selection)):
        x0, y0, x1, y1 = map(round, candidate.object.box.scaled(scale, scale))
        cv2.rectangle(canvas, (x0, y0), (x1, y1), _COLOURS[role], 1 + (role != "ruled out"))
        label = f"#{candidate.object.id}"
        (width, height), _ = cv2.getTextSize(label, *_FONT, 1)
        cv2.rectangle(canvas, (x0, y0), (x0 + width + 4, y0 + height + 6), (0, 0, 0), cv2.FILLED)
        cv2.putText(
            canvas, label, (x0 + 2, y0 + height + 2), *_FONT, _COLOURS[role], 1, cv2.LINE_AA
        )
    for number, (text, colour) in enumerate(written, 1):
        cv2.putText(canvas, text, (6, top + number * _LINE_PX), *_FONT, colour, 1, cv2.LINE_AA)
    return canvas
