"""The node never goes back to an older query or lock in silence."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from rcl_interfaces.srv import GetParameters

from harness.fakes import scene, scene_segmenter, two_jackets, wait_for
from harness.ros_client import command
from orvos_ros.msg import Target
from orvos_ros.outputs import Outputs
from orvos_ros.srv import Lock

BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))
NODE = """
import sys
from orvos_ros import process
from orvos_ros.segment_node import SegmentNode
from harness.fakes import scene_segmenter

sys.exit(process.run(lambda: SegmentNode(lambda *_: scene_segmenter())))
"""


@pytest.fixture
def respawn(client):
    """Ends the last node with a signal, and runs the same command again. Returns its query."""
    nodes = []

    def respawn(state_dir=None, end=signal.SIGKILL):
        if nodes:
            nodes[-1].send_signal(end)
            nodes[-1].wait(20)
        client.got["active_query"].clear()
        arguments = command("", client.get_namespace(), query="red", pacing="lockstep")[1:]
        env = os.environ | ({"ORVOS_STATE_DIR": str(state_dir)} if state_dir else {})
        nodes.append(subprocess.Popen([sys.executable, "-c", NODE, *arguments], env=env))
        return wait_for(lambda: client.got["active_query"], 90)[0].data

    yield respawn
    nodes[-1].kill()
    nodes[-1].wait()


def first_target(client, rgb):
    """Of a node that has just begun, beside what discovery still lists of the one before."""
    client.got["target"].clear()
    return wait_for(lambda: client.send(rgb) or client.got["target"])[0]


def test_a_respawn_goes_on_with_the_last_query_and_a_later_launch_does_not(
    respawn, client, tmp_path
):
    assert respawn(tmp_path) == "red"
    client.connect()
    assert client.set_parameter("depth_tolerance_s", 0.5).successful
    client.ask("green")
    (instance,) = client.exchange(BOTH)[0].instances
    assert client.call(Lock, "lock", id=instance.id).success

    assert respawn(tmp_path, signal.SIGTERM) == "green"
    target = first_target(client, BOTH)
    assert (target.state, target.locked_id) == (Target.ABSENT, instance.id)
    assert "lost" in target.reason
    names = ["query", "depth_tolerance_s"]
    query, tolerance = client.call(GetParameters, "get_parameters", names=names).values
    assert (query.string_value, tolerance.double_value) == ("green", 0.5)

    client.ask('{"id": 1}')
    assert respawn(tmp_path, signal.SIGTERM) == '{"id": 1}'
    assert first_target(client, BOTH).state == Target.UNSUPPORTED

    assert respawn(tmp_path / "later", signal.SIGTERM) == "red"
    (path,) = tmp_path.glob("*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert respawn(tmp_path, signal.SIGTERM) == ""


def test_with_no_launch_folder_a_crash_leaves_no_query_and_a_clean_exit_no_trace(respawn, client):
    assert respawn() == "red"
    client.ask("green")
    assert respawn() == ""
    assert client.logged("respawned with no query")
    client.status()
    assert respawn(end=signal.SIGINT) == "red"


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
@pytest.mark.parametrize("more", [(), ("CLEANUP", "CONFIGURE")])
def test_a_lock_is_reported_lost_after_a_deactivation(start, client, pacing, more):
    start(scene_segmenter(), query="the leftmost red", pacing=pacing)
    client.connect()
    target, _ = client.until(Target.PRESENT, two_jackets())
    assert (target.locked, target.locked_id) == (False, 0)
    assert client.call(Lock, "lock", id=(id_ := target.instances[0].id)).success
    target, _ = client.exchange(two_jackets())
    assert (target.present, target.locked, target.locked_id) == (True, True, id_)
    client.go("DEACTIVATE", *more)
    wait_for(lambda: not client.got["target"][-1].present)
    assert client.got["target"][-1].locked_id == id_
    client.reactivate()
    for _ in range(20):
        target, _ = client.exchange(two_jackets())
        assert (target.state, target.locked_id) == (Target.ABSENT, id_)
        assert "lost" in target.reason
    assert client.call(Lock, "lock", id=0).success
    assert not client.until(Target.PRESENT, two_jackets())[0].locked


def test_an_id_names_no_other_object_after_a_cleanup(start, client):
    start(scene_segmenter(), query='{"id": 1}', pacing="lockstep")
    client.connect()
    assert client.exchange(BOTH)[0].present
    client.go("DEACTIVATE", "CLEANUP", "CONFIGURE")
    client.reactivate()
    target, _ = client.exchange(BOTH)
    assert (target.state, "forgotten" in target.reason) == (Target.UNSUPPORTED, True)


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
def test_of_lock_calls_before_a_frame_the_last_counts(start, client, pacing):
    start(scene_segmenter(), pacing=pacing)
    client.connect()
    a, b = (one.id for one in client.until(Target.PRESENT, two_jackets())[0].instances)
    for calls in ([0, a, b], [0, b]):
        assert all(client.call(Lock, "lock", id=id_).success for id_ in calls)
        target, _ = client.exchange(two_jackets())
        assert ([one.id for one in target.instances], target.locked_id) == ([b], b)
    client.ask("green")
    assert not client.call(Lock, "lock", id=b).success


def test_a_misspelt_parameter_is_named_with_the_nearest(start, client):
    start(self_maks="body")
    assert client.logged("there is no parameter self_maks; the nearest is self_mask")
    assert client.set_parameter("qurey", "green").reason.endswith("the nearest is query")


def test_a_slow_publish_holds_up_a_change_of_query_and_no_image(start, client, monkeypatch):
    entered, release, publish = threading.Event(), threading.Event(), Outputs.publish

    def slowly(*arguments):
        entered.set()
        assert release.wait(30)
        publish(*arguments)

    monkeypatch.setattr(Outputs, "publish", slowly)
    start(pacing="lockstep")
    client.connect()
    client.send(BOTH, 1)
    assert entered.wait(20)
    client.send(BOTH, 2)
    wait_for(lambda: client.status()[1]["received_frames"] == "2")
    release.set()
    client.ask("green")
    assert client.exchange(BOTH, 3)[0].query == "green"
