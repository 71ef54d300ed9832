"""The paper's loss, unrolled over a batch of clips."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from orvos_core.paper.network import Encoded, Network, Prediction
from orvos_core.tools.training.features import FeatureStore
from orvos_core.tools.training.sampling import Clip, Shot
from orvos_core.tools.training.shifts import rolled, shifted
from orvos_core.types.geometry import Mask

WEIGHTS = {"language": 1.0, "mask_bce": 2.0, "dice": 0.5, "presence": 1.0}
TERMS = (*WEIGHTS, "context")


class Moment(NamedTuple):
    """One step of a batch of clips."""

    frame: Encoded
    masks: Tensor
    """The share of each cell of the decoder's output that the target covers."""
    present: Tensor
    labelled: Tensor


class Batch(NamedTuple):
    queries: Sequence[str]
    moments: Sequence[Moment]
    run_in: Sequence[Encoded] = ()

    @classmethod
    def of(cls, clips: Sequence[Clip], features: FeatureStore) -> "Batch":
        earlier = zip(*(clip.run_in for clip in clips), strict=True)
        run_in = [_encoded(shots, clips, features) for shots in earlier]
        return cls([clip.query for clip in clips], _collate(clips, features), run_in)


def _encoded(shots: Sequence[Shot], clips: Sequence[Clip], features: FeatureStore) -> Encoded:
    frame = Encoded.batch([features.get(shot.reel, shot.frame) for shot in shots])
    return shifted(frame, [clip.shift for clip in clips])


def _collate(clips: Sequence[Clip], features: FeatureStore) -> list[Moment]:
    """A clip that is shorter than the others holds its last frame, unlabelled."""
    moments = []
    for t in range(max(len(clip.shots) for clip in clips)):
        shots = [clip.shots[min(t, len(clip.shots) - 1)] for clip in clips]
        truths = [clip.shots[t].truth() if t < len(clip.shots) else None for clip in clips]
        frame = _encoded(shots, clips, features)
        labels = (
            np.stack([_shrunk(truth, frame.finest.shape[-1]) for truth in truths]),
            [truth is not None and bool(truth.any()) for truth in truths],
            [truth is not None for truth in truths],
        )
        device = frame.finest.device
        masks, *flags = (torch.tensor(x, device=device).float() for x in labels)
        masks = rolled(masks, [clip.shift for clip in clips], frame.coarse.shape[-1])
        moments.append(Moment(frame, masks, *flags))
    return moments


def _shrunk(truth: Mask | None, side: int) -> np.ndarray:
    if truth is None or not truth.any():
        return np.zeros((side, side), np.float32)
    return cv2.resize(truth.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def dice(logits: Tensor, masks: Tensor) -> Tensor:
    """Smoothed by one cell, so that an empty mask for an empty label costs nothing."""
    shares = logits.sigmoid()
    overlap, total = (shares * masks).sum((1, 2)), (shares + masks).sum((1, 2))
    return 1 - (2 * overlap + 1) / (total + 1)


def mask_terms(mask_logits: Tensor, presence_logits: Tensor, moment: Moment) -> Tensor:
    """B x 3, in the order of WEIGHTS."""
    bce = binary_cross_entropy_with_logits
    terms = (
        bce(mask_logits, moment.masks, reduction="none").mean((1, 2)),
        dice(mask_logits, moment.masks),
        bce(presence_logits, moment.present, reduction="none"),
    )
    return torch.stack(terms, dim=1)


def step_terms(prediction: Prediction, answer_logits: Tensor, moment: Moment) -> Tensor:
    """B x 4, in the order of WEIGHTS."""
    answers = prediction.answer.expand(len(answer_logits), -1)
    language = cross_entropy(answer_logits.transpose(1, 2), answers, reduction="none").mean(1)
    masks = mask_terms(prediction.mask_logits, prediction.presence_logits, moment)
    return torch.cat([language[:, None], masks], dim=1)


class Unrolled(nn.Module):
    """A whole batch is one forward pass, as data-parallel wrappers expect."""

    def __init__(self, network: Network, context_loss: float = 0) -> None:
        super().__init__()
        self.network, self._context_loss = network, context_loss

    def forward(
        self, queries: Sequence[str], moments: Sequence[Moment], run_in: Sequence[Encoded] = ()
    ) -> Tensor:
        """The weighted TERMS, averaged over each clip's labelled frames and then over clips."""
        network = self.network
        history = network.begin(queries)
        with torch.no_grad():
            for frame in run_in:
                network.step(frame, history)
        steps, weights = [], network.runtime.tensor(list(WEIGHTS.values()))
        for moment in moments:
            prediction = network.step(moment.frame, history)
            terms = step_terms(prediction, network.answer_logits(prediction), moment)
            steps.append(terms * moment.labelled[:, None])
        labelled = torch.stack([moment.labelled for moment in moments]).sum(0).clamp(min=1)
        means = (torch.stack(steps).sum(0) / labelled[:, None]).mean(0)
        context = self._context_terms(prediction.context, moments[:-1]) @ weights[1:]
        return torch.cat([means * weights, self._context_loss * context[None]])

    def _context_terms(self, slots: Tensor, earlier: Sequence[Moment]) -> Tensor:
        """The mask terms of the last step's <SEG> slots, each on its own frame."""
        count = min(slots.shape[1], len(earlier)) if self._context_loss else 0
        total, labelled = slots.new_zeros(len(slots), 3), slots.new_zeros(len(slots), 1)
        for back in range(1, count + 1):
            moment = earlier[-back]
            terms = mask_terms(*self.network.decode(slots[:, -back], moment.frame), moment)
            total, labelled = (
                total + terms * moment.labelled[:, None],
                labelled + moment.labelled[:, None],
            )
        return (total / labelled.clamp(min=1)).mean(0)
