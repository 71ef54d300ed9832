"""Keeps a selected object in one stream's view while SAM 2 sees it and the detectors do not."""

from collections.abc import Mapping
from dataclasses import replace

from orvos_core.query.selection import Selection
from orvos_core.tracking.events.log import MAX_EVENTS, Event
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.types.geometry import Box

_AGREES_IOU = 0.3
_TWIN_IOU = 0.5
_YOUNG_S = 1.0
_LEAVING_SHARE = 0.6


def with_followed(scene: Scene, followed: Mapping[int, Box], before: Scene | None) -> Scene:
    """`followed` has the boxes of the stream's masks, and `before` is its last view."""
    objects, gone = ({one.id: one for one in some} for some in (scene.objects, scene.gone))
    earlier = {one.id: one for one in before.objects} if before else {}
    for id_, box in followed.items():
        last, own = earlier.get(id_), objects.get(id_)
        if not last or last.mask is not None:
            continue
        if own and (own.box.iou(box) >= _AGREES_IOU or not own.misses):
            continue
        if not own and last.share_in_view < _LEAVING_SHARE:
            continue
        others = (one for one in objects.values() if one.id not in followed)
        twin = max(others, key=lambda one: one.box.iou(box), default=None)
        twin = twin if twin and twin.box.iou(box) >= _TWIN_IOU else None
        if twin and twin.id in earlier and not earlier[twin.id].box.intersect(last.box).area:
            continue  # The mask has jumped to another object.
        gone.pop(id_, None)
        objects[id_] = _continued(last, objects.pop(twin.id) if twin else None, box)
    return replace(scene, objects=tuple(objects.values()), gone=tuple(gone.values()))


def lasting_ids(
    selection: Selection, followed: Mapping[int, Box], before: Mapping[int, int], time_s: float
) -> dict[int, int]:
    """The id to show for each chosen object. `before` is the last result of this.

    Detectors give one object boxes of several sizes, and each has an id. When one takes over from
    another under the same mask, the first one's id stays.
    """
    chosen = {one.object.id: one.object for one in selection.chosen}
    weighed = {one.object.id: one.object for one in selection.candidates}
    free = {id_: box for id_, box in followed.items() if id_ not in chosen}
    ids = {id_: before.get(id_, id_) for id_ in chosen}
    for one in (one for one in chosen.values() if one.id not in before):
        same = max(free, key=lambda id_: free[id_].iou(one.box), default=None)
        if same and _takes_over(one, weighed.get(same), free[same], time_s):
            ids[one.id] = before.get(same, same)
            del free[same]
    # An object that is itself chosen takes its id back.
    return {own: own if shown in chosen else shown for own, shown in ids.items()}


def _takes_over(one: TrackedObject, old: TrackedObject | None, mask: Box, time_s: float) -> bool:
    """`old` is the mask's object, if that is still a candidate in its own right."""
    overlap = mask.iou(one.box)
    if old is None or overlap < _AGREES_IOU:
        return overlap >= _AGREES_IOU
    is_young = time_s - one.history.seen_s < _YOUNG_S
    return one.nests(old) and (is_young or overlap > min(mask.iou(old.box), _TWIN_IOU))


def _continued(last: TrackedObject, twin: TrackedObject | None, box: Box) -> TrackedObject:
    """`twin` is the same object under a later id."""
    if twin is None:
        return replace(last, box=box, extent=box, misses=last.misses + 1)
    now, past = twin.history, last.history
    events = sorted({*past.events, *(e for e in now.events if e.time_s > now.seen_s)}, key=_when)
    history = replace(
        now,
        seen_s=past.seen_s,
        events=tuple(events[-MAX_EVENTS:]),
        first_box=past.first_box,
        began_still=past.began_still,
    )
    return replace(twin, id=last.id, history=history, looks=last.looks or twin.looks)


def _when(event: Event) -> tuple[float, str]:
    return event.time_s, event.kind.value
