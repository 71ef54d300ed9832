"""A camera that stops, a model that hangs, and Ctrl-C in the middle of one."""

import itertools
import signal
import subprocess
import sys
import time
import weakref

import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from harness.fakes import colour_segmenter, scene, wait_for
from harness.ros_client import command, header
from orvos_ros import segment_node
from orvos_ros.conversions import image_message
from orvos_ros.msg import Target

RED = scene(red=(20, 20, 40, 40))
HANGS_ON_GREEN = """
import sys, time
from orvos_ros import process
from orvos_ros.segment_node import SegmentNode
from harness.fakes import scene_segmenter

segmenter = scene_segmenter()
reasoner = segmenter.models.reasoner
decide = reasoner.decide

def hang(frame, state, *rest):
    if state.query == "green":
        print("stuck", flush=True)
        time.sleep(600)
    return decide(frame, state, *rest)

def hang_on_green(frame):
    if (frame.rgb == (0, 255, 0)).all(axis=2).any():
        print("stuck", flush=True)
        time.sleep(600)

reasoner.decide, segmenter.models.detect.enter = hang, hang_on_green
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


def test_rewinds_are_counted_and_repeated_images_are_warned_of(start, client):
    start(pacing="lockstep")
    client.connect()
    for seconds in (110, 111, 110.999, 112, 50):
        client.exchange(RED, seconds)
    assert client.status()[1]["rewinds"] == "1"
    status = wait_for(
        lambda: (
            client.exchange(RED) and (s := client.status()[0]).level == DiagnosticStatus.WARN and s
        )
    )
    assert "repeats its last image" in status.message
    assert client.exchange(RED)[0].present


def test_the_log_gives_the_reason_for_stale(start, client):
    reasoner = start(colour_segmenter(max_reasoned_age_s=1)).reasoner
    client.connect()
    client.until(Target.PRESENT, RED)
    reasoner.open.clear()
    views = itertools.cycle(scene(red=(x, 20, x + 20, 40)) for x in (22, 24, 22, 20))
    target = wait_for(lambda: (t := client.exchange(next(views))[0]).state == Target.STALE and t)
    assert client.logged(target.reason).startswith("STALE")


@pytest.fixture(params=["live", "lockstep"])
def stuck(request, client):
    """Starts the node as a process, and lets its model hang."""
    nodes = []

    def start(rgb=RED, **parameters):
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
        client.send(rgb, next(client.stamps) + 1)
        assert nodes[0].stdout.readline() == b"stuck\n"
        return nodes[0]

    yield start
    for node in nodes:
        node.kill()
        node.communicate()


@pytest.mark.parametrize("rgb", [RED, scene(green=(9, 9, 30, 30))], ids=["reasoner", "detector"])
def test_a_hung_model_gives_error_and_then_a_failing_exit(stuck, client, rgb):
    assert stuck(rgb, hang_timeout_s=1.0).wait(20) == 1
    statuses = [status for report in client.got["diagnostics"] for status in report.status]
    *_, status = (one for one in statuses if one.name == f"{client.get_namespace()}/orvos")
    target = client.got["target"][-1]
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
