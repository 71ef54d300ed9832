"""A camera that stops, a model that hangs, and Ctrl-C in the middle of one."""

import signal
import subprocess
import sys
import time
import weakref

import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from orvos_ros import segment_node
from orvos_ros.conversions import image_message
from orvos_ros.msg import Target
from test.fakes import colour_segmenter, scene, wait_for
from test.ros.client import command, header

RED = scene(red=(20, 20, 40, 40))
HANGS_ON_GREEN = """
import sys, time
from orvos_ros import process
from orvos_ros.segment_node import SegmentNode
from test.fakes import colour_segmenter

segmenter = colour_segmenter()
reasoner = segmenter.models.reasoner
decide = reasoner.decide

def hang(frame, state, interrupt):
    if state.query == "green":
        print("stuck", flush=True)
        time.sleep(600)
    return decide(frame, state, interrupt)

reasoner.decide = hang
sys.exit(process.run(lambda: SegmentNode(lambda *_: segmenter)))
"""


def test_present_goes_false_when_good_frames_stop_and_true_when_they_return(start, client):
    start(camera_timeout_s=0.5)
    client.connect()
    client.until(Target.PRESENT, RED)
    junk = image_message(RED, header(1))
    junk.data = junk.data[:9]
    wait_for(lambda: client.camera.publish(junk) or not client.got["present"][-1].data)
    last = wait_for(
        lambda: client.got["target"][-1].state == Target.STALE and client.got["target"]
    )[-1]
    assert (last.instances, "no good image" in last.reason) == ([], True)
    client.until(Target.PRESENT, RED)
    client.go("DEACTIVATE")
    wait_for(lambda: not client.got["present"][-1].data)


@pytest.fixture(params=["live", "lockstep"])
def stuck(request, client):
    """Starts the node as a process, and lets its model hang."""
    nodes = []

    def start(**parameters):
        arguments = command(
            "", client.get_namespace(), query="red", pacing=request.param, **parameters
        )
        nodes.append(
            subprocess.Popen(
                [sys.executable, "-c", HANGS_ON_GREEN, *arguments[1:]], stdout=subprocess.PIPE
            )
        )
        client.connect()
        client.until(Target.PRESENT, RED)
        client.ask("green")
        client.send(RED)
        assert nodes[0].stdout.readline() == b"stuck\n"
        return nodes[0]

    yield start
    for node in nodes:
        node.kill()
        node.communicate()


def test_a_hung_model_gives_error_and_then_a_failing_exit(stuck, client):
    assert stuck(hang_timeout_s=1.0).wait(20) == 1
    target, status = client.got["target"][-1], client.got["diagnostics"][-1].status[0]
    assert (target.state, target.query, target.present) == (Target.ERROR, "green", False)
    assert not client.got["present"][-1].data
    assert (status.level, status.message) == (DiagnosticStatus.ERROR, target.reason)


def test_ctrl_c_does_not_wait_for_a_model(stuck):
    node = stuck()
    node.send_signal(signal.SIGINT)
    time.sleep(0.1)
    node.send_signal(signal.SIGINT)
    assert node.wait(20) == 0


def test_a_failed_import_names_the_interpreter_and_the_remedy():
    done = subprocess.run(
        [sys.executable, "-I", "-S", command("segment_node")[0]], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert f"{sys.executable} cannot import" in done.stderr
    assert "orvos doctor" in done.stderr


def test_models_that_a_pass_held_through_a_cleanup_are_released_after_it(spin, client, monkeypatch):
    loaded = []

    def load(*_):
        segmenter = colour_segmenter()
        reasoner = segmenter.models.reasoner
        reasoner.cycle = reasoner
        reasoner.open.clear()
        loaded.append(weakref.ref(reasoner))
        return segmenter

    monkeypatch.setattr(segment_node, "_TRIM_PERIOD_S", 0.5)
    spin(segment_node.SegmentNode(load, namespace=client.get_namespace()))
    client.go("CONFIGURE", "ACTIVATE")
    client.connect()
    client.ask("red")
    client.exchange(RED)
    (reasoner,) = loaded
    wait_for(lambda: reasoner().stamps)
    client.go("DEACTIVATE", "CLEANUP")
    reasoner().open.set()
    wait_for(lambda: reasoner() is None)
