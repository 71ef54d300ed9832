"""The segmentation node, with a video or the demo scene as its camera."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from orvos_ros.launching import BAD_SET_UP


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "video", default_value="", description="A video file. Empty plays the demo scene."
            ),
            DeclareLaunchArgument("query", default_value="the cup", description="What to segment."),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(Path(__file__).with_name("segment.launch.py")))
            ),
            Node(
                package="orvos_ros",
                executable="player_node",
                namespace=LaunchConfiguration("namespace"),
                parameters=[
                    {"video": ParameterValue(LaunchConfiguration("video"), value_type=str)}
                ],
                remappings=[("image", LaunchConfiguration("image_topic"))],
                output="screen",
                on_exit=Shutdown(),
            ),
            RegisterEventHandler(
                OnProcessExit(
                    on_exit=lambda event, _: [Shutdown()] * (event.returncode == BAD_SET_UP)
                )
            ),
        ]
    )
