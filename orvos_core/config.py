"""Profiles: every setting of the models and their schedule. docs/profiles.md describes them."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from orvos_core.errors import OrvosError

MAX_QUERY_CHARS = 500
DEVICE_PATTERN = r"^(auto|cpu|cuda(:\d{1,2})?)$"
PACINGS = ("live", "lockstep")


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SelectConfig(_Settings):
    detector: str = "facebook/detr-resnet-50"
    detector_side_px: int = Field(default=480, ge=64, le=1600)
    min_objectness: float = Field(default=0.3, ge=0, le=1)
    judge: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    threshold: float = Field(default=0.1, ge=-10, le=10)
    max_candidates: int = Field(default=6, ge=1, le=100)
    rejudge_s: float = Field(default=1.0, ge=0)
    min_speed: float = Field(default=0.05, gt=0)


class TrackerConfig(_Settings):
    model: str = "facebook/sam2.1-hiera-tiny"
    side_px: int = Field(default=512, ge=128, le=1024, multiple_of=32)
    memory_frames: int = Field(default=2, ge=1, le=6)


class Profile(_Settings):
    device: str = "cpu"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    reason_period_s: float = Field(default=0.25, ge=0)
    max_reasoned_age_s: float = Field(default=45.0, gt=0)
    max_tracked_age_s: float = Field(default=8.0, gt=0)
    select: SelectConfig = SelectConfig()
    tracker: TrackerConfig = TrackerConfig()

    @model_validator(mode="after")
    def _answers_come_in_time(self) -> "Profile":
        if self.reason_period_s > self.max_reasoned_age_s:
            raise ValueError("reason_period_s must not exceed max_reasoned_age_s")
        return self


PROFILES = {
    "cpu": Profile(),
    "gpu": Profile(
        device="cuda",
        max_reasoned_age_s=5.0,
        max_tracked_age_s=1.0,
        select=SelectConfig(detector_side_px=800, max_candidates=12),
        tracker=TrackerConfig(side_px=1024, memory_frames=6),
    ),
}


def resolve_profile(model: str | Path, device: str, has_cuda: bool) -> Profile:
    """The profile that `model` names. A `device` other than `auto` overrides the profile's."""
    name = str(model)
    settings = {"base": name} if name in ("auto", *PROFILES) else _read(Path(name).expanduser())
    if device != "auto":
        settings["device"] = device
    asked = str(settings.get("device", "auto"))
    if not re.fullmatch(DEVICE_PATTERN, asked):
        raise OrvosError(f"unknown device {asked!r}: use auto, cpu, cuda or cuda:N")
    if asked == "auto":
        settings.pop("device", None)
    base = str(settings.pop("base", "auto"))
    if base == "auto":
        base = "gpu" if asked.startswith("cuda") or (asked == "auto" and has_cuda) else "cpu"
    if base not in PROFILES:
        raise OrvosError(f"{name}: base must be auto, cpu or gpu, not {base!r}")

    merged = PROFILES[base].model_dump()
    for key, value in settings.items():
        is_section = isinstance(merged.get(key), dict) and isinstance(value, dict | None)
        merged[key] = merged[key] | (value or {}) if is_section else value
    try:
        return Profile.model_validate(merged)
    except ValidationError as error:
        raise OrvosError(f"{name}: {explain(error)}") from error


def clean_query(text: str) -> str:
    """The query with its white space made plain. Empty means no query."""
    if len(text) > MAX_QUERY_CHARS:
        raise OrvosError(f"the query has {len(text)} characters; the limit is {MAX_QUERY_CHARS}")
    return " ".join(text.split())


def explain(error: ValidationError) -> str:
    """The first fault in a validated file, with the field it is in."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}"


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise OrvosError(f"the model {str(path)!r} is not auto, cpu, gpu or a YAML profile file")
    try:
        settings = YAML(typ="safe", pure=True).load(path) or {}
    except (OSError, YAMLError) as error:
        raise OrvosError(
            f"cannot read the profile {path}: {' '.join(str(error).split())}"
        ) from error
    if not isinstance(settings, dict):
        raise OrvosError(f"the profile {path} must hold lines of the form `name: value`")
    return settings
