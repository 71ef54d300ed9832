"""A recipe: every setting of a training run. docs/training.md describes them."""

from pathlib import Path

from pydantic import Field, PositiveInt, PrivateAttr, model_validator

from orvos_core.config.base import Settings, read_yaml, validate
from orvos_core.config.model_names import beside
from orvos_core.config.profiles import DEVICE_PATTERN, Precision
from orvos_core.paper.settings import NetworkConfig
from orvos_core.types.errors import OrvosError

_SHIPPED = Path(__file__).parents[2] / "recipes"


class SamplingConfig(Settings):
    clip_frames: int = Field(default=8, ge=1, le=256)
    run_in_frames: int | None = Field(default=None, ge=0, le=10_000)
    from_start: bool = False
    strides: tuple[PositiveInt, PositiveInt] = (1, 3)
    max_shift: float = Field(default=0.25, ge=0, le=0.5)
    absent_share: float = Field(default=0.2, ge=0, le=1)
    change_share: float = Field(default=0.2, ge=0, le=1)

    @model_validator(mode="after")
    def _is_possible(self) -> "SamplingConfig":
        if self.strides[0] > self.strides[1]:
            raise ValueError("strides must be [shortest, longest]")
        if self.absent_share + self.change_share > 1:
            raise ValueError("absent_share and change_share add up to more than 1")
        return self


class Recipe(Settings):
    network: NetworkConfig = NetworkConfig()
    sampling: SamplingConfig = SamplingConfig()
    seed: int = Field(default=0, ge=0, lt=2**32)
    steps: PositiveInt = 9000
    batch_clips: PositiveInt = 1
    accumulation: PositiveInt = 1
    learning_rate: float = Field(default=3e-4, gt=0)
    warmup_steps: int = Field(default=100, ge=0)
    context_loss: float = Field(default=0.5, ge=0)
    hold_out_share: float = Field(default=0.05, ge=0, lt=1)
    max_taught_queries: int = Field(default=1000, ge=0)
    device: str = Field(default="auto", pattern=DEVICE_PATTERN)
    precision: Precision = "auto"
    compile: bool = False
    gradient_checkpointing: bool = False
    cache_features: bool = False
    cache_dir: Path | None = None
    save_every: PositiveInt = 100
    validate_every: PositiveInt = 500
    _is_shipped: bool = PrivateAttr(False)

    @property
    def is_shipped(self) -> bool:
        return self._is_shipped

    @property
    def run_in_frames(self) -> int:
        """By default, enough for a clip to end on twice as many entries as a read takes."""
        if (frames := self.sampling.run_in_frames) is not None:
            return frames
        entries = 2 * self.network.read_size * (self.network.reservoir != "none")
        return max(entries - self.sampling.clip_frames, 0)

    def learning_rate_at(self, step: int) -> float:
        """Up in a line over the warm-up, and down in a line to the end. Steps count from 1."""
        rising = step / max(self.warmup_steps, 1)
        falling = (self.steps - step + 1) / max(self.steps - self.warmup_steps, 1)
        return self.learning_rate * min(rising, falling, 1)


def read_recipe(path: Path) -> Recipe:
    """A file, or the bare name of a recipe that ships with the package."""
    shipped = _SHIPPED / f"{path.stem}.yaml"
    if str(path) in (shipped.stem, shipped.name) and shipped.is_file() and not path.is_file():
        path = shipped
    if not (settings := read_yaml(path, "recipe")):
        raise OrvosError(f"the recipe {path} is empty")
    for section in ("network", "sampling"):
        settings[section] = settings.get(section) or {}
    recipe = validate(path, Recipe, settings)
    recipe._is_shipped = path.resolve().parent == _SHIPPED.resolve()
    named = recipe.network.model_fields_set & {"backbone", "sam"}
    bases = {name: beside(path, getattr(recipe.network, name)) for name in sorted(named)}
    cache_dir = recipe.cache_dir and path.parent / recipe.cache_dir.expanduser()
    network = recipe.network.model_copy(update=bases)
    return recipe.model_copy(update={"network": network, "cache_dir": cache_dir})
