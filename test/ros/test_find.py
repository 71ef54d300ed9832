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
from sensor_msgs.msg import Image

from harness.ball import ball
from harness.fakes import jackets_segmenter, mask_of, scene, scene_segmenter, two_jackets, wait_for
from harness.ros_client import DepthCamera, header, pixels, xyz
from orvos_ros.action import Find
from orvos_ros.conversions import image_message
from orvos_ros.msg import Instance, Rival, Target
from orvos_ros.srv import Lock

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
    assert tied.reason == "2 objects fit the query: ids 70, 71"
    none = find("a jacket", scene())
    assert (none.outcome, none.reason) == (Find.Result.NOT_FOUND, "no jacket in view")
    assert find("a jacket", np.zeros_like(scene())).outcome == Find.Result.NOT_FOUND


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


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
def test_it_waits_for_a_scene_that_shows_what_came_after_the_goal(start, client, pacing):
    start(scene_segmenter(reason_period_s=2), query="", pacing=pacing)
    client.connect()
    (cup,) = client.objects(scene(red=(20, 20, 40, 40))).objects
    moved, goal = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90)), send(client, query="green")
    wait_for(lambda: client.got["feedback"])
    assert outcome(goal, lambda: client.exchange(moved))[0].outcome == Find.Result.FOUND
    found, _ = outcome(send(client, query=f'{{"id": {cup.id}}}'), lambda: client.exchange(moved))
    assert found.target.instances[0].box == cup.box


def test_in_lockstep_one_image_of_an_unchanged_view_is_enough(start, client):
    start(scene_segmenter(), query="", pacing="lockstep")
    client.connect()
    client.exchange(RGB)
    goal = send(client, query="red")
    wait_for(lambda: client.got["feedback"])
    client.exchange(RGB)
    assert outcome(goal)[0].outcome == Find.Result.FOUND


@pytest.mark.parametrize("pacing", ["live", "lockstep"])
@pytest.mark.parametrize("make", [scene_segmenter, jackets_segmenter])
def test_only_what_is_found_is_locked_and_becomes_the_query(start, client, pacing, make):
    start(make(), query="", pacing=pacing)
    client.connect()
    several, one = ("red", "the leftmost red")
    if make is jackets_segmenter:
        several, one = "all", "the leftmost"

    def find(query):
        goal = send(client, query=query, lock=True)
        return outcome(goal, lambda: client.exchange(two_jackets()))[0]

    assert find(several).outcome == Find.Result.AMBIGUOUS
    assert client.exchange(two_jackets())[0].state == Target.NO_QUERY
    found = find(one)
    id_ = found.target.instances[0].id
    assert (found.outcome, found.target.locked_id) == (Find.Result.FOUND, id_)
    wait_for(lambda: client.got["active_query"][-1].data == one)
    further_left = two_jackets()
    further_left[90:105, 2:17] = further_left[30, 30]
    for _ in range(20):
        target, mask = client.exchange(further_left)
        assert (target.query, target.locked_id, target.present) == (one, id_, True)
    assert (mask[30, 30], mask[95, 9]) == (255, 0)
    assert all(t.locked for t in client.got["target"] if t.query)
    assert client.call(Lock, "lock", id=0).success
    wait_for(lambda: client.exchange(further_left)[1][95, 9])


def test_a_newer_query_fails_a_goal_that_would_lock(start, client):
    start(scene_segmenter(), query="")
    client.connect()
    goal = send(client, query="red", lock=True)
    wait_for(lambda: client.got["feedback"])
    client.ask("green")
    found, _ = outcome(goal)
    assert (found.outcome, "overtaken" in found.reason) == (Find.Result.FAILED, True)
    assert client.exchange(RGB)[0].query == "green"


def test_a_lock_replaces_the_named_query_and_an_id_holds_for_its_camera_alone(start, client):
    names = {"cameras": ["head", "wrist"], "queries": ["grasp", "avoid"]}
    start(scene_segmenter(), query="", pacing="lockstep", **names)
    assert (
        "'grasp' or 'avoid'"
        in outcome(send(client, query="red", camera="head", lock=True))[0].reason
    )
    cameras = [client.create_publisher(Image, f"{name}/image", 10) for name in names["cameras"]]
    got = {name: [] for name in ("head/grasp", "wrist/grasp", "head/avoid")}
    for name, targets in got.items():
        client.create_subscription(Target, f"orvos/{name}/target", targets.append, 100)

    def states():
        for camera in cameras:
            camera.publish(image_message(RGB, header(next(client.stamps))))
        return [targets and (targets[-1].state, targets[-1].locked_id) for targets in got.values()]

    goal = send(client, query='{"id": 1}', camera="head", lock=True, query_name="grasp")
    assert outcome(goal, states)[0].outcome == Find.Result.FOUND
    expected = [(Target.PRESENT, 1), (Target.UNSUPPORTED, 0), (Target.NO_QUERY, 0)]
    wait_for(lambda: states() == expected)


def test_the_follower_stands_still_at_a_tie(spin, client):
    follower = runpy.run_path(EXAMPLES / "follower.py")["Follower"](
        namespace=client.get_namespace()
    )
    spin(follower)
    far = Instance(has_position=True)
    far.position.z = 3.0
    follower.max_age_s = 600.0
    for tied in (False, True):
        follower.on_target(Target(present=True, instances=[far], rivals=[Rival(tied=tied)]))
        assert (follower.command().linear.x > 0) != tied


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
