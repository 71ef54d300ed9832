"""The standard messages, which are made only while subscribed."""

import sys

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import Marker, MarkerArray

from harness.ball import ball
from harness.fakes import mask_of, scene, scene_segmenter, wait_for
from harness.room import Block, camera_at, view
from harness.ros_client import DepthCamera, header, pixels, xyz
from orvos_core import Instance, Result, State
from orvos_ros import conversions, outputs, standard_messages

TWO = view(camera_at(), Block((-0.2, 1.5, 0.06)), Block((0.2, 1.2, 0.06)))
BARE = scene((320, 240)), TWO[1]


def heard(client, kind, name):
    subscription = client.listen(kind, f"orvos/{name}")
    wait_for(lambda: client.count_publishers(subscription.topic_name))
    return client.got[name.split("/")[-1]]


def test_masks_markers_and_the_overlay_follow_the_target(start, client):
    start(scene_segmenter(), pacing="lockstep")
    ids, present = heard(client, Image, "instance_mask"), heard(client, Image, "present_mask")
    markers = heard(client, MarkerArray, "markers")
    overlays = heard(client, CompressedImage, "overlay/compressed")
    camera = DepthCamera(client)
    (target, mask), _ = camera.show(*TWO), camera.show(*BARE)
    wait_for(lambda: len(ids) == len(markers) == 2 and overlays)
    values = np.frombuffer(ids[0].data, "<u2").reshape(240, 320)
    assert (ids[0].encoding, ids[0].header, any(ids[1].data)) == ("mono16", target.header, False)
    for one in target.instances:
        assert (one.mask_value, np.count_nonzero(values == one.id)) == (one.id, one.area)
    assert [(m.header, pixels(m).tolist()) for m in present] == [(target.header, mask.tolist())]
    texts = [marker.text for marker in markers[0].markers if marker.text]
    assert texts == [f"cup {one.id}" for one in target.instances]
    boxes = [marker for marker in markers[0].markers if marker.type == Marker.CUBE]
    assert [box.pose for box in boxes] == [one.box_pose for one in target.instances]
    assert [marker.action for marker in markers[1].markers] == [Marker.DELETEALL]
    assert cv2.imdecode(np.array(overlays[0].data, np.uint8), 1).shape == (240, 320, 3)


def test_nothing_is_made_for_a_topic_that_nobody_reads(start, client, monkeypatch):
    for module, names in (
        (standard_messages, ["markers", "detections_2d", "detections_3d"]),
        (conversions, ["instance_mask_message", "jpeg_message", "cloud_message"]),
    ):
        for name in names:
            monkeypatch.delattr(module, name)
    start(pacing="lockstep")
    camera = DepthCamera(client)
    assert all(camera.show(*TWO)[0].present for _ in range(2))


def test_large_ids_get_values_of_their_own_in_16_bits():
    masks = np.eye(3, dtype=bool)[:, None]
    instances = tuple(map(Instance, (65536, 1, 1_000_000_001), (1.0,) * 3, masks))
    result = Result("", 0, (1, 3), State.PRESENT, instances=instances, header=header(0))
    values = list(np.frombuffer(conversions.instance_mask_message(result).data, "<u2"))
    assert values == [one.mask_value for one in conversions.target_message(result, "").instances]
    assert (values[1], len({0, *values})) == (1, 4)


def test_detections_have_the_instances_boxes(start, client):
    messages = pytest.importorskip("vision_msgs.msg", reason="vision_msgs has no wheel")
    start(scene_segmenter(), pacing="lockstep")
    flat = heard(client, messages.Detection2DArray, "detections")
    solid = heard(client, messages.Detection3DArray, "detections_3d")
    camera = DepthCamera(client)
    (target, _), _ = camera.show(*TWO), camera.show(*BARE)
    wait_for(lambda: len(flat) == len(solid) == 2)
    assert flat[0].header == solid[0].header == target.header
    assert not flat[1].detections + solid[1].detections
    for one, seen, placed in zip(
        target.instances, flat[0].detections, solid[0].detections, strict=True
    ):
        assert (seen.id, seen.results[0].hypothesis.class_id) == (str(one.id), "cup")
        assert seen.bbox.center.position.x == one.box.x_offset + one.box.width / 2
        assert (placed.bbox.center, placed.bbox.size) == (one.box_pose, one.box_size)


def test_without_vision_msgs_a_subscriber_is_told_of_the_package(start, client, monkeypatch):
    monkeypatch.setattr(outputs, "find_spec", lambda name: None)
    start()
    client.listen(Image, "orvos/detections")
    assert "needs the ROS package vision_msgs" in client.logged("orvos/detections needs")


def test_without_tf2_a_target_frame_fails_configure_and_names_it(start, client, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2_ros", None)
    with pytest.raises(AssertionError):
        start(target_frame="base_link")
    assert client.logged("need the ROS package tf2_ros_py")


def test_the_optical_frame_names_positions_and_masks_keep_the_images_header(start, client):
    start(pacing="lockstep", optical_frame="eye_optical")
    poses, (rgb, depth, seen) = heard(client, PoseStamped, "pose"), ball()
    target, mask = DepthCamera(client).show(rgb, depth)
    assert (target.header.frame_id, target.position_frame) == ("eye", "eye_optical")
    assert wait_for(lambda: poses)[0].header.frame_id == "eye_optical"
    assert xyz(poses[0].pose.position) == pytest.approx(seen.mean(axis=0), abs=0.005)
    assert np.array_equal(mask > 0, mask_of(rgb, "red"))
