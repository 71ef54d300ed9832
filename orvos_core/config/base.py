"""What every file of settings shares: strict fields, and one-line errors."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from orvos_core.types.errors import OrvosError

T = TypeVar("T")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def explain(error: ValidationError) -> str:
    """The first fault in a validated file, with the field it is in."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}"


def validate(source: Path | str, kind: type[T], content: Any) -> T:
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        raise OrvosError(f"{source}: {explain(error)}") from None  # The cause repeats the values.


def read_yaml(path: Path, kind: str) -> dict[str, Any]:
    try:
        settings = YAML(typ="safe", pure=True).load(path) or {}
    except (OSError, YAMLError) as error:
        raise OrvosError(
            f"cannot read the {kind} {path}: {' '.join(str(error).split())}"
        ) from error
    if not isinstance(settings, dict):
        raise OrvosError(f"the {kind} {path} must hold lines of the form `name: value`")
    return settings
