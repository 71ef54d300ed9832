"""Which of the candidates a sentence more likely means. Whether any fits is the gate's question."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from orvos_core.query.program import Count, Describe, Filter, Measure, Node, Not, Or, Rank, Relate
from orvos_core.query.selection import Candidate
from orvos_core.query.weights import Weights
from orvos_core.types.geometry import Box, Floats

_PLACES = np.linspace(0.1, 0.9, 5)
_PLACE_WIDTH = 0.2
_EDGE_SHARE = 0.015
_LEAST_CHANCE = 1e-3


def log_chance(chance: float) -> float:
    return math.log(max(chance, _LEAST_CHANCE))


def rank(
    node: Node, candidates: Sequence[Candidate], view: Box, weights: Weights
) -> list[Candidate]:
    """Each with its preference, the best first."""
    rows = [weights.tokens[token] for token in set(tokens(node)) if token in weights.tokens]
    wanted_geometry, mix = weights.geometry[rows].sum(axis=0), weights.linear["ranker"]
    ranked = []
    for one in candidates:
        geometry = float(wanted_geometry @ box_features(one.object.box, view))
        features = {**one.features, "geometry": geometry}
        preference = sum(weight * features.get(name, 0) for name, weight in mix.items())
        ranked.append(replace(one, features=features, preference=preference))
    return sorted(ranked, key=lambda one: -one.preference)


def tokens(node: Node) -> Iterator[str]:
    """What the program says of the referent itself, and not of other objects."""
    match node:
        case Describe():
            for phrase in (*node.looks, *node.details):
                yield from (words := phrase.split())
                yield from map(" ".join, itertools.pairwise(words))
        case Or():
            yield from tokens(node.items[0])
        case Rank():
            yield f"<{node.by.value} {node.place} {'soft' if node.soft else 'strict'}>"
        case Relate():
            yield f"<{node.relation.value}>"
    if isinstance(node, Rank | Relate | Measure | Filter | Not | Count):
        yield from tokens(node.of)


def box_features(box: Box, view: Box) -> Floats:
    """Where it is, its size and shape, and the edges of the view that cut it."""
    unit = box.scaled(1 / view.width, 1 / view.height)
    (x, y), width, height = unit.centre, max(unit.width, 0.01), max(unit.height, 0.01)
    bumps = np.exp(-(((np.array([[x], [y]]) - _PLACES) / _PLACE_WIDTH) ** 2))
    cuts = [margin < _EDGE_SHARE for margin in (unit.x0, unit.y0, 1 - unit.x1, 1 - unit.y1)]
    sizes = 2 * math.sqrt(width * height), math.log(width / height) / 2
    return np.array([*(2 * np.array(unit) - 1), *sizes, *cuts, *bumps.ravel()], np.float32)
