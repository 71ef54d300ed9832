"""Readings and rivals on the wire, and queries that are JSON or that must be refused."""

import json
import struct
import subprocess
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters

from harness.fakes import jackets_segmenter, scene, two_jackets, wait_for
from harness.ros_client import command
from orvos_ros.msg import Target

RED = scene(red=(20, 20, 40, 40))
JSON = json.dumps({"target": {"op": "describe", "details": ["it's  \\ caf\u00e9 #1: " * 9] * 9}})


def serialized(data):
    """A String of any bytes, as a C++ node can send."""
    return b"\0\1\0\0" + struct.pack("<I", len(data) + 1) + data + b"\0"


def parameter(client):
    return client.call(GetParameters, "get_parameters", names=["query"]).values[0].string_value


def test_a_target_explains_itself_and_absence_is_healthy(start, client):
    start(jackets_segmenter(), query="a jacket", pacing="lockstep")
    client.connect()
    target, _ = client.exchange(two_jackets())
    (rival,) = target.rivals
    assert (target.reading, target.instances[0].id) == ("a jacket, as read", 70)
    assert (rival.id, rival.tied, rival.box.x_offset, rival.box.height) == (71, True, 100, 20)
    target, _ = client.exchange(scene())
    assert (target.state, target.reason, target.rivals) == (Target.ABSENT, "no jacket in view", [])
    assert client.status()[0].level == DiagnosticStatus.OK
    assert not any("no jacket" in log.msg for log in client.got["rosout"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"x" * 501, "limit is 500"), (b"{" * 9000, "limit is 8000"), (b"caf\xe9", "not valid UTF-8")],
    ids=["long", "long JSON", "Latin-1"],
)
def test_a_refused_message_ends_the_old_query(start, client, data, cause):
    start()
    client.connect()
    client.until(Target.PRESENT, RED)
    wait_for(client.query.get_subscription_count)
    client.query.publish(serialized(data))
    assert client.logged(cause)
    target, mask = client.exchange(RED)
    assert (target.state, cause in target.reason, mask.any()) == (Target.UNSUPPORTED, True, False)
    wait_for(lambda: client.got["active_query"][-1].data == target.query)
    assert parameter(client) == ""
    client.go("DEACTIVATE", "ACTIVATE")
    client.destroy_publisher(client.camera)
    client.connect()
    assert client.exchange(RED)[0].state == Target.UNSUPPORTED
    client.ask("red")
    client.until(Target.PRESENT, RED)


def test_a_refused_parameter_tells_its_caller_and_json_stays_whole(start, client):
    start(pacing="lockstep")
    client.connect()
    assert "limit is 500" in client.set_parameter("query", "x" * 501).reason
    assert client.exchange(RED)[0].present
    assert client.set_parameter("query", JSON).successful
    assert client.exchange(RED)[0].query == JSON


def test_bare_json_on_the_command_line_is_a_string(client):
    arguments = command("segment_node", client.get_namespace(), query=JSON, autostart=False)
    with subprocess.Popen([sys.executable, *arguments]) as node:
        try:
            assert wait_for(lambda: client.got["active_query"], 60)[0].data == JSON
        finally:
            node.terminate()


@pytest.mark.parametrize(
    ("argument", "line", "cause"),
    [
        (b"query:=caf\xe9", b"model: cpu", "not valid UTF-8"),
        (b"model:=cpu", b"query: caf\xe9", "Couldn't parse params file"),
        (b"model:=cpu", b'query: {"target": {"op": "describe"}}', "put JSON in single quotes"),
    ],
)
def test_a_bad_query_at_start_up_is_named(tmp_path, argument, line, cause):
    (path := tmp_path / "params.yaml").write_bytes(b"/**:\n  ros__parameters:\n    " + line)
    arguments = [*command("segment_node", autostart=False), "-p", argument, "--params-file", path]
    ended = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)
    assert cause in ended.stderr.splitlines()[-1]
