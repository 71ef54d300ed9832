"""Several cameras, queries and nodes; locks; and parameters at run time."""

import gc
import weakref

import numpy as np
import pytest
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import String

from harness.fakes import colour_segmenter, mask_of, scene, wait_for
from harness.ros_client import Client, header
from orvos_core import OrvosError
from orvos_ros.conversions import image_message
from orvos_ros.msg import Target
from orvos_ros.segment_node import SegmentNode
from orvos_ros.srv import Lock

BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))
MIRRORED = BOTH[:, ::-1]


def test_two_cameras_and_two_queries_are_all_served_each_under_its_own_name(start, client):
    values = {"query": "", "grasp.query": "red"}
    parts = start(cameras=["head", "wrist"], queries=["grasp", "avoid"], **values)
    parts.reasoner.delay_s = 0.05
    got = {(c, q): [] for c in ("head", "wrist") for q in ("grasp", "avoid")}
    for (camera, query), targets in got.items():
        client.create_subscription(Target, f"orvos/{camera}/{query}/target", targets.append, 100)
    cameras = {c: client.create_publisher(Image, f"{c}/image", 10) for c in ("head", "wrist")}
    avoid = client.create_publisher(String, "orvos/avoid/query", 1)
    wait_for(avoid.get_subscription_count)
    avoid.publish(String(data="green"))

    def all_answered_often():
        for name, rgb in (("head", BOTH), ("wrist", MIRRORED)):
            message = image_message(rgb, header(next(client.stamps)))
            message.header.frame_id = name
            cameras[name].publish(message)
        answers = [
            {round(t.header.stamp.sec - t.reasoned_age) for t in ts if t.present}
            for ts in got.values()
        ]
        return min(map(len, answers)) >= 4

    wait_for(all_answered_often)
    lefts = {
        key: {(t.header.frame_id, t.query, t.instances[0].box.x_offset) for t in ts if t.present}
        for key, ts in got.items()
    }
    assert lefts == {
        ("head", "grasp"): {("head", "red", 20)},
        ("head", "avoid"): {("head", "green", 90)},
        ("wrist", "grasp"): {("wrist", "red", 120)},
        ("wrist", "avoid"): {("wrist", "green", 40)},
    }
    assert "set grasp.query or avoid.query" in client.set_parameter("query", "red").reason
    assert "start-up" in client.set_parameter("cameras", ["head"]).reason
    assert client.status(name="orvos/wrist/avoid")[1]["state"] == Target.PRESENT


@pytest.mark.parametrize("names", [["a", "a"], ["left arm", "b"], "head"])
def test_bad_camera_names_are_refused(start, names):
    with pytest.raises(OrvosError, match="parameter cameras"):
        start(cameras=names)


def test_two_nodes_in_two_namespaces_keep_apart(start, client, spin):
    other = spin(Client(f"{client.get_namespace()}_b"))
    start(pacing="lockstep", cameras=["only"])
    start(pacing="lockstep", query="green", namespace=other.get_namespace())
    for one, colour, seconds in ((client, "red", 7), (other, "green", 9)):
        one.connect()
        assert np.array_equal(one.exchange(BOTH, seconds)[1] > 0, mask_of(BOTH, colour))
    assert [[t.header for t in one.got["target"]] for one in (client, other)] == [
        [header(7)],
        [header(9)],
    ]


def test_a_lock_holds_until_the_query_changes(start, client):
    parts = start(pacing="lockstep")
    client.connect()
    (instance,) = client.exchange(BOTH, 1)[0].instances
    refusal = client.call(Lock, "lock", id=99)
    assert (refusal.success, f"had {instance.id}" in refusal.message) == (False, True)
    assert client.call(Lock, "lock", id=instance.id).success
    assert client.exchange(BOTH, 2)[0].instances[0].id == instance.id
    elsewhere = scene(red=(120, 20, 140, 40), green=(90, 60, 120, 90))
    target, mask = client.exchange(elsewhere, 2.1)
    assert (target.state, "lost" in target.reason, mask.any()) == (Target.ABSENT, True, False)
    assert parts.reasoner.stamps == [1]
    assert client.call(Lock, "lock", id=0).success
    (instance,) = client.exchange(elsewhere, 3)[0].instances
    assert client.call(Lock, "lock", id=instance.id).success
    client.ask("green")
    assert np.array_equal(client.exchange(BOTH, 4)[1] > 0, mask_of(BOTH, "green"))


def test_a_flood_of_queries_ends_on_the_last_one(start, client):
    start(pacing="lockstep")
    client.connect()
    wait_for(client.query.get_subscription_count)
    for number in range(300):
        client.query.publish(String(data=f"colour {number}"))
        wait_for(lambda: number > 60 or len(client.got["active_query"]) > min(number, 49))  # noqa: B023
    client.ask("green")
    assert len(client.got["active_query"]) < 200
    assert client.exchange(BOTH)[0].query == "green"


def test_the_encoding_can_change_while_it_runs(start, client):
    start(pacing="lockstep")
    client.connect()
    assert not client.exchange(BOTH[..., ::-1], 1)[0].present
    assert client.set_parameter("encoding", "bgr8").successful
    assert client.set_parameter("camera_timeout_s", 5).successful
    assert "greater than 0" in client.set_parameter("camera_timeout_s", 0.0).reason
    assert client.exchange(BOTH[..., ::-1], 2)[0].present


def test_each_cleanup_lets_go_of_the_models(client, spin):
    loaded = []

    def load(*_):
        segmenter = colour_segmenter()
        loaded.append(weakref.ref(segmenter.models.reasoner))
        return segmenter

    overrides = [Parameter("autostart", value=False), Parameter("query", value="red")]
    spin(SegmentNode(load, namespace=client.get_namespace(), parameter_overrides=overrides))
    client.camera = client.create_publisher(Image, "image", 10)
    for _ in range(5):
        client.go("CONFIGURE", "ACTIVATE")
        client.got["target"].clear()
        wait_for(lambda: client.send(BOTH) or any(t.present for t in client.got["target"]))
        client.go("DEACTIVATE", "CLEANUP")
    wait_for(lambda: gc.collect() >= 0 and not any(reasoner() for reasoner in loaded))
