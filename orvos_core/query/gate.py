"""The presence gate: calibrated odds that an object is of a kind, and that it has some traits.

Each is a cascade of logistic regressions. A later one reads costlier features.
"""

from collections.abc import Callable
from enum import IntEnum

from orvos_core.perception.vocabulary import PEOPLE, head_of
from orvos_core.query.program import Describe
from orvos_core.query.weights import Weights


class Stage(IntEnum):
    DETECTORS = 0
    CROP = 1
    VLM = 2


_DETECTORS = ("detected", "missed", "akin", "found", "found_lead", "found_rank", "found_within")
_CROP = ("matched", "matched_lead", "matched_first", "matched_well")
_TRAITS = ("traits_gain", "traits_lag", "mentioned", "mentions", "traits_fit", "sex_lead")
_COLOUR = ("own_colour", "own_colour_lead", "own_colour_share", "colour_lacking")
_WORN = ("worn_colour", "worn_colour_lead", "worn_colour_share")
FEATURES = {
    "kind": ((*_DETECTORS, "blur"), _CROP, ("verified",)),
    "purpose": ((*_DETECTORS, "blur"), (*_CROP, "purpose_fit"), ("verified",)),
    "traits": (("traits_found",), (*_TRAITS, *_COLOUR, *_WORN), ("traits_verified",)),
}
"""What each stage adds to those before it."""
_MAX_SUPPORT = 4.0


def features_of(gate: str, stage: Stage) -> list[str]:
    return [name for added in FEATURES[gate][: stage + 1] for name in added]


def log_odds(gate: str, stage: Stage, feature: Callable[[str], float], weights: Weights) -> float:
    model = weights.linear[f"{gate}.{stage.name.lower()}"]
    return sum(weight * (1 if name == "bias" else feature(name)) for name, weight in model.items())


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
