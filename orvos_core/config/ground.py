"""Settings of the `ground` reasoner. docs/ground.md describes them."""

import re
from typing import Literal

from pydantic import Field, HttpUrl, field_validator, model_validator

from orvos_core.config.base import Settings

KEY_VARIABLE = "ORVOS_API_KEY"
Coordinates = Literal["thousandths", "pixels"]
_FAMILIES: dict[str, Coordinates] = {"qwen3vl": "thousandths", "qwen25vl": "pixels"}


class GroundConfig(Settings):
    model: str | None = Field(default=None, min_length=1)
    memory_gb: float | None = Field(default=None, gt=0)
    server: str | None = None
    coordinates: Coordinates | None = None
    json_schema: bool = True
    logprobs: bool = True
    timeout_s: float = Field(default=20.0, gt=0)
    retry_s: float = Field(default=1.0, gt=0)
    threshold: float = Field(default=0.7, gt=0, lt=1)
    max_instances: int = Field(default=8, ge=1, le=32)
    frame_tokens: int = Field(default=1024, ge=4, le=4096)
    small_tokens: int = Field(default=96, ge=4, le=512)
    context_frames: int = Field(default=4, ge=0, le=16)
    keyframes: int = Field(default=4, ge=0, le=16)

    @property
    def convention(self) -> Coordinates | None:
        """How the model writes a box. None for a served model whose name does not say."""
        if not self.server:
            return "thousandths"
        name = re.sub(r"[\W_]", "", self.model or "").lower()
        return self.coordinates or next((c for f, c in _FAMILIES.items() if f in name), None)

    @field_validator("server")
    @classmethod
    def _is_a_plain_url(cls, server: str | None) -> str | None:
        if server is None:
            return None
        if not re.fullmatch(r"https?://[^@?#]+", server):
            raise ValueError(
                "write it as http://HOST:PORT/v1, with no password or query; "
                f"a key goes in the environment variable {KEY_VARIABLE}"
            )
        return str(HttpUrl(server))

    @model_validator(mode="after")
    def _boxes_can_be_read(self) -> "GroundConfig":
        if self.server and not self.model:
            raise ValueError("a server needs model, the name that it knows the model by")
        if not self.convention:
            raise ValueError(
                f"say how {self.model} writes boxes: "
                "set coordinates to thousandths (as Qwen3-VL) or pixels (as Qwen2.5-VL)"
            )
        if self.coordinates not in (None, self.convention):
            raise ValueError("with no server the model is Qwen3-VL, which writes thousandths")
        return self
