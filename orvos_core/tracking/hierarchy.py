"""Detectors box an object, its parts, and the stack that it is in. This says which box is which."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from orvos_core.perception.vocabulary import AGENTS, BACKDROP, HOLDERS, NOUNS, OF_A_PERSON
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.perceptron import Features, read_perceptrons
from orvos_core.tracking.track import Track
from orvos_core.types.geometry import Floats, areas, box_array, shared_areas

_KINDS = {"holder": HOLDERS - AGENTS, "backdrop": BACKDROP, "agent": AGENTS, "worn": OF_A_PERSON}
_NOUNS_OF_KINDS = np.array([[n in kind for kind in _KINDS.values()] for n in NOUNS], np.float32)


class Nested(NamedTuple):
    inner: Track
    outer: Track


NestingOdds = Callable[[Sequence[Nested], Features], tuple[Floats, Floats]]


def nesting_odds(_: Sequence[Nested], features: Features) -> tuple[Floats, Floats]:
    """The log odds that the inner box is a part of the outer, and that it is an item of it."""
    fitted = read_perceptrons()
    return fitted["part"].log_odds(features), fitted["item"].log_odds(features)


def assign_parents(tracks: Sequence[Track], odds_of: NestingOdds) -> None:
    """A part's parent is its whole, and an item's is its stack."""
    boxes = box_array([track.box for track in tracks])
    sizes = areas(boxes).clip(1)
    shares = shared_areas(boxes, boxes) / sizes[:, None]
    is_thing = np.array([t.score >= TRACKING.thing_score or t.is_agent for t in tracks], bool)
    is_nested = (shares >= TRACKING.nested_share) & (sizes[:, None] < sizes)
    inner, outer = np.nonzero(is_nested & is_thing & is_thing[:, None])
    pairs = [
        Nested(tracks[i], tracks[j]) for i, j in zip(inner.tolist(), outer.tolist(), strict=True)
    ]
    for track in tracks:
        track.parent_id, track.is_part, track.is_stack = None, False, False
    if pairs:
        _choose(pairs, *odds_of(pairs, _features(tracks, inner, outer, shares, sizes, is_nested)))
    for number, track in enumerate(tracks):
        track.appearance.note_alone(number not in inner)


def _choose(pairs: Sequence[Nested], as_part: Floats, as_item: Floats) -> None:
    """A box only gives way to a surer one, so none is its own ancestor."""
    items: dict[Track, list[Track]] = defaultdict(list)
    is_surer = np.array([outer.score > inner.score for inner, outer in pairs])
    odds = np.where(is_surer, as_part, as_item)
    for at in np.argsort(-odds)[: np.count_nonzero(odds > 0)]:
        inner, outer = pairs[at]
        if not is_surer[at]:
            items[outer].append(inner)
        elif not inner.is_part:
            inner.parent_id, inner.is_part = outer.id, True
    for outer, some in items.items():
        if not (whole := [one for one in some if not one.is_part]) or outer.is_part:
            continue
        if all(one.box.nests(whole[0].box) for one in whole):  # A loose box around one thing.
            outer.parent_id, outer.is_part = whole[0].id, True
            continue
        outer.is_stack = True
        for one in whole:
            one.parent_id = one.parent_id or outer.id


def _features(
    tracks: Sequence[Track], inner: Any, outer: Any, shares: Any, sizes: Any, is_nested: Any
) -> Features:
    looks = [track.appearance for track in tracks]
    classes = np.array([look.class_scores for look in looks])
    scores = np.array([look.score for look in looks])
    own = {
        "score": scores,
        "class": classes.max(axis=1),
        "arm": [look.arm_share for look in looks],
        "alone": [look.alone_share for look in looks],
        "size": np.log(sizes / tracks[0].view.area),
        "cut off": [not track.is_inside for track in tracks],
        "missed": [track.proposed_s < track.detected_s or track.misses > 0 for track in tracks],
        "filled": ((scores * sizes) @ is_nested / sizes).clip(0, 2),
        **dict(zip(_KINDS, (classes @ _NOUNS_OF_KINDS).T, strict=True)),
    }
    vectors = {
        "+colours": np.array([look.colours for look in looks]),
        "+descriptor": np.array([look.descriptor for look in looks]),
        "+classes": np.sqrt(classes),
    }
    return {
        "+inside": shares[inner, outer],
        "share of it": np.sqrt(sizes[inner] / sizes[outer]),
        **{name: (each[inner] * each[outer]).sum(axis=1) for name, each in vectors.items()},
        **{f"inner {name}": np.asarray(each)[inner] for name, each in own.items()},
        **{f"outer {name}": np.asarray(each)[outer] for name, each in own.items()},
    }
