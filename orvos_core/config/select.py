"""Settings of the `select` reasoner."""

from pydantic import Field

from orvos_core.config.base import Settings


class SelectConfig(Settings):
    detector: str = "facebook/detr-resnet-50"
    detector_side_px: int = Field(default=480, ge=64, le=1600)
    min_objectness: float = Field(default=0.3, ge=0, le=1)
    finder: str = "google/owlvit-base-patch32"
    zero_shot_detector: str | None = Field(default=None, min_length=1)
    matcher: str = "google/siglip2-base-patch16-224"
    judge: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    threshold: float = Field(default=0.0, ge=-10, le=10)
    hysteresis: float = Field(default=1.5, ge=0, le=10)
    max_candidates: int = Field(default=6, ge=1, le=100)
    max_verified: int = Field(default=3, ge=0, le=100)
    rejudge_s: float = Field(default=1.0, ge=0)
    min_speed: float = Field(default=0.05, gt=0)
    recent_s: float = Field(default=3.0, gt=0)
