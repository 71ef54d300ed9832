"""The presence gate: calibrated odds that an object is of a kind, and that it has some traits.

Each is a cascade of logistic regressions. A later one reads costlier features.
"""

from collections.abc import Callable
from enum import IntEnum

from orvos_core.perception.vocabulary import PEOPLE, STATES, head_of
from orvos_core.query.program import Describe
from orvos_core.query.weights import Weights


class GateStage(IntEnum):
    DETECTORS = 0
    CROP = 1
    VLM = 2


BEFORE = "odds_before"
"""The feature that is the result of the stage before."""
_DETECTORS = (
    "detected",
    "missed",
    "akin",
    "found",
    "found_lead",
    "found_rank",
    "found_within",
    "blur",
)
_CROP = ("matched", "matched_lead", "matched_first", "matched_well")
_TRAITS = ("traits_gain", "traits_lag", "mentioned", "mentions", "traits_fit", "sex_lead")
_COLOUR = ("own_colour", "own_colour_lead", "own_colour_share", "colour_lacking")
_WORN = ("worn_colour", "worn_colour_lead", "worn_colour_share")
_SECOND_OPINION = ("detected", "missed", "akin", "found_rank", "matched_first", "matched_well")
"""A box stays in doubt where the networks disagree, and there they need other weights."""
FEATURES = {
    "kind": {
        GateStage.DETECTORS: _DETECTORS,
        GateStage.CROP: (*_DETECTORS, *_CROP),
        GateStage.VLM: (BEFORE, "verified", *_SECOND_OPINION),
    },
    "purpose": {
        GateStage.DETECTORS: _DETECTORS,
        GateStage.CROP: (*_DETECTORS, *_CROP, "purpose_fit"),
        GateStage.VLM: (BEFORE, "verified", *_SECOND_OPINION),
    },
    "traits": {
        GateStage.CROP: ("traits_found", *_TRAITS, *_COLOUR, *_WORN),
        GateStage.VLM: (BEFORE, "traits_verified"),
    },
}
_MAX_SUPPORT = 4.0


def log_odds(
    gate: str, stage: GateStage, feature: Callable[[str], float], weights: Weights
) -> float:
    def value(name: str) -> float:
        if name == BEFORE:
            return log_odds(gate, GateStage(stage - 1), feature, weights)
        return 1 if name == "bias" else feature(name)

    model = weights.linear[model_name(gate, stage)]
    return sum(weight * value(name) for name, weight in model.items())


def model_name(gate: str, stage: GateStage) -> str:
    return f"{gate}.{stage.name.lower()}"


def support(traits_odds: float) -> float:
    return min(max(traits_odds, 0), _MAX_SUPPORT)


def kind_given_traits(kind_odds: float, traits_odds: float, weights: Weights) -> float:
    """A doubtful towel that is plainly a green towel is more likely a towel."""
    return kind_odds + weights.linear["support"]["traits"] * support(traits_odds)


def kind_gate(wanted: Describe) -> str | None:
    """None where any object will do."""
    return "purpose" if wanted.purpose else "kind" if wanted.noun else None


def has_traits(wanted: Describe) -> bool:
    """ "Woman" and "cyclist" are traits of a person."""
    return bool(wanted.looks or wanted.details or (wanted.noun and head_of(wanted.noun) in PEOPLE))


def states_of(wanted: Describe) -> list[str]:
    """Those that have an opposite. The fitted gate cannot tell the two apart."""
    words = [*wanted.looks, *(detail.removeprefix("that is ") for detail in wanted.details)]
    return [word for word in words if word in STATES]
