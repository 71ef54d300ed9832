"""The objects that the second opinion chose: their ids, where they are now, and the answer."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from orvos_core.reasoners import Answer, Context
from orvos_core.reasoners.ground.steadying import SAME_OBJECT_IOU, Held, bring_forward, margin_below
from orvos_core.tracking.associate import associate
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box, Image, box_array, pairwise_ious
from orvos_core.types.result import Rival
from orvos_core.video.frames import Frame

Choices = dict[int, Held]
"""By id, the best first."""
Located = Mapping[int, Referent]

_NEW_CHOICE_IOU = 0.5
_CHOSEN, _NUMBERED, _UNLISTED = 1.0, 0.85, 0.6
"""How much an overlap counts. So of two ids for one object, the one in use stays."""


def locate(first: Answer, context: Context) -> Located:
    """Every id that has a box on this frame, from the best source that knows it."""
    assert context.scene
    seen = [Referent.of(one, 0, one.id) for one in context.scene.objects]
    followed = (Referent(box, 0, id=id_, is_clear=False) for id_, box in context.followed.items())
    rivals = (Referent(rival.box, 0, id=rival.id) for rival in first.rivals)
    return {one.id: one for one in (*followed, *rivals, *seen, *first.referents) if one.id}


def follow(choices: Choices, located: Located, before: Image, frame: Frame) -> Choices:
    """Moves them on from the frame whose thumbnail is `before`. Those that are lost drop out."""
    kept = {}
    for id_, held in choices.items():
        if id_ in located:
            kept[id_] = replace(held, box=located[id_].box)
        elif (moved := bring_forward([held], before, frame)) and moved[0].in_place:
            kept[id_] = moved[0]
    return kept


def identify(
    found: Sequence[Held],
    earlier: Choices,
    located: Located,
    numbered: Collection[int],
    ids: Iterator[int],
) -> Choices:
    """Each box takes the id of the object that it is on, or a new one from `ids`."""
    boxes = {id_: one.box for id_, one in located.items()}
    boxes |= {id_: one.box for id_, one in earlier.items()}
    known = list(boxes)
    weights = [
        _CHOSEN if i in earlier else _NUMBERED if i in numbered else _UNLISTED for i in known
    ]
    overlaps = pairwise_ious(box_array([one.box for one in found]), box_array([*boxes.values()]))
    least = np.array([SAME_OBJECT_IOU if id_ in earlier else _NEW_CHOICE_IOU for id_ in known])
    same = associate(np.where(overlaps >= least, overlaps * np.array(weights), 0))
    named = [(known[same[i]] if i in same else next(ids), one) for i, one in enumerate(found)]
    return dict(sorted(named, key=lambda pair: -pair[1].score))


def led_by(choices: Choices, leader: int | None) -> Choices:
    """The `leader` stays first unless another is clearly better."""
    best = max((one.score for one in choices.values()), default=0)
    if leader in choices and choices[leader].score >= margin_below(best):
        return {leader: choices[leader]} | choices
    return choices


def as_answer(choices: Choices, located: Located, is_singular: bool) -> Answer:
    """For a singular query the first is the referent, and the rest are its rivals."""
    referents = tuple(
        replace(located.get(id_) or Referent(held.box, 0, id=id_), score=held.score)
        for id_, held in choices.items()
    )
    if not is_singular:
        return Answer(referents)
    rivals = tuple(
        Rival(id_, one.score, Box(*map(round, one.box)), one.score >= margin_below(best.score))
        for best in referents[:1]
        for id_, one in list(choices.items())[1:]
    )
    return Answer(referents[:1], rivals=rivals)
