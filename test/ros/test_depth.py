"""Poses and clouds from the real node, on a made scene of known geometry."""

from array import array

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CompressedImage, Image, PointCloud2

from harness.ball import ball
from harness.fakes import colour_segmenter, wait_for
from harness.room import Block, camera_at, view
from harness.ros_client import DepthCamera, header, xyz
from orvos_core import Distortion
from orvos_ros.conversions import stamp_seconds
from orvos_ros.depth_input import Pairing
from orvos_ros.msg import Target
from orvos_ros.segment_node import SegmentNode

RGB, DEPTH, SEEN = ball()


@pytest.fixture
def poses(client):
    client.listen(PoseStamped, "orvos/pose")
    client.listen(PointCloud2, "orvos/cloud")
    return client.got["pose"]


@pytest.mark.parametrize("is_compressed", [False, True])
def test_the_pose_is_right_to_a_centimetre(start, client, poses, is_compressed):
    start(pacing="lockstep")
    camera = DepthCamera(client, *[CompressedImage] * is_compressed)
    if is_compressed:
        png = cv2.imencode(".png", (DEPTH.metres * 1000).astype(np.uint16))[1].tobytes()
        message = CompressedImage(format="16UC1; compressedDepth", data=array("B", bytes(12) + png))
        message.header = header(5)
        camera.depth.publish(message)
    else:
        camera.send(DEPTH.metres, header(5))
    (instance,) = client.exchange(RGB, 5)[0].instances
    (pose,), (cloud,) = wait_for(lambda: poses), wait_for(lambda: client.got["cloud"])
    assert pose.header == cloud.header == header(5)
    assert xyz(pose.pose.position) == pytest.approx(SEEN.mean(axis=0), abs=0.005)
    assert (instance.has_position, instance.position) == (True, pose.pose.position)
    assert xyz(instance.extent)[:2] == pytest.approx([0.12, 0.12], abs=0.01)
    points = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, 3)
    assert len(points) > 0.98 * len(SEEN)
    assert np.linalg.norm(points - (0.15, -0.08, 0.8), axis=1) == pytest.approx(0.06, abs=0.002)


def test_live_each_pose_has_its_own_frames_stamp_and_depth_though_that_comes_late(
    start, client, poses
):
    start().sam.delay_s = 0.1
    camera, truth = DepthCamera(client), {}
    while len(poses) < 30:
        seconds = next(client.stamps)
        rgb, depth, seen = ball((0, 0, 1.5 - len(truth) % 100 * 0.01))
        truth[seconds] = seen.mean(axis=0)
        client.exchange(rgb, seconds)
        camera.send(depth.metres, header(seconds))  # After its image, as drivers do.
        assert len(truth) < 2000
    stamps = [stamp_seconds(pose.header) for pose in poses]
    assert len(set(stamps)) == len(stamps)
    shown = [stamp_seconds(t.header) for t in client.got["target"] if t.present]
    assert stamps[:20] == shown[:20]
    for stamp_s, pose in zip(stamps, poses.copy(), strict=False):
        assert xyz(pose.pose.position) == pytest.approx(truth[stamp_s], abs=0.004)


def test_depth_that_does_not_fit_gives_no_pose_and_a_diagnostic(start, client, poses):
    start(pacing="lockstep")
    camera, elsewhere = DepthCamera(client), header(3)
    elsewhere.frame_id = "depth_optical_frame"
    faults = [
        (DEPTH.metres, header(0.5), "out of date"),
        (DEPTH.metres[::2, ::2], header(2), "not aligned with the image: 160x120"),
        (DEPTH.metres, elsewhere, "not aligned with the image: 320x240 in 'depth_optical_frame'"),
    ]
    for seconds, (metres, depth_header, cause) in enumerate(faults, 1):
        camera.send(metres, depth_header)
        target, _ = client.exchange(RGB, seconds)
        assert (target.state, target.instances[0].has_position) == (Target.PRESENT, False)
        assert cause in client.status()[0].message
    camera.send(DEPTH.metres, header(4))
    client.exchange(RGB, 4)
    assert [pose.header for pose in wait_for(lambda: poses)] == [header(4)]


def test_a_pairing_waits_only_while_a_nearer_depth_image_may_come():
    pairing = Pairing(header(10), deadline=0)
    for stamp_s, is_final in ((50, False), (9.99, False), (10.023, True)):
        pairing.offer(CompressedImage(header=header(stamp_s)))
        assert pairing.is_final == is_final
    assert pairing.message.header == header(9.99)


@pytest.mark.parametrize(("geometry", "is_undistorted"), [("auto", True), ("rectified", False)])
def test_a_raw_image_is_undistorted_by_its_camera_info(start, client, geometry, is_undistorted):
    start(pacing="lockstep", image_geometry=geometry)
    lens, block = Distortion((-0.3, 0.1, 0.0, 0.0, 0.0)), Block((0.65, 1.5, 0.06))
    camera = DepthCamera(client, d=lens.coefficients, distortion_model="plumb_bob")
    (instance,) = camera.show(*view(camera_at(), block, distortion=lens))[0].instances
    assert (abs(instance.position.x - 0.635) < 0.015) == is_undistorted


def test_depth_that_never_comes_gets_a_warning_with_the_candidates(spin, client):
    remap = ["--ros-args", "-r", "depth:=camera/aligned_depth_to_color/image_raw"]
    node = SegmentNode(
        lambda *_: colour_segmenter(), namespace=client.get_namespace(), cli_args=remap
    )
    assert spin(node).start()
    client.create_publisher(Image, "camera/depth/image_rect_raw", 1)
    client.connect()
    wait_for(lambda: client.exchange(RGB) and "no depth has come" in client.status()[0].message)
    warning = client.logged("no depth has come")
    assert "camera/depth/image_rect_raw" in warning
    assert "align_depth.enable:=true" in warning
