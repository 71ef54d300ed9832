"""The installed messages, parameter file and launch files."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from ament_index_python import get_package_share_directory
from ruamel.yaml import YAML

from harness.fakes import wait_for
from orvos_core import Source, State
from orvos_ros import dds
from orvos_ros.msg import Target
from orvos_ros.parameters import SegmentParameters

SHARE = Path(get_package_share_directory("orvos_ros"))


def test_the_message_names_every_state_and_source():
    for value in (*State, *Source):
        assert getattr(Target, value.name) == value.value


def test_the_parameter_file_holds_every_default():
    values = YAML(typ="safe").load(SHARE / "config/orvos.yaml")["/**"]["ros__parameters"]
    assert values | {"cameras": [], "queries": []} == SegmentParameters().model_dump()


def test_the_rviz_file_shows_topics_that_the_node_has(start, client):
    start()
    displays = YAML(typ="safe").load(SHARE / "config/orvos.rviz")["Visualization Manager"][
        "Displays"
    ]
    topics = [display["Topic"]["Value"] for display in displays if "Topic" in display]
    assert "/orvos/markers" in topics
    wait_for(lambda: all(client.count_publishers(client.get_namespace() + t) for t in topics))


@pytest.mark.parametrize(
    ("environment", "addresses"), [({}, []), ({"ROS_LOCALHOST_ONLY": "1"}, ["127.0.0.1"])]
)
def test_the_dds_profile_respects_localhost_only(monkeypatch, environment, addresses):
    monkeypatch.setattr(dds, "_ROOM_BYTES", 0)
    (path,) = dds.large_image_profile(environment, SHARE / "config").values()
    assert [one.text for one in ElementTree.parse(path).iterfind(".//{*}address")] == addresses


def test_the_users_own_dds_profile_or_a_small_shared_memory_gets_none(monkeypatch):
    monkeypatch.setattr(dds, "_ROOM_BYTES", 0)
    assert not dds.large_image_profile({dds.VARIABLE: "mine.xml"}, SHARE)
    monkeypatch.setattr(dds, "_ROOM_BYTES", 1 << 60)
    assert not dds.large_image_profile({}, SHARE)
