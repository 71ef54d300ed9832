"""The shape of the paper's network. The defaults are the paper's, where it states one."""

from typing import Literal

from pydantic import Field

from orvos_core.config.base import Settings


class NetworkConfig(Settings):
    backbone: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    frame_side_px: int = Field(default=512, ge=32, le=2048)
    sam: str = "facebook/sam2.1-hiera-tiny"
    sam_side_px: int = Field(default=512, ge=64, le=1024, multiple_of=32)
    lora_rank: int = Field(default=8, ge=1, le=512)
    lora_targets: tuple[str, ...] = Field(default=("q_proj", "v_proj"), min_length=1)
    context_frames: int = Field(default=4, ge=0, le=32)
    """K."""
    context_side_tokens: int = Field(default=4, ge=1, le=64)
    """A context frame is pooled to a square of at most this many tokens a side."""
    context_change: bool = True
    """Whether a context frame's tokens also say how much the next frame differs from it."""
    fusion: bool = True
    reservoir: Literal["none", "uniform", "dense_to_sparse"] = "dense_to_sparse"
    read_size: int = Field(default=32, ge=2, le=512)
    """N."""
    memory_tokens: int = Field(default=32, ge=1, le=512)
    """L."""
    memory_width: int = Field(default=256, ge=16, le=4096, multiple_of=16)
    write_confidence: float = Field(default=0, ge=0, lt=1)
    """The least chance of presence, or of absence, at which a step's own entry is written."""
