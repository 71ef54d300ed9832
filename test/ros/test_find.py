"""The `find` action, and the two example consumers."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from rclpy.action import ActionClient

from orvos_ros.action import Find
from orvos_ros.msg import Target
from test.fakes import jackets_segmenter, mask_of, scene, two_jackets, wait_for
from test.made_scene import ball
from test.ros.client import DepthCamera, header, pixels, xyz

EXAMPLES = Path(__file__).parents[2] / "examples"
RGB, DEPTH, SEEN = ball()


def send(client, **fields):
    client.finder = getattr(client, "finder", None) or ActionClient(client, Find, "orvos/find")
    assert client.finder.wait_for_server(20)
    sent = client.finder.send_goal_async(Find.Goal(**fields), client.got["feedback"].append)
    wait_for(sent.done)
    return sent.result()


def outcome(goal, meanwhile=lambda: None):
    done = goal.get_result_async()
    wait_for(lambda: (meanwhile(), done.done())[1])
    return done.result().result, done.result().status


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
def test_it_finds_on_frames_after_the_goal_and_leaves_the_nodes_query_alone(start, client, pacing):
    start(query="green", pacing=pacing)
    camera = DepthCamera(client)
    camera.show(*ball((-0.2, 0, 1))[:2])
    first_s = next(client.stamps)
    found, status = outcome(send(client, query="red"), lambda: camera.show(RGB, DEPTH))
    assert (found.outcome, status) == (Find.Result.FOUND, GoalStatus.STATUS_SUCCEEDED)
    assert found.target.header == found.mask.header == found.pose.header
    assert found.mask.header.stamp.nanosec / 1e9 + found.mask.header.stamp.sec > first_s
    assert (found.target.tracked_age, found.has_pose) == (0, True)
    assert np.array_equal(pixels(found.mask) > 0, mask_of(RGB, "red"))
    assert xyz(found.pose.pose.position) == pytest.approx(SEEN.mean(axis=0), abs=0.005)
    assert {(t.query, t.present) for t in client.got["target"]} == {("green", False)}


def test_nothing_several_and_a_query_that_cannot_be_evaluated(start, client):
    start(jackets_segmenter(), query="")
    client.connect()
    two = scene(red=(20, 20, 40, 40))
    two[60:80, 100:120] = two[30, 30]
    for query, expected, count in [
        ("beside green", Find.Result.NOT_FOUND, 0),
        ("all", Find.Result.AMBIGUOUS, 2),
        ("the leftmost", Find.Result.FOUND, 1),
        ("the nicest", Find.Result.FAILED, 0),
    ]:
        found, _ = outcome(send(client, query=query), lambda: client.exchange(two))
        assert (found.outcome, len(found.target.instances), found.has_pose) == (
            expected,
            count,
            False,
        )


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
def test_only_a_tied_rival_makes_one_instance_ambiguous(start, client, pacing):
    start(jackets_segmenter(), query="", pacing=pacing)
    client.connect()

    def find(query, rgb):
        return outcome(send(client, query=query), lambda: client.exchange(rgb))[0]

    clear, tied = find("the largest", two_jackets()), find("a jacket", two_jackets())
    assert (clear.outcome, clear.reason, len(clear.target.rivals)) == (Find.Result.FOUND, "", 1)
    assert (tied.outcome, tied.has_pose) == (Find.Result.AMBIGUOUS, False)
    assert tied.reason == "2 objects fit the query: ids 1, 2"
    none = find("a jacket", scene())
    assert (none.outcome, none.reason) == (Find.Result.NOT_FOUND, "no jacket in view")


def test_timeout_cancel_and_bad_goals(start, client):
    parts = start(query="")
    client.connect()
    found, _ = outcome(send(client, query="red", timeout_s=0.4))
    assert (found.outcome, found.reason) == (Find.Result.TIMEOUT, "no image came")
    assert client.got["feedback"][-1].feedback.state == Target.SEARCHING

    parts.reasoner.open.clear()
    goal = send(client, query="red")
    wait_for(lambda: client.exchange(RGB) and parts.reasoner.stamps)
    goal.cancel_goal_async()
    found, status = outcome(goal)
    assert (found.outcome, status) == (Find.Result.CANCELED, GoalStatus.STATUS_CANCELED)

    for fields, cause in [
        ({"query": " "}, "empty"),
        ({"query": "x" * 501}, "the limit is 500"),
        ({"query": "red", "camera": "x"}, "no camera"),
    ]:
        found, status = outcome(send(client, **fields))
        assert (cause in found.reason, status) == (True, GoalStatus.STATUS_ABORTED)
    goal = send(client, query="red")
    client.go("DEACTIVATE")
    assert outcome(goal)[0].outcome == Find.Result.FAILED


def test_the_grasp_example_prints_a_point_in_the_ball(start, client):
    start(query="")
    camera = DepthCamera(client)
    command = [sys.executable, EXAMPLES / "grasp_point.py", "red"]
    command += ["--ros-args", "-r", f"__ns:={client.get_namespace()}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        wait_for(lambda: camera.show(RGB, DEPTH) and example.poll() is not None, 90)
        frame_id, *point = example.stdout.read().split()
    assert frame_id == header(0).frame_id
    assert list(map(float, point)) == pytest.approx([0.15, -0.08, 0.8], abs=0.01)


def test_the_follower_keeps_its_distance_and_stops_on_loss_and_on_silence(start, client, spin):
    start(pacing="lockstep", camera_timeout_s=60.0)
    spin(runpy.run_path(EXAMPLES / "follower.py")["Follower"](namespace=client.get_namespace()))
    client.listen(Twist, "cmd_vel")
    camera, twists = DepthCamera(client), client.got["cmd_vel"]

    def signs():
        return twists and (np.sign(twists[-1].linear.x), np.sign(twists[-1].angular.z))

    far_right, near_left = ball((0.3, 0, 1.6))[:2], ball((-0.1, 0, 0.6))[:2]
    for view, expected in [
        (far_right, (1, -1)),
        (near_left, (-1, 1)),
        ((scene((320, 240)), DEPTH), (0, 0)),
        (far_right, (1, -1)),
    ]:
        wait_for(lambda: camera.show(*view) and signs() == expected)  # noqa: B023
    wait_for(lambda: signs() == (0, 0))
