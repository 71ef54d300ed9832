"""Positions, velocities and boxes in a fixed frame, from a camera that moves."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from harness.ball import INTRINSICS
from harness.fakes import colour_segmenter, mask_of, scene_segmenter, wait_for
from harness.room import Block, camera_at, view
from orvos_core import BadFrameError, Depth, Distortion
from orvos_core.engine.workers import Stage, Ticket
from orvos_core.perception.positions import surface_of
from orvos_core.types.oriented_box import fit_box
from orvos_core.video.spatial import Spatial

CUP = Block((0.0, 1.5, 0.04), (0.08, 0.08, 0.08))
PACINGS = pytest.mark.parametrize("pacing", ["lockstep", "live"])


def driven(t):
    return camera_at(-0.2 + 0.3 * t, 0.2 * t, yaw_deg=-8 + 12 * t)


def let_the_models_catch_up(stream):
    """However busy the machine is."""
    if workers := stream._pacing.workers:
        for stage in Stage:
            workers[stage].submit(int, Ticket()).result()


def play(stream, block_at, frames=45):
    """The instances at 30 Hz, once the target has been found."""
    rgb, depth = view(driven(0), block_at(0))
    stamps = itertools.count(0, 1 / 30)
    wait_for(lambda: stream.step(rgb, next(stamps), depth, driven(0)).present)
    for t in np.arange(1, frames) / 30:
        rgb, depth = view(driven(t), block_at(t))
        if (result := stream.step(rgb, next(stamps), depth, pose=driven(t))).present:
            yield t, result.instances[0]
        let_the_models_catch_up(stream)


@PACINGS
def test_a_still_object_stays_within_2_cm_on_every_frame(pacing):
    with colour_segmenter().stream("red", pacing) as stream:
        seen = [one for _, one in play(stream, lambda t: CUP)]
    positions = np.array([one.position for one in seen])
    assert len(positions) > 20
    assert np.linalg.norm(positions - positions.mean(axis=0), axis=1).max() < 0.02
    assert np.linalg.norm(positions.mean(axis=0) - CUP.centre) < 0.04
    assert np.linalg.norm(seen[-1].velocity) < 0.02


@PACINGS
@pytest.mark.parametrize("velocity", [(0.3, 0, 0), (-0.15, 0.4, 0)])
def test_a_moving_objects_velocity_is_right_to_a_tenth(pacing, velocity):
    with colour_segmenter().stream("red", pacing) as stream:
        seen = list(
            play(stream, lambda t: CUP._replace(centre=CUP.centre + np.multiply(velocity, t)))
        )
    errors = [np.subtract(one.velocity, velocity) for t, one in seen if t > seen[0][0] + 0.5]
    assert np.linalg.norm(errors, axis=1).max() < 0.1 * np.linalg.norm(velocity)


def test_a_frame_without_its_pose_has_no_position_in_another_frame():
    stream, (rgb, depth) = scene_segmenter().stream("red"), view(driven(0), CUP)
    assert stream.step(rgb, 0, depth, driven(0)).instances[0].position
    assert stream.step(rgb, 1, depth).instances[0].position is None
    assert [one.position for one in stream.camera.objects] == [None]


def test_depth_that_comes_late_is_measured_with_its_own_frame():
    stream, come, located = colour_segmenter().stream("red", "live"), set(), {}
    for t in range(1, 2000):
        block = CUP._replace(centre=(0.1 * np.sin(t / 10), 1.5, 0.04))
        rgb, depth = view(camera_at(), block)
        spatial = Spatial(lambda d=depth: d, camera_at, has_come=lambda t=t: t in come)
        result = stream.process(stream.camera.observe(rgb, t / 30, spatial, header=t))
        come.add(t - 1)
        let_the_models_catch_up(stream)
        located |= {one.header: one.instances[0].position[0] for one in result.located}
        if len(located) > 8 and result.located:
            break
    stream.close()
    assert result.instances[0].surface.stamp_s == pytest.approx((t - 2) / 30)
    assert located == pytest.approx({t: 0.1 * np.sin(t / 10) for t in located}, abs=0.01)


@pytest.mark.parametrize(
    "pose", [np.eye(3), np.eye(4) * np.nan, np.eye(4) * 2, np.diag([1, 1, -1, 1]), driven(1).T, "a"]
)
def test_a_pose_that_is_not_rigid_is_refused(pose):
    with pytest.raises(BadFrameError, match="a pose must be"):
        colour_segmenter().stream("red").step(view(driven(0))[0], 0, pose=pose)


@given(st.floats(0, 180), st.floats(-0.3, 0.3), st.floats(0, 0.002))
def test_an_oriented_box_has_the_blocks_sides_and_heading(yaw_deg, x, noise_m):
    block, pose = Block((x, 0.9, 0.05), (0.3, 0.16, 0.1), yaw_deg), camera_at(z=0.7, pitch_deg=-35)
    rgb, depth = view(pose, block)
    depth.metres[:] += np.random.default_rng(0).normal(0, noise_m, (240, 320))
    box = surface_of(mask_of(rgb, "red"), depth).transformed(pose).oriented_box
    assert box.size == pytest.approx(block.size, abs=0.02)
    assert box.centre == pytest.approx(block.centre, abs=0.01)
    assert abs(box.rotation[:, 0] @ block.rotation[:, 0]) > np.cos(np.radians(4))
    assert Rotation.from_quat(box.quaternion).as_matrix() == pytest.approx(box.rotation)


def test_a_box_is_found_in_the_optical_frame_too_and_around_any_points():
    block, pose = Block((0, 0.9, 0.05), (0.3, 0.16, 0.1), 35), camera_at(z=0.7, pitch_deg=-35)
    rgb, depth = view(pose, block)
    box = surface_of(mask_of(rgb, "red"), depth).oriented_box
    assert box.size == pytest.approx(block.size, abs=0.015)
    line = np.linspace((0, 0, 1), (0.3, 0.4, 1), 50, dtype=np.float32)
    assert fit_box(line).size == pytest.approx((0.5, 0, 0), abs=0.01)
    assert fit_box(line[:1]).size == (0, 0, 0)


@pytest.mark.parametrize(
    "distortion", [Distortion((-0.3, 0.1, 0.001, 0, 0)), Distortion((0.05, 0.01, 0, 0), True)]
)
def test_an_unrectified_image_is_undistorted(distortion):
    points = np.array([[0.45, 0.3, 1.0], [-0.9, 0.1, 2.0]])
    project = (cv2.fisheye if distortion.is_fisheye else cv2).projectPoints
    lens = INTRINSICS.matrix, np.array(distortion.coefficients)
    pixels = project(points[:, None], np.zeros(3), np.zeros(3), *lens)[0].reshape(-1, 2)
    pose, block = camera_at(), CUP._replace(centre=(0.65, 1.5, 0.04))
    rgb, depth = view(pose, block, distortion=distortion)
    assert depth.points(pixels, points[:, 2]) == pytest.approx(points, abs=0.002)
    assert depth.pixels(points) == pytest.approx(pixels)

    def position(rgb, depth):
        return colour_segmenter().stream("red").step(rgb, 0, depth, pose).instances[0].position

    truth = position(*view(pose, block))
    assert position(rgb, depth) == pytest.approx(truth, abs=0.005)
    assert position(rgb, Depth(depth.metres, INTRINSICS)) != pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("step", [(0.25, 0), (0, 0.3), (0.15, 0.2)])
def test_the_robots_own_motion_moves_nothing_near_and_what_keeps_pace_with_it_is_moving(step):
    stream, flags = scene_segmenter().stream(), []
    for t in np.arange(7) / 4:
        x, y = np.multiply(step, t)
        parked = Block((0.15, 1.0, 0.45), colour="green")  # Far from the ground behind it.
        pose = camera_at(x, y, pitch_deg=-5)
        rgb, depth = view(pose, parked, Block((x - 0.35, y + 1.1, 0.2), (0.2, 0.2, 0.2)))
        (watched,) = stream.camera.observe(rgb, t, depth, pose=pose).watched.values()
        flags.append({one.label: one.history.moving for one in watched.scene.objects})
    assert flags[2:] == [{"cup": True, "bottle": False}] * 5


def turn(stream, yaws_deg, since_s, *blocks):
    for number, yaw_deg in enumerate(yaws_deg):
        rgb, depth = view(pose := camera_at(yaw_deg=yaw_deg), *blocks)
        stream.step(rgb, since_s + number / 4, depth, pose)
    return stream.camera.objects


def test_what_has_left_the_view_keeps_its_place_and_its_id_after_minutes():
    stream = scene_segmenter().stream()
    (before,) = turn(stream, [0, 0], 0, CUP)
    turn(stream, range(0, 60, 5), 0.5, CUP)
    (gone,) = turn(stream, [60] * 3, 300, CUP)
    assert (gone.id, gone.in_view, before.in_view) == (before.id, False, True)
    assert gone.position == pytest.approx(before.position, abs=0.02)
    assert 1 < gone.last_seen_s < 3
    (back,) = turn(stream, range(55, -5, -5), 301, CUP)
    assert (back.id, back.in_view) == (before.id, True)
