"""The paper's model as a reasoner."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from orvos_core.config.queries import is_json
from orvos_core.paper.checkpoint import Card
from orvos_core.paper.limits import Limits, cells_of
from orvos_core.paper.network import Encoded, Network, NetworkState
from orvos_core.reasoners import Answer
from orvos_core.reasoners.taught import TaughtQueries
from orvos_core.tracking.referent import Referent
from orvos_core.types.errors import UnsupportedQueryError
from orvos_core.types.geometry import Box, Mask
from orvos_core.video.frames import Frame

_STEP_SLACK = 0.75
_MIN_SCORE = 0.5
_GAP_OF_DIAGONAL = 0.02
_SPECK_SHARE = 0.02
_MAX_INSTANCES = 16


@dataclass
class LearnedState:
    query: str
    wording: str = ""
    """As it is put to the network. It is worked out with the first answer."""
    history: NetworkState | None = None
    remembered_s: float = -math.inf


class LearnedReasoner:
    def __init__(self, network: Network, card: Card, limits: Limits = Limits()) -> None:  # noqa: B008
        self._network, self._limits = network, limits
        self._taught = TaughtQueries(card.queries, card.nouns)
        self._min_step_s = _STEP_SLACK * card.step_range_s[0]

    def start(self, query: str, ids: object = None) -> LearnedState:
        return LearnedState(query)

    @torch.inference_mode()
    def decide(
        self,
        frame: Frame,
        state: LearnedState,
        interrupt: Callable[[], object],
        context: object = None,
    ) -> Answer:
        try:
            wording = state.wording = state.wording or self._taught.wording(state.query)
        except UnsupportedQueryError as error:
            return Answer(
                unsupported=str(error), reading="" if is_json(state.query) else state.query
            )
        network, picture = self._network, frame.picture
        encoded = picture.shared(
            self, lambda: network.encode(picture.rgb, network.sam.features(picture))
        )
        interrupt()
        if not frame.is_blocked and (reason := self._strangeness(encoded)):
            return Answer(unsupported=reason, reading=wording)
        state.history = state.history or network.begin([wording])
        # Frames that come faster than any in training are answered, but stay out of the history.
        remember = frame.time_s - state.remembered_s >= self._min_step_s
        prediction = network.step(encoded, state.history, remember)
        if remember:
            state.remembered_s = frame.time_s
        presence, score = (
            float(prediction.presence_logits[0].sigmoid()),
            self._limits.score(prediction),
        )
        if math.isnan(presence):
            state.history = None  # It would spoil every later step.
            raise FloatingPointError("the network's output is not a number")
        pieces = separate(prediction.mask(0, frame.shape))
        if not pieces:
            reason = f"the network found nothing that fits (presence {presence:.2f})"
        elif score < _MIN_SCORE:
            reason = f"the network's mask is more likely wrong than right (score {score:.2f})"
        else:
            referents = tuple(Referent(Box.around(piece), score, piece) for piece in pieces)
            return Answer(referents, reading=wording)
        return Answer(reading=wording, reason=reason)

    def _strangeness(self, frame: Encoded) -> str:
        if not (site := self._limits.site):
            return ""
        likeness, least = site.likeness(cells_of(frame)), float(site.least_likeness)
        reason = "this view is unlike those that the checkpoint was taught on"
        return f"{reason} (likeness {likeness:.2f}, under {least:.2f})" if likeness < least else ""


def separate(mask: Mask) -> list[Mask]:
    """The objects in a union, largest first. Parts that nearly touch are one; specks are none."""
    if not mask.any():
        return []
    gap = round(_GAP_OF_DIAGONAL * math.hypot(*mask.shape)) | 1
    _, groups = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), np.ones((gap, gap))))
    areas = np.bincount(groups[mask])
    kept = [g for g in np.argsort(-areas) if areas[g] >= _SPECK_SHARE * areas.max()]
    # Each instance costs a tracker, so a crowd's smallest members share the last one.
    members = [[group] for group in kept[: _MAX_INSTANCES - 1]] + [kept[_MAX_INSTANCES - 1 :]]
    return [mask & np.isin(groups, some) for some in members if some]
