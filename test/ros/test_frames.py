"""Positions through the real tf2, and both examples, with a camera that moves."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.parameter import Parameter
from rclpy.time import Time

from harness.fakes import command_segmenter, wait_for
from harness.room import Block
from harness.ros_client import Robot, xyz
from orvos_ros.action import Find

tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros has no wheel; it comes with ROS")

EXAMPLES = Path(__file__).parents[2] / "examples"
CUP = Block((0.0, 1.5, 0.04), (0.08, 0.08, 0.08))
SEEN = (0.0, 1.47, 0.05)
"""The centre of its visible side."""


@pytest.fixture
def robot(start, client):
    def robot(**values):
        frames = {"fixed_frame": "odom", "optical_frame": "optical", "query": "the cup"}
        start(command_segmenter(), **frames | values)
        client.listen(PoseStamped, "orvos/pose")
        return Robot(client)

    return robot


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
def test_a_still_object_keeps_its_place_in_the_fixed_frame_and_is_a_tf_frame(robot, client, pacing):
    buffer, robot = tf2_ros.Buffer(), robot(pacing=pacing)
    listener = tf2_ros.TransformListener(buffer, client)
    wait_for(lambda: robot.look(CUP).present)
    targets = [robot.look(CUP, x=n / 100, y=n / 200, yaw_deg=n / 2) for n in range(40)]
    poses = client.got["pose"]
    assert {p.header.frame_id for p in poses} == {targets[-1].position_frame} == {"odom"}
    assert len(poses) >= 0.95 * sum(target.present for target in targets) > 30
    assert (
        np.linalg.norm(np.subtract([xyz(p.pose.position) for p in poses], SEEN), axis=1).max()
        < 0.02
    )
    (instance,) = targets[-1].instances
    assert (instance.has_velocity, np.linalg.norm(xyz(instance.velocity)) < 0.03) == (True, True)
    for name in ("target", f"object_{instance.id}"):
        found = buffer.lookup_transform(
            "odom", f"{client.get_namespace()[1:]}/orvos/{name}", Time()
        )
        assert xyz(found.transform.translation) == pytest.approx(SEEN, abs=0.02)
    del listener


@pytest.mark.parametrize(("fixed", "speed"), [("odom", 0), ("", -0.32)])
def test_in_the_robots_frame_a_velocity_is_against_the_fixed_frame_if_any(
    robot, client, fixed, speed
):
    robot = robot(pacing="lockstep", target_frame="base_link", fixed_frame=fixed)
    (instance,) = [robot.look(CUP, y=n / 100) for n in range(20)][-1].instances
    assert xyz(instance.position) == pytest.approx((1.47 - 0.19, 0, 0.05), abs=0.015)
    assert xyz(instance.velocity) == pytest.approx((speed, 0, 0), abs=0.03)
    listing = client.got["objects"][-1]
    assert (listing.position_frame, listing.objects[0].position.x > 1) == ("base_link", True)


def test_a_missing_transform_is_a_diagnostic_and_no_pose_and_a_rewind_is_followed(robot, client):
    robot = robot(pacing="lockstep")
    assert robot.look(CUP, seconds=50).instances[0].has_position
    target = robot.look(CUP, seconds=51, has_tf=False)
    assert (target.present, target.instances[0].has_position) == (True, False)
    assert "no position in odom" in client.status()[0].message
    assert len(client.got["pose"]) == 1
    *_, target = (robot.look(CUP, seconds=5 + n, x=0.1) for n in range(3))
    assert xyz(target.instances[0].position) == pytest.approx(SEEN, abs=0.02)


def test_find_tells_where_and_when_it_last_saw_something(robot, client):
    robot = robot(pacing="lockstep", query="")
    for n in range(14):
        robot.look(CUP, yaw_deg=5 * n, seconds=90 + n / 4)
    found = client.find("where did you last see the cup?", lambda: robot.look(CUP, yaw_deg=65))
    assert (found.outcome, found.has_pose, any(found.mask.data)) == (
        Find.Result.LAST_SEEN,
        True,
        False,
    )
    assert xyz(found.pose.pose.position) == pytest.approx(SEEN, abs=0.025)
    assert 8 < found.age_s < 11
    assert [one.in_view for one in client.got["objects"][-1].objects] == [False]


def test_the_pick_example_gives_the_object_and_a_destination_that_is_out_of_view(robot, client):
    robot = robot(pacing="lockstep", query="", target_frame="base_link")
    bottle = Block((1.0, 1.0, 0.06), colour="green")
    for n in range(10):
        robot.look(CUP, bottle, yaw_deg=5 * n - 45, seconds=90 + n / 4)
    command = [sys.executable, EXAMPLES / "pick.py", "put the cup to the left of the bottle"]
    command += ["--ros-args", "-r", f"__ns:={client.get_namespace()}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        wait_for(lambda: robot.look(CUP, bottle) and example.poll() is not None, 90)
        thing, destination = (line.split() for line in example.stdout)
    assert thing[:2] + destination[:2] == ["object", "base_link", "destination", "base_link"]
    assert list(map(float, thing[2:5])) == pytest.approx((1.47, 0, 0.05), abs=0.02)
    assert list(map(float, destination[2:5])) == pytest.approx((0.96, -0.96, 0.07), abs=0.04)


def test_the_follower_locks_on_drives_up_waits_out_an_absence_and_goes_on(robot, client, spin):
    robot = robot(query="", target_frame="base_link")
    values = [Parameter("query", value="the cup"), Parameter("stamped", value=True)]
    follower = runpy.run_path(EXAMPLES / "follower.py")["Follower"]
    spin(follower(namespace=client.get_namespace(), parameter_overrides=values))
    client.listen(TwistStamped, "cmd_vel")
    person, twists, place = (
        Block((0.4, 2.0, 0.25), (0.2, 0.2, 0.5)),
        client.got["cmd_vel"],
        np.zeros(3),
    )
    wait_for(lambda: twists)

    def drive(*blocks):
        target, twist = (
            robot.look(*blocks, x=place[0], y=place[1], yaw_deg=place[2]),
            twists[-1].twist,
        )
        heading = np.radians(90 + place[2])
        place[:2] += twist.linear.x / 32 * np.array([np.cos(heading), np.sin(heading)])
        place[2] += np.degrees(twist.angular.z) / 32
        return target

    wait_for(lambda: drive(person).locked and np.hypot(*(place[:2] - (0.4, 2.0))) < 1.25, 60)
    assert place[2] == pytest.approx(-12, abs=5)
    wait_for(lambda: "out of sight" in drive().reason)
    twists.clear()
    wait_for(lambda: robot.look(x=place[0], y=place[1], yaw_deg=place[2]) and len(twists) > 80)
    assert not any(message.twist.linear.x or message.twist.angular.z for message in twists[2:])
    further = person._replace(centre=(0.4, 2.4, 0.25))
    wait_for(lambda: drive(further).present and twists[-1].twist.linear.x > 0)
