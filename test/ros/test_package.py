"""The installed messages, parameter file and launch files."""

import runpy
from pathlib import Path

import pytest
from ament_index_python import get_package_share_directory
from ruamel.yaml import YAML

from orvos_core import Source, State
from orvos_ros.msg import Target
from orvos_ros.parameters import SegmentParameters

SHARE = Path(get_package_share_directory("orvos_ros"))


def test_the_message_names_every_state_and_source():
    for value in (*State, *Source):
        assert getattr(Target, value.name) == value.value


def test_the_parameter_file_holds_every_default():
    values = YAML(typ="safe").load(SHARE / "config/orvos.yaml")["/**"]["ros__parameters"]
    assert values | {"cameras": [], "queries": []} == SegmentParameters().model_dump()


@pytest.mark.parametrize(("name", "extra"), [("segment", set()), ("demo", {"video"})])
def test_launch_files_declare_their_arguments(name, extra):
    pytest.importorskip("launch_ros", reason="launch_ros has no wheel; it comes with a ROS install")
    description = runpy.run_path(SHARE / f"launch/{name}.launch.py")[
        "generate_launch_description"
    ]()
    names = {argument.name for argument in description.get_launch_arguments()}
    assert names == {
        "image_topic",
        "depth_topic",
        "camera_info_topic",
        "query",
        "model",
        "device",
        "pacing",
        "watch",
        "self_mask",
        "namespace",
        "params_file",
        *extra,
    }


@pytest.mark.parametrize(
    "query", ["42", "yes", 'it\'s: "red" # cup', '{"target": {"op": "describe"}}']
)
def test_a_launch_query_stays_text_and_other_values_come_from_the_file(query):
    utilities = pytest.importorskip("launch_ros.utilities", reason="launch_ros has no wheel")
    from launch import LaunchContext

    context = LaunchContext()
    context.launch_configurations.update(
        query=query, model="", device="", pacing="", watch="", self_mask=""
    )
    overrides = runpy.run_path(SHARE / "launch/segment.launch.py")["overrides"](context)
    assert utilities.evaluate_parameters(context, utilities.normalize_parameters([overrides])) == (
        {"query": query},
    )
