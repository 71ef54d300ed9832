"""Finds the object that a program names among those that are out of sight."""

from dataclasses import replace

from orvos_core.config.select import SelectConfig
from orvos_core.query.evaluation import evaluate
from orvos_core.query.inspector import Inspector
from orvos_core.query.program import Pick, Program, walk
from orvos_core.query.weights import Weights
from orvos_core.tracking.listing import remembered
from orvos_core.tracking.objects import Scene, TrackedObject

_MAX_TRIED = 48


def recall(
    program: Program,
    scene: Scene,
    inspector: Inspector,
    config: SelectConfig,
    weights: Weights | None = None,
) -> TrackedObject | None:
    """The last seen that fits. Each is judged alone, as their boxes are from different views."""
    gone = remembered(scene)
    if ids := [node.id for node in walk(program.target) if isinstance(node, Pick)]:
        return next((one for one in gone if one.id in ids), None)
    for one in gone[:_MAX_TRIED]:
        alone = replace(scene, objects=(one,), gone=())
        if evaluate(program, alone, inspector, config, weights=weights).chosen:
            return one
    return None
