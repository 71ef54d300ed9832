"""The node as an action for a robot's own launch file.

`ros2 launch` runs outside the venv, so this imports nothing that pip installs.
"""

import atexit
import shutil
import tempfile
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext
from launch.actions import EmitEvent, OpaqueFunction
from launch.events import matches_action
from launch.events.process import ProcessExited, ShutdownProcess
from launch.substitutions import TextSubstitution
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from orvos_ros.dds import large_image_profile

OVERRIDES = {
    "query": "What to segment.",
    "model": "auto, cpu, fast, gpu, a YAML profile, or a checkpoint.",
    "device": "auto, cpu, cuda, cuda:N, intel-gpu or npu.",
    "pacing": "live or lockstep.",
    "watch": "false keeps no scene while no query is set.",
    "self_mask": "An image file or topic that is white on the robot's own body.",
    "target_frame": "The frame that positions come in.",
    "fixed_frame": "A frame that stands still in the world, such as odom.",
    "optical_frame": "The camera's optical frame, if the images name another.",
    "use_sim_time": "true follows /clock.",
}
"""Left empty, each of these keeps the value that params_file gives it."""
INPUTS = {
    "image": "An Image or CompressedImage topic.",
    "depth": "Depth that is aligned with it, raw or compressedDepth.",
    "camera_info": "The colour camera's CameraInfo.",
}
ARGUMENTS = {
    **{f"{name}_topic": text for name, text in INPUTS.items()},
    "namespace": "The node's namespace.",
    "params_file": "A ROS parameter file.",
    **OVERRIDES,
}
BAD_SET_UP = 2
_SWITCHES = "watch", "use_sim_time"


def orvos_node(**arguments: Any) -> Action:
    """Takes `ARGUMENTS`, as values or substitutions, and reads no launch configuration.

    The node is started again if it dies, unless its settings are at fault. Nothing else ends.
    """
    for name in arguments.keys() - ARGUMENTS.keys():
        (nearest,) = get_close_matches(name, ARGUMENTS, 1, 0)
        raise TypeError(f"orvos has no launch argument {name}; the nearest is {nearest}")

    def resolved(context: LaunchContext) -> list[Action]:
        texts = {name: _text(value, context) for name, value in arguments.items()}
        return [_node({name: text for name, text in texts.items() if text}, context)]

    return OpaqueFunction(function=resolved)


def _text(value: Any, context: LaunchContext) -> str:
    plain = str(value).lower() if isinstance(value, bool) else value
    return str(perform_substitutions(context, normalize_to_list_of_substitutions(plain)))


def _node(given: dict[str, str], context: LaunchContext) -> Action:
    config = Path(get_package_share_directory("orvos_ros"), "config")
    # launch_ros would skip a missing file with a warning and run on the defaults.
    params_file = Path(given.get("params_file", config / "orvos.yaml")).expanduser()
    if not params_file.is_file():
        raise FileNotFoundError(f"no such params_file: {params_file}")
    overrides = {
        name: ParameterValue(
            TextSubstitution(text=text), value_type=bool if name in _SWITCHES else str
        )
        for name, text in given.items()
        if name in OVERRIDES
    }
    # A respawned node finds its last query here, and no later launch can.
    state_dir = tempfile.mkdtemp(prefix="orvos_")
    atexit.register(shutil.rmtree, state_dir, ignore_errors=True)
    return Node(
        package="orvos_ros",
        executable="segment_node",
        name="orvos",
        namespace=given.get("namespace", ""),
        parameters=[params_file, overrides],
        remappings=[(name, given[f"{name}_topic"]) for name in INPUTS if f"{name}_topic" in given],
        additional_env={
            "ORVOS_STATE_DIR": state_dir,
            **large_image_profile(context.environment, config),
        },
        output="screen",
        respawn=True,
        respawn_delay=2.0,
        on_exit=_unless_it_can_recover,
    )


def _unless_it_can_recover(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """Shutting a process down calls off its respawn."""
    stop = EmitEvent(event=ShutdownProcess(process_matcher=matches_action(event.action)))
    return [stop] if event.returncode == BAD_SET_UP else []
