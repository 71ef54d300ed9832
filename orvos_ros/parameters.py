"""The nodes' parameters: their defaults, descriptions and limits."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from orvos_core.config.base import explain
from orvos_core.config.profiles import DEVICE_PATTERN
from orvos_core.config.queries import clean_query
from orvos_core.errors import OrvosError
from orvos_core.media.messages import ENCODINGS

ParametersT = TypeVar("ParametersT", bound=BaseModel)


def _known_encoding(encoding: str) -> str:
    if encoding and encoding not in ENCODINGS:
        raise ValueError(f"must be empty or one of {', '.join(ENCODINGS)}")
    return encoding


class SegmentParameters(BaseModel):
    model_config = ConfigDict(frozen=True)

    query: Annotated[str, AfterValidator(clean_query)] = Field(
        default="", description="What to segment. Empty means nothing. Can change at any time."
    )
    model: str = Field(
        default="auto",
        min_length=1,
        description="auto, cpu, fast, gpu, a YAML profile, or a checkpoint.",
    )
    device: str = Field(
        default="auto",
        pattern=DEVICE_PATTERN,
        description="auto, cpu, cuda or cuda:N. A device that is missing is an error.",
    )
    pacing: Literal["live", "lockstep"] = Field(
        default="live",
        description="live answers every frame at once; lockstep waits for the models.",
    )
    queue_size: int = Field(
        default=30,
        ge=1,
        le=10_000,
        description="Frames that may wait in lockstep. Past it, the oldest is dropped.",
    )
    encoding: Annotated[str, AfterValidator(_known_encoding)] = Field(
        default="", description="Replaces the label of raw images, for a driver that gets it wrong."
    )
    autostart: bool = Field(default=True, description="Configure and activate on start-up.")


class PlayerParameters(BaseModel):
    model_config = ConfigDict(frozen=True)

    video: str = Field(
        default="", description="A video or a folder of images. Empty plays the demo scene."
    )
    loop: bool = Field(default=True, description="Start again at the end.")
    frame_id: str = Field(default="camera", description="The frame in each image's header.")


def declare(node: Node, schema: type[ParametersT]) -> ParametersT:
    """Declare every field of `schema` on `node`, and return the values it was started with."""
    values = {}
    for name, field in schema.model_fields.items():
        descriptor = ParameterDescriptor(description=field.description)
        try:
            values[name] = node.declare_parameter(name, field.default, descriptor).value
        except InvalidParameterTypeException as error:
            raise OrvosError(
                f"parameter {name} must be a {type(field.default).__name__}"
            ) from error
    return validate(schema, values)


def validate(schema: type[ParametersT], values: Mapping[str, Any]) -> ParametersT:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise OrvosError(f"parameter {explain(error)}") from error
