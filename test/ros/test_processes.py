"""The installed executables as processes, with the real models."""

import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import String

from harness.fakes import wait_for
from harness.ros_client import command, pixels
from harness.teaching import squares
from orvos_core.types.geometry import mask_iou
from orvos_ros.msg import Target


@pytest.fixture
def launch(client):
    with ExitStack() as stack:

        def launch(executable, **parameters):
            process = stack.enter_context(
                subprocess.Popen(command(executable, client.get_namespace(), **parameters))
            )
            stack.callback(process.kill)
            return process

        yield launch


def test_a_repeated_query_finds_bottles_and_no_giraffe(launch, client, data):
    def insist(query, state):
        """Publish every second, as ros2 topic pub does."""
        for _ in range(180):
            client.query.publish(String(data=query))
            time.sleep(1)
            for target in client.got["target"]:
                if (target.query, target.state) == (query, state):
                    return target
        pytest.fail(f"{query} never became {state}")

    def mask_for(target):
        return pixels(
            wait_for(
                lambda: next((m for m in client.got["mask"] if m.header == target.header), None)
            )
        )

    sent = []
    client.create_subscription(Image, "image", lambda image: sent.append(image.header), 200)
    node = launch("segment_node", model="cpu")
    client.status(timeout_s=120)
    camera = launch("player_node", video=data / "clips/bottle-detection.mp4")

    found = insist("the bottle", Target.PRESENT)
    assert all(i.box.height > 2 * i.box.width for i in found.instances)
    assert mask_for(found).shape == (360, 640)
    assert 0.01 < mask_for(found).mean() / 255 < 0.2
    assert not mask_for(insist("a giraffe", Target.ABSENT)).any()
    assert not any(t.present for t in client.got["target"] if t.query == "a giraffe")

    for process in (camera, node):
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    heard = [m.header for m in client.got["mask"] if m.header.stamp.sec > sent[0].stamp.sec]
    assert heard
    assert sum(header not in sent for header in heard) <= 1  # The camera may stop mid-delivery.


def test_a_checkpoint_answers_its_own_queries_and_refuses_others(launch, client, checkpoint):
    launch("segment_node", model=checkpoint, pacing="lockstep", query="the red one")
    client.status(timeout_s=120)
    client.connect()
    rgb, masks = squares(102, 0)
    target, mask = client.exchange(rgb)
    assert (target.state, target.source) == (Target.PRESENT, Target.REASONED)
    assert mask_iou(mask > 0, masks["the red one"]) > 0.6
    client.ask("the blue one")
    target, mask = client.exchange(rgb)
    assert (target.state, mask.any()) == (Target.UNSUPPORTED, False)


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("segment_node", {"pacing": "fast"}, "parameter pacing"),
        ("segment_node", {"queue_size": "many"}, "parameter queue_size"),
        ("segment_node", {"device": "cuda:63"}, "cuda:63 was asked for"),
        ("player_node", {"video": "nope.mp4"}, "no such file"),
    ],
)
def test_a_bad_set_up_exits_with_its_cause(executable, parameters, cause):
    done = subprocess.run(
        command(executable, **parameters), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
