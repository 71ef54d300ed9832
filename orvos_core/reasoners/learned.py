"""The paper's model as a reasoner."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.config.queries import plain_wording
from orvos_core.geometry import Box, Mask
from orvos_core.paper.checkpoint import Card
from orvos_core.paper.network import Network, NetworkState
from orvos_core.reasoners import Answer, Referent
from orvos_core.reasoners.wording import as_words
from orvos_core.video.frames import Frame

_STEP_SLACK = 0.75
_QUERIES_LISTED = 8
_GAP_OF_DIAGONAL = 0.02
_SPECK_SHARE = 0.02
_MAX_INSTANCES = 16


@dataclass
class LearnedState:
    query: str
    """As it is put to the network."""
    unsupported: str = ""
    history: NetworkState | None = None
    remembered_s: float = -math.inf


class LearnedReasoner:
    def __init__(self, network: Network, card: Card) -> None:
        self._network = network
        self._taught = card.queries
        self._min_step_s = _STEP_SLACK * card.step_range_s[0]

    def start(self, query: str, ids: object = None) -> LearnedState:
        if query in (self._taught or ()):
            return LearnedState(query)
        try:
            words = as_words(query)
        except UnsupportedQueryError as error:
            return LearnedState("", str(error))
        if self._taught is None:
            return LearnedState(words)
        wording = plain_wording(words)
        taught = next((q for q in self._taught if plain_wording(q) == wording), None)
        return LearnedState(taught) if taught else LearnedState(words, _only(self._taught))

    @torch.inference_mode()
    def decide(
        self,
        frame: Frame,
        state: LearnedState,
        interrupt: Callable[[], object],
        context: object = None,
    ) -> Answer:
        if state.unsupported:
            return Answer(unsupported=state.unsupported, reading=state.query)
        network, picture = self._network, frame.picture
        encoded = picture.shared(
            self, lambda: network.encode(picture.rgb, network.sam.features(picture))
        )
        interrupt()
        state.history = state.history or network.begin([state.query])
        # Frames that come faster than any in training are answered, but stay out of the history.
        remember = frame.time_s - state.remembered_s >= self._min_step_s
        prediction = network.step(encoded, state.history, remember)
        if remember:
            state.remembered_s = frame.time_s
        score = float(prediction.presence_logits[0].sigmoid())
        if math.isnan(score):
            state.history = None  # It would spoil every later step.
            raise FloatingPointError("the network's output is not a number")
        pieces = separate(prediction.mask(0, frame.shape))
        referents = tuple(Referent(Box.around(piece), score, piece) for piece in pieces)
        reason = "" if referents else f"the network found nothing that fits (presence {score:.2f})"
        return Answer(referents, reading=state.query, reason=reason)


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


def _only(taught: Sequence[str]) -> str:
    more = len(taught) - _QUERIES_LISTED
    listed = ", ".join(f'"{query}"' for query in taught[:_QUERIES_LISTED])
    return f"this checkpoint was taught only {listed}" + (f" and {more} more" if more > 0 else "")
