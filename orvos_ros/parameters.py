"""The nodes' parameters: their defaults, descriptions and limits."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from orvos_core.config.base import explain
from orvos_core.config.profiles import DEVICE_PATTERN, Pacing
from orvos_core.config.queries import clean_query, printable
from orvos_core.types.errors import OrvosError
from orvos_core.video.messages import ENCODINGS
from orvos_ros.names import camera_parameter, parts, query_parameter

ParametersT = TypeVar("ParametersT", bound=BaseModel)


def _known_encoding(encoding: str) -> str:
    if encoding and encoding not in ENCODINGS:
        raise ValueError(f"must be empty or one of {', '.join(ENCODINGS)}")
    return encoding


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("a name is given twice")
    return names


_Names = Annotated[
    list[Annotated[str, Field(pattern=r"^[A-Za-z]([A-Za-z0-9]|_[A-Za-z0-9])*$")]],
    Field(max_length=16),
    BeforeValidator(lambda names: [] if names is None else names),  # As ROS reads an empty list.
    AfterValidator(_distinct),
]
_Frame = Annotated[str, AfterValidator(lambda name: name.strip().lstrip("/"))]
_FOR_EACH_CAMERA = {
    "self_mask": "An image file or topic that is white on the robot's own body.",
    "optical_frame": "The camera's optical frame, if its images name another.",
}
_AT_START = {"cameras", "queries"}
TUNABLE = {"encoding", "camera_timeout_s", "hang_timeout_s", "depth_tolerance_s"}
_AT_ANY_TIME = {"query", *TUNABLE}


class SegmentParameters(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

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
        description="auto, cpu, cuda, cuda:N, intel-gpu or npu. A missing device is an error.",
    )
    pacing: Pacing = Field(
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
    watch: bool = Field(default=True, description="Keep each camera's scene while no query is set.")
    self_mask: str = Field(default="", description=_FOR_EACH_CAMERA["self_mask"])
    target_frame: _Frame = Field(default="", description="The frame that positions come in.")
    fixed_frame: _Frame = Field(
        default="", description="A frame that stands still in the world, such as odom."
    )
    optical_frame: _Frame = Field(default="", description=_FOR_EACH_CAMERA["optical_frame"])
    image_geometry: Literal["auto", "raw", "rectified"] = Field(
        default="auto", description="auto is rectified for a topic with rect in its name."
    )
    cameras: _Names = Field(default=[], description="Names for several cameras.")
    queries: _Names = Field(default=[], description="Names for several queries.")
    camera_timeout_s: float = Field(
        default=2.0, gt=0, description="With no good image for this long, present goes false."
    )
    hang_timeout_s: float = Field(
        default=60.0, gt=0, description="A pass of a model that takes this long ends the node."
    )
    depth_tolerance_s: float = Field(
        default=0.04, ge=0, description="How far a depth image's stamp may be from its image's."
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
        values[name] = _declare(node, name, field.default, field.description or "")
    return validate(schema, values)


def declare_named(node: Node, settings: SegmentParameters) -> None:
    """The parameters for each of several named cameras and queries."""
    _check_unused(settings)
    for name, description in _of_named_cameras(settings).items():
        _declare(node, name, "", description)
    for name in filter(None, parts(settings.queries)):
        _declare(node, query_parameter(name), "", "What to segment. Can change at any time.")
    # ROS reads bare JSON in a parameter file as a group of parameters, which nothing would use.
    for parameter in {"query", *map(query_parameter, settings.queries)}:
        if any(given.startswith(f"{parameter}.") for given in _undeclared(node)):
            raise OrvosError(f"parameter {parameter} must be a string; put JSON in single quotes")


def warn_of_unknown(node: Node) -> None:
    """It is no error, as a parameter file may also serve other nodes."""
    for name in _undeclared(node):
        if not name.startswith("qos_overrides."):
            node.get_logger().warning(unknown(node, name))


def unknown(node: Node, name: str) -> str:
    (nearest,) = get_close_matches(name, list(node.get_parameters_by_prefix("")), 1, 0)
    return f"there is no parameter {printable(name)}; the nearest is {nearest}"


def _undeclared(node: Node) -> list[str]:
    # rclpy has no public way to list the values that a node was started with.
    return [name for name in node._parameter_overrides if not node.has_parameter(name)]


def changed(
    settings: SegmentParameters, values: Mapping[str, Any], is_configured: bool
) -> SegmentParameters:
    """With these values, if they may be set now."""
    before = settings.model_dump()
    after = validate(SegmentParameters, before | {n: v for n, v in values.items() if n in before})
    names = {name for name, value in after.model_dump().items() if value != before[name]}
    names |= values.keys() & _of_named_cameras(settings).keys()
    if fixed := ", ".join(sorted(names & _AT_START)):
        raise OrvosError(f"{fixed} cannot change: the node's topics were made for it at start-up")
    if is_configured and (fixed := ", ".join(sorted(names - _AT_ANY_TIME))):
        raise OrvosError(f"{fixed} can change only while the node is unconfigured")
    _check_unused(after)
    return after


def _check_unused(settings: SegmentParameters) -> None:
    if settings.query and len(settings.queries) > 1:
        named = " or ".join(map(query_parameter, settings.queries))
        raise OrvosError(f"parameter query is not used with several queries; set {named}")
    for name in _FOR_EACH_CAMERA:
        if getattr(settings, name) and len(settings.cameras) > 1:
            named = " or ".join(camera_parameter(camera, name) for camera in settings.cameras)
            raise OrvosError(f"parameter {name} is not used with several cameras; set {named}")


def _of_named_cameras(settings: SegmentParameters) -> dict[str, str]:
    return {
        camera_parameter(camera, name): description
        for camera in filter(None, parts(settings.cameras))
        for name, description in _FOR_EACH_CAMERA.items()
    }


def _declare(node: Node, name: str, default: object, description: str) -> Any:
    # To ROS, 2 is not a float and [] is a list of bytes, so only the schema checks those.
    is_loose = isinstance(default, float | list)
    descriptor = ParameterDescriptor(description=description, dynamic_typing=is_loose)
    try:
        return node.declare_parameter(name, None if default == [] else default, descriptor).value
    except InvalidParameterTypeException as error:
        raise OrvosError(f"parameter {name} must be a {type(default).__name__}") from error


def validate(schema: type[ParametersT], values: Mapping[str, Any]) -> ParametersT:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise OrvosError(f"parameter {explain(error)}") from error
