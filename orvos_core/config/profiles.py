"""Profiles: every setting of the models and their schedule. docs/models.md describes them."""

import re
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from orvos_core.config.base import Settings, read_yaml, validate
from orvos_core.config.ground import GroundConfig
from orvos_core.config.model_names import beside, expanded, require_hub_id
from orvos_core.config.select import SelectConfig
from orvos_core.types.errors import OrvosError

DEVICE_PATTERN = r"^(auto|cpu|intel-gpu|npu|cuda(:\d{1,2})?)$"
Pacing = Literal["live", "lockstep"]
PACINGS = get_args(Pacing)
Precision = Literal["auto", "float32", "bfloat16"]
_MODEL_FIELDS = {
    "select": ("detector", "finder", "zero_shot_detector", "matcher", "judge"),
    "tracker": ("model",),
}


class TrackerConfig(Settings):
    model: str = "facebook/sam2.1-hiera-tiny"
    side_px: int = Field(default=448, ge=128, le=1024, multiple_of=32)
    memory_frames: int = Field(default=2, ge=1, le=6)
    memory_keys: int = Field(default=256, ge=16, le=4096)
    crop: bool = False


class Profile(Settings):
    device: str = "cpu"
    precision: Precision | Literal["int8"] = "auto"
    compile: bool = True
    threads: int | None = Field(default=None, ge=1, le=1024)
    reasoner: Literal["auto", "select", "ground", "learned"] = "auto"
    checkpoint: str | None = Field(default=None, min_length=1)
    fallback: Literal["select"] | None = None
    escalate: Literal["auto", True, False] = "auto"
    watch: bool = True
    reason_period_s: float = Field(default=0.25, ge=0)
    max_reasoned_age_s: float = Field(default=10.0, gt=0)
    max_tracked_age_s: float = Field(default=2.0, gt=0)
    select: SelectConfig = SelectConfig()
    ground: GroundConfig = GroundConfig()
    tracker: TrackerConfig = TrackerConfig()

    @property
    def needs_tracker(self) -> bool:
        """A checkpoint that answers every frame brings its own masks."""
        return not self.checkpoint or self.reason_period_s > 0

    @property
    def uses_ground(self) -> bool:
        """Alone or as the second opinion, once the reasoner is chosen."""
        return self.reasoner == "ground" or self.escalate is True

    @model_validator(mode="after")
    def _answers_come_in_time(self) -> "Profile":
        if self.reason_period_s > self.max_reasoned_age_s:
            raise ValueError("reason_period_s must not exceed max_reasoned_age_s")
        return self

    @model_validator(mode="after")
    def _names_one_reasoner(self) -> "Profile":
        if self.checkpoint and (self.reasoner in ("select", "ground") or self.ground.model):
            raise ValueError("a checkpoint is the learned reasoner, so no other can be named")
        if self.reasoner == "learned" and not self.checkpoint:
            raise ValueError("the learned reasoner needs a checkpoint")
        if self.fallback and not self.checkpoint:
            raise ValueError("fallback is for what a checkpoint does not know, so it needs one")
        if self.escalate is True and (self.checkpoint or self.reasoner == "ground"):
            raise ValueError("escalate is a second opinion for select, and for no other reasoner")
        return self


PROFILES = {
    "cpu": Profile(),
    "fast": Profile(tracker=TrackerConfig(side_px=320, memory_keys=128, crop=True)),
    "gpu": Profile(
        device="cuda",
        max_reasoned_age_s=15.0,
        max_tracked_age_s=1.0,
        select=SelectConfig(detector_side_px=800, max_candidates=12),
        tracker=TrackerConfig(side_px=1024, memory_frames=6, memory_keys=1024),
    ),
}


def resolve_profile(model: str | Path, device: str, has_cuda: bool) -> Profile:
    """The profile that `model` names. A `device` other than `auto` overrides the profile's."""
    name = str(model)
    settings = _settings_of(name)
    if device != "auto":
        settings["device"] = device
    asked = str(settings.get("device", "auto"))
    if not re.fullmatch(DEVICE_PATTERN, asked):
        raise OrvosError(f"unknown device {asked!r}: use auto, cpu, cuda, cuda:N, intel-gpu or npu")
    if asked == "auto":
        settings.pop("device", None)
    base = str(settings.pop("base", "auto"))
    if base == "auto":
        base = "gpu" if asked.startswith("cuda") or (asked == "auto" and has_cuda) else "cpu"
    if base not in PROFILES:
        raise OrvosError(f"{name}: base must be auto, cpu, fast or gpu, not {base!r}")

    merged = PROFILES[base].model_dump()
    if settings.get("checkpoint"):
        merged["reason_period_s"] = 0
        tracker = settings.get("tracker")
        if isinstance(tracker, dict) and {"model", "side_px"} & set(tracker):
            raise OrvosError(f"{name}: a checkpoint sets tracker.model and tracker.side_px itself")
    elif settings.get("select") and not settings.get("ground"):
        merged["reasoner"] = "select"
    for key, value in settings.items():
        is_section = isinstance(merged.get(key), dict) and isinstance(value, dict | None)
        merged[key] = merged[key] | (value or {}) if is_section else value
    period_s = merged["reason_period_s"]
    if "max_reasoned_age_s" not in settings and isinstance(period_s, int | float):
        merged["max_reasoned_age_s"] = max(merged["max_reasoned_age_s"], period_s)
    return validate(name, Profile, merged)


def _settings_of(model: str) -> dict[str, Any]:
    if model in ("auto", *PROFILES):
        return {"base": model}
    path = expanded(model)
    if path.is_file():
        settings = read_yaml(path, "profile")
        if isinstance(settings.get("checkpoint"), str):
            settings["checkpoint"] = beside(path, settings["checkpoint"])
        ground = settings.get("ground")
        is_local = isinstance(ground, dict) and not ground.get("server")
        if ground and is_local and isinstance(ground.get("model"), str):
            ground["model"] = beside(path, ground["model"])
        for section, fields in _MODEL_FIELDS.items():
            if not isinstance(named := settings.get(section), dict):
                continue
            for field in fields:
                if isinstance(name := named.get(field), str) and not expanded(name).is_dir():
                    named[field] = beside(path, name)
        return settings
    if model and path.is_dir():
        return {"checkpoint": str(path.resolve())}
    known = "auto, cpu, fast, gpu, a YAML profile file, a checkpoint folder"
    require_hub_id(model, f"the model {model!r} is not {known}")
    return {"checkpoint": model}
