"""The real node on real rclpy. The networks are fakes, so that timing can be forced."""

import time
from array import array

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from harness.fakes import mask_of, scene, wait_for
from harness.ros_client import header, pixels
from orvos_ros.conversions import image_message, stamp_seconds
from orvos_ros.msg import Target

BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_either_kind_of_camera_gets_masks_with_its_headers(start, client, qos):
    start()
    client.connect(qos=qos)
    client.until(Target.PRESENT, BOTH)
    seconds = next(client.stamps) + 1e-6
    target, mask = client.exchange(BOTH, seconds)
    assert np.array_equal(mask, mask_of(BOTH, "red") * 255)
    assert client.got["mask"][-1].encoding == "mono8"
    assert client.got["mask"][-1].header == target.header == header(seconds)
    assert [p.data for p in client.got["present"]] == [t.present for t in client.got["target"]]


def test_a_misspelt_topic_is_named_with_what_is_there(start, client):
    client.create_publisher(Image, "imgae", 1)
    client.create_publisher(String, "image", 1)
    start()
    space = client.get_namespace()
    warning = client.logged(f"no image on {space}/image")
    assert f"{space}/client (std_msgs/msg/String)" in warning
    assert f"{space}/imgae (sensor_msgs/msg/Image)" in warning
    assert client.status()[0].level == DiagnosticStatus.WARN


def test_bad_frames_are_counted_and_are_not_absent(start, client):
    start(pacing="lockstep")
    client.connect()
    for size in (100, 0):
        message = image_message(BOTH, header(1))
        message.data = message.data[:size]
        client.camera.publish(message)
    target, _ = client.exchange(BOTH, 2)
    assert (target.state, target.header) == (Target.PRESENT, header(2))
    assert client.logged("needs 57600 bytes but has 100")
    assert client.status()[1]["bad_frames"] == "2"
    (instance,) = target.instances
    assert (instance.box.x_offset, instance.box.width, instance.area, instance.centroid.y) == (
        20,
        20,
        400,
        29.5,
    )


def test_compressed_images_work_and_junk_is_skipped(start, client):
    start(pacing="lockstep")
    client.connect(CompressedImage)
    for t, data in enumerate([b"junk", cv2.imencode(".png", BOTH[..., ::-1])[1].tobytes()]):
        client.camera.publish(
            CompressedImage(header=header(t), format="png", data=array("B", data))
        )
    (mask,) = wait_for(lambda: client.got["mask"])
    assert mask.header == header(1)
    assert np.array_equal(pixels(mask) > 0, mask_of(BOTH, "red"))


def test_the_encoding_parameter_overrides_the_label(start, client):
    start(pacing="lockstep", encoding="bgr8")
    client.connect()
    assert client.exchange(BOTH[..., ::-1])[0].present


def test_live_output_keeps_up_with_a_slow_model(start, client):
    reasoner = start().reasoner
    reasoner.delay_s = 0.3
    client.connect()
    client.until(Target.PRESENT, BOTH)
    for _ in range(90):
        time.sleep(1 / 30)
        target, _ = client.exchange(BOTH)
        assert target.present
        assert target.reasoned_age < 1.5
    values = client.status()[1]
    assert values["published_frames"] == values["received_frames"]
    assert int(values["reasoned_frames"]) < int(values["received_frames"]) / 3


def test_lockstep_drops_the_oldest_from_a_bounded_queue(start, client):
    reasoner = start(pacing="lockstep", queue_size=3).reasoner
    client.connect()
    reasoner.open.clear()
    for t in range(6):
        client.send(BOTH, t)
        wait_for(lambda: reasoner.stamps)
        time.sleep(0.05)
    wait_for(lambda: client.status()[1]["dropped_frames"] == "2")
    reasoner.open.set()
    wait_for(lambda: len(client.got["target"]) == 4)
    assert [stamp_seconds(t.header) for t in client.got["target"]] == [0, 3, 4, 5]
    assert client.logged("1 dropped so far")


def test_rewinds_zero_stamps_and_new_sizes_all_get_their_mask(start, client):
    reasoner = start(pacing="lockstep").reasoner
    client.connect()
    for t in (10, 11, 12, 10, 11, 0, 0):
        assert client.exchange(BOTH, t)[0].present
    assert [state.stamps for state in reasoner.states] == [[10, 11, 12], [10, 11], [0]]
    for size in [(640, 480), (1280, 720), (481, 641)]:
        rgb = scene(size, red=(300, 200, 450, 400))
        assert np.array_equal(client.exchange(rgb)[1] > 0, mask_of(rgb, "red"))


def test_a_query_repeats_changes_and_clears(start, client):
    reasoner = start(query="").reasoner
    client.connect()
    assert client.exchange(BOTH)[0].state == Target.NO_QUERY
    client.ask("red")
    client.until(Target.PRESENT, BOTH)
    for text in ["red", "red "]:
        client.query.publish(String(data=text))
    assert client.exchange(BOTH)[0].present
    assert len(reasoner.states) == 1
    client.ask("green")
    assert (
        client.call(GetParameters, "get_parameters", names=["query"]).values[0].string_value
        == "green"
    )
    client.ask("")
    assert client.exchange(BOTH)[0].state == Target.NO_QUERY
    assert [message.data for message in client.got["active_query"]] == ["", "red", "green", ""]


def test_a_frame_under_way_comes_out_under_the_new_query(start, client):
    reasoner = start(pacing="lockstep").reasoner
    client.connect()
    reasoner.open.clear()
    client.send(BOTH)
    wait_for(lambda: reasoner.stamps)
    client.ask("green")
    reasoner.open.set()
    (mask,) = wait_for(lambda: client.got["mask"])
    assert np.array_equal(pixels(mask) > 0, mask_of(BOTH, "green"))


def test_reset_forgets_history_and_keeps_the_query(start, client):
    start()
    client.connect()
    before = client.until(Target.PRESENT, BOTH)[0]
    assert client.call(Trigger, "reset").success
    assert client.exchange(BOTH)[0].state == Target.SEARCHING
    assert client.until(Target.PRESENT, BOTH)[0].instances[0].id > before.instances[0].id


def test_the_overlay_is_drawn_for_a_subscriber(start, client):
    start(pacing="lockstep")
    client.listen(Image, "orvos/overlay")
    client.connect()
    client.exchange(BOTH)
    (overlay,) = wait_for(lambda: client.got["overlay"])
    assert (overlay.encoding, overlay.header) == ("rgb8", client.got["mask"][0].header)
    assert pixels(overlay)[30, 30, 1] > 0
    assert np.array_equal(pixels(overlay)[50:], BOTH[50:])


def test_a_model_failure_reaches_the_diagnostics(start, client):
    start(pacing="lockstep").reasoner.error = RuntimeError("broke")
    client.connect()
    assert client.exchange(BOTH)[0].state == Target.ERROR
    status, _ = client.status()
    assert (status.level, status.message) == (DiagnosticStatus.ERROR, "RuntimeError: broke")


def test_the_lifecycle_and_what_may_change_in_it(start, client):
    go, set_parameter = client.go, client.set_parameter
    start(autostart=False)
    assert "'live' or 'lockstep'" in set_parameter("pacing", "fast").reason
    assert set_parameter("pacing", "lockstep").successful
    go("CONFIGURE", "ACTIVATE")
    client.connect()
    assert client.exchange(BOTH)[0].source == Target.REASONED
    assert "unconfigured" in set_parameter("pacing", "live").reason
    go("DEACTIVATE")
    wait_for(lambda: not client.camera.get_subscription_count())
    assert set_parameter("query", "green").successful
    go("CLEANUP", "CONFIGURE", "ACTIVATE")
    client.connect()
    assert np.array_equal(client.exchange(BOTH)[1] > 0, mask_of(BOTH, "green"))
    go("ACTIVE_SHUTDOWN")
