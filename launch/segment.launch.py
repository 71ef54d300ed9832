"""The segmentation node. It is started again if it dies, unless its settings are at fault."""

import atexit
import shutil
import tempfile
from difflib import get_close_matches
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

# Left empty, each of these keeps the value that params_file gives it.
OVERRIDES = {
    "query": "What to segment.",
    "model": "auto, cpu, fast, gpu, a YAML profile, or a checkpoint.",
    "device": "auto, cpu, cuda, cuda:N, intel-gpu or npu.",
    "pacing": "live or lockstep.",
    "watch": "false keeps no scene while no query is set.",
    "self_mask": "An image file or topic that is white on the robot's own body.",
}
INPUTS = {
    "image": "An Image or CompressedImage topic.",
    "depth": "Depth that is aligned with it, raw or compressedDepth.",
    "camera_info": "The colour camera's CameraInfo.",
}
BAD_SET_UP = 2


def overrides(context: LaunchContext) -> dict[str, ParameterValue]:
    return {
        name: ParameterValue(LaunchConfiguration(name), value_type=bool if name == "watch" else str)
        for name in OVERRIDES
        if context.launch_configurations[name]
    }


def unless_it_can_recover(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    return [Shutdown(reason="orvos is set up wrongly")] if event.returncode == BAD_SET_UP else []


def misspelt(context: LaunchContext) -> list[LogInfo]:
    """Only near misses: a parent launch file's arguments are here too."""
    known = [*OVERRIDES, *(f"{name}_topic" for name in INPUTS), "namespace", "params_file"]
    return [
        LogInfo(msg=f"orvos has no launch argument {name}; the nearest is {nearest}")
        for name in context.launch_configurations
        if name not in (*known, "ros_namespace")
        for nearest in get_close_matches(name, known, 1, 0.8)
    ]


def segment_node(context: LaunchContext) -> list[Node]:
    # launch_ros would skip a missing file with a warning and run on the defaults.
    params_file = Path(context.launch_configurations["params_file"]).expanduser()
    if not params_file.is_file():
        raise FileNotFoundError(f"no such params_file: {params_file}")
    # A respawned node finds its last query here, and no later launch can.
    state_dir = tempfile.mkdtemp(prefix="orvos_")
    atexit.register(shutil.rmtree, state_dir, ignore_errors=True)
    node = Node(
        package="orvos_ros",
        executable="segment_node",
        name="orvos",
        namespace=LaunchConfiguration("namespace"),
        parameters=[params_file, overrides(context)],
        remappings=[(name, LaunchConfiguration(f"{name}_topic")) for name in INPUTS],
        additional_env={"ORVOS_STATE_DIR": state_dir},
        output="screen",
        respawn=True,
        respawn_delay=2.0,
        on_exit=unless_it_can_recover,
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    defaults = PathJoinSubstitution([FindPackageShare("orvos_ros"), "config", "orvos.yaml"])
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(f"{name}_topic", default_value=name, description=text)
                for name, text in INPUTS.items()
            ),
            DeclareLaunchArgument(
                "namespace", default_value="", description="The node's namespace."
            ),
            DeclareLaunchArgument(
                "params_file", default_value=defaults, description="A ROS parameter file."
            ),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in OVERRIDES.items()
            ),
            OpaqueFunction(function=misspelt),
            OpaqueFunction(function=segment_node),
        ]
    )
