"""Scores a network of the ablation on held-out clips, whole and with one part cut off."""

from collections import defaultdict
from statistics import fmean
from unittest.mock import patch

import torch

from benchmarks.shapes import CONTEXT_FRAMES, SIDE, TASKS, Shapes, moment
from orvos_core.paper import fusion
from orvos_core.paper.network import Encoded
from orvos_core.tools.evaluation.metrics import FrameScore
from orvos_core.types.reservoir import Reservoir

_encodings = {}


@torch.no_grad()
def scores(network, task, clips, name, after_prelude=False):
    """J&F on frames with a target, under `name(video, kind, frame)` wherever that gives one."""
    data, found = Shapes([task], "held-out", clips), defaultdict(list)
    asked = [(v, kind) for v, video in data.videos.items() for kind in video.expressions]
    history = network.begin([data.videos[v].expressions[kind].exp for v, kind in asked])
    if after_prelude:
        preludes = Shapes(["prelude"], "held-out", len(asked))
        for frame in range(TASKS["prelude"].frames):
            shown = [_encoded(network, preludes.image(v, frame)) for v in preludes.videos]
            network.step(Encoded.batch(shown), history)
    for frame in next(iter(data.videos.values())).frames:
        encoded = {v: _encoded(network, data.image(v, frame)) for v in data.videos}
        prediction = network.step(Encoded.batch([encoded[v] for v, _ in asked]), history)
        for row, (video, kind) in enumerate(asked):
            if (key := name(video, kind, int(frame))) and (
                truth := data.truth(video, kind, frame)
            ).any():
                found[key].append(FrameScore.of(truth, prediction.mask(row, (SIDE, SIDE))).j_and_f)
    return {key: 100 * fmean(values) for key, values in found.items()}


def short_scores(network, clips=100):
    def veiled(label):
        return scores(network, "veiled", clips, lambda v, _, t: moment(v, t).veiled_for and label)

    figures = scores(network, "plain", clips, lambda _, kind, t: t and kind)
    figures |= veiled("veiled")
    if network.config.fusion:
        with patch.object(fusion, "CONTEXT_WEIGHT", 0):
            figures |= veiled("veiled, with the fusion term at 0")
    return figures


def long_scores(network):
    def long(suffix=""):
        def name(video, _, t):
            return t >= 16 and moment(video, t).veiled_for > CONTEXT_FRAMES and f"long{suffix}"

        return scores(network, "long", 60, name)

    figures = long()
    if network.memory:
        read = Reservoir.read
        with patch.object(Reservoir, "read", lambda self: (all_ := read(self))[-1:] * len(all_)):
            figures |= long(", from the newest entry alone")
        figures |= scores(network, "long", 60, lambda _, __, t: t == 7 and "step 8")
        figures |= scores(network, "long", 60, lambda _, __, t: t == 7 and "step 1000", True)
    return figures


def _encoded(network, rgb):
    key = network.config.backbone, rgb.tobytes()
    if key not in _encodings:
        _encodings[key] = network.encode(rgb)
    return _encodings[key]
