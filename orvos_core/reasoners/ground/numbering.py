"""A scene's objects as the model is shown and told of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2

from orvos_core.reasoners.ground.pictures import Grid
from orvos_core.tracking.events.log import Event, EventKind
from orvos_core.tracking.listing import things
from orvos_core.tracking.objects import Scene
from orvos_core.types.geometry import Box, Image

MAX_NUMBERED = 20
_EVENTS_TOLD = 4
_DONE_BY = EventKind.TOUCHED, EventKind.PICKED_UP, EventKind.PUT_DOWN
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX, 0.5


@dataclass(frozen=True)
class Numbered:
    """Its number is its place in the list, from 1: an id can have ten digits."""

    id: int
    box: Box
    label: str
    events: Sequence[str] = ()


def numbered(scene: Scene, candidates: Mapping[int, Box]) -> list[Numbered]:
    """The `candidates` and the surest listed objects, from left to right, which favours none."""
    listed = {one.id: one.box for one in things(scene) if one.id not in candidates}
    boxes = sorted([*candidates.items(), *listed.items()][:MAX_NUMBERED], key=lambda one: one[1])
    known = {one.id: one for one in (*scene.gone, *scene.objects)}
    names = {id_: f"an unnumbered {one.label or 'object'}" for id_, one in known.items()}
    names |= {id_: f"object {number}" for number, (id_, _) in enumerate(boxes, 1)}

    def described(id_: int, box: Box) -> Numbered:
        if not (one := known.get(id_)):
            return Numbered(id_, box, "object")
        events = [_told(event, names) for event in one.history.events[-_EVENTS_TOLD:]]
        now = ["is moving"] * one.history.moving + ["is being held"] * one.history.is_held
        return Numbered(id_, box, one.label or "object", (*events, *now))

    return [described(*one) for one in boxes]


def drawn(shown: Image, objects: Sequence[Numbered], frame: Box) -> Image:
    """In black and white, which no query can take for an object's colour."""
    marked = shown.copy()
    scale = shown.shape[1] / frame.x1, shown.shape[0] / frame.y1
    boxes = [[round(edge) for edge in one.box.scaled(*scale)] for one in objects]
    for x0, y0, x1, y1 in boxes:
        cv2.rectangle(marked, (x0, y0), (x1 - 1, y1 - 1), _WHITE)
    for number, (x, y, _, _) in enumerate(boxes, 1):
        (width, height), _ = cv2.getTextSize(str(number), *_FONT, 1)
        x, y = min(x, shown.shape[1] - width - 2), max(y, height + 4)
        cv2.rectangle(marked, (x, y - height - 4), (x + width + 2, y), _BLACK, cv2.FILLED)
        cv2.putText(marked, str(number), (x + 1, y - 2), *_FONT, _WHITE, 1, cv2.LINE_AA)
    return marked


def lines(objects: Sequence[Numbered], grid: Grid) -> list[str]:
    return [
        "; ".join([f"Object {number}: {one.label} at {grid.to_model(one.box)}", *one.events])
        for number, one in enumerate(objects, 1)
    ]


def _told(event: Event, names: Mapping[int, str]) -> str:
    words = [event.kind.value]
    if event.kind in (EventKind.WENT_INTO, EventKind.CAME_OUT_OF):
        words.append(names.get(event.other or 0, "something"))
    elif event.kind in _DONE_BY and event.other and event.other in names:
        words.append(f"by {names[event.other]}")
    return f"{' '.join(words)} at {event.time_s:.1f} seconds"
