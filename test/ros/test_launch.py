"""The launch files, run by the real `ros2 launch`."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from harness.fakes import wait_for
from orvos_ros import dds

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="launch has no wheel")

PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter
from orvos_ros.launching import orvos_node

def generate_launch_description():
    own = dict(model="robot.urdf", params_file="nav2.yaml", namespace="elsewhere", ask="a cup")
    node = orvos_node(query=LaunchConfiguration("ask"), {arguments})
    return LaunchDescription([
        *(DeclareLaunchArgument(name, default_value=value) for name, value in own.items()),
        SetParameter("use_sim_time", True),
        ExecuteProcess(cmd=["sleep", "600"]),
        GroupAction([PushRosNamespace({namespace!r}), node]),
    ])
"""


@pytest.fixture
def idle(tmp_path):
    """Parameters with which the node loads no model."""
    (path := tmp_path / "idle.yaml").write_text("/**: {ros__parameters: {autostart: false}}")
    return path


@pytest.fixture
def launch(tmp_path):
    with ExitStack() as stack:

        def launch(*arguments, **environment):
            log = stack.enter_context((tmp_path / "output").open("w"))
            own = os.environ | {"ROS_HOME": str(tmp_path), "PYTHONUNBUFFERED": "1"} | environment
            own.pop(dds.VARIABLE, None)
            command = ["ros2", "launch", "--noninteractive", *arguments]
            process = stack.enter_context(
                subprocess.Popen(command, stdout=log, stderr=log, env=own)
            )
            stack.callback(process.send_signal, signal.SIGINT)
            return process, (tmp_path / "output").read_text

        yield launch


def parameters(client, *names):
    values = client.call(GetParameters, "get_parameters", names=names).values
    return list(map(parameter_value_to_python, values))


def node_ids(log):
    starts = (
        line for line in log().splitlines() if "segment_node" in line and "started with" in line
    )
    return [int(line.rpartition("[")[2].rstrip("]")) for line in starts]


@pytest.mark.parametrize("query", ["42", 'it\'s: "red" # cup', '{"target": {"op": "describe"}}'])
def test_a_query_stays_text_and_other_values_come_from_the_file(launch, client, idle, query):
    given = {"query": query, "params_file": idle, "use_sim_time": "true", "modle": "cpu"}
    given["namespace"] = client.get_namespace()
    _, log = launch("orvos_ros", "segment.launch.py", *(f"{n}:={v}" for n, v in given.items()))
    assert parameters(client, "query", "autostart", "use_sim_time") == [query, False, True]
    assert "no launch argument modle; the nearest is model" in log()


def test_in_a_parent_it_takes_only_what_is_passed_and_is_respawned(launch, client, idle, tmp_path):
    text = PARENT.format(namespace=client.get_namespace(), arguments=f"params_file={str(idle)!r}")
    (parent := tmp_path / "parent.launch.py").write_text(text)
    _, log = launch(parent)
    assert parameters(client, "query", "model", "use_sim_time") == ["a cup", "auto", True]
    (first,) = node_ids(log)
    has_profile = dds.VARIABLE.encode() in Path(f"/proc/{first}/environ").read_bytes()
    assert has_profile == bool(dds.large_image_profile({}, tmp_path))
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: len(node_ids(log)) == 2)


def test_a_bad_set_up_ends_the_node_alone_and_for_good(launch, client, tmp_path):
    text = PARENT.format(namespace=client.get_namespace(), arguments="pacing='fast'")
    (parent := tmp_path / "parent.launch.py").write_text(text)
    process, log = launch(parent)
    wait_for(lambda: "exit code 2" in log())
    time.sleep(3)  # Past the delay of a respawn.
    assert (process.poll(), len(node_ids(log))) == (None, 1)


@pytest.mark.parametrize("file", ["segment.launch.py", "demo.launch.py"])
def test_on_its_own_a_bad_set_up_ends_the_launch(launch, file):
    process, log = launch("orvos_ros", file, "pacing:=fast")
    process.wait(60)
    assert "parameter pacing" in log()
