"""The segmentation node. A robot's own launch file should use `orvos_node` in place of this."""

from difflib import get_close_matches

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.substitutions import LaunchConfiguration

from orvos_ros.launching import ARGUMENTS, INPUTS, orvos_node

DEFAULTS = {f"{name}_topic": name for name in INPUTS}


def misspelt(context: LaunchContext) -> list[LogInfo]:
    """Only near misses: a parent launch file's arguments are here too."""
    return [
        LogInfo(msg=f"orvos has no launch argument {name}; the nearest is {nearest}")
        for name in context.launch_configurations
        if name not in (*ARGUMENTS, "ros_namespace")
        for nearest in get_close_matches(name, ARGUMENTS, 1, 0.8)
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=DEFAULTS.get(name, ""), description=text)
                for name, text in ARGUMENTS.items()
            ),
            OpaqueFunction(function=misspelt),
            orvos_node(**{name: LaunchConfiguration(name) for name in ARGUMENTS}),
        ]
    )
