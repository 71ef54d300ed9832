"""A camera's scene: `~/objects`, `watch`, `self_mask`, and what keeps or clears it."""

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from harness.ball import ball
from harness.fakes import mask_of, scene, scene_segmenter, wait_for
from harness.ros_client import LATCHED, DepthCamera, header, xyz
from orvos_core import OrvosError
from orvos_ros.conversions import image_message, stamp_seconds
from orvos_ros.msg import Objects, Target

BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))
BODY = mask_of(BOTH, "red").view(np.uint8) * np.uint8(255)
PACINGS = pytest.mark.parametrize("pacing", ["live", "lockstep"])


def labels(message):
    return sorted(one.label for one in message.objects)


@PACINGS
def test_objects_are_listed_with_no_query_and_their_frames_header(start, client, pacing):
    start(scene_segmenter(), query="", pacing=pacing)
    camera, (rgb, depth, seen) = DepthCamera(client), ball()
    lists = client.got["objects"]
    wait_for(lambda: camera.show(rgb, depth) and sum(bool(one.objects) for one in lists) > 1)
    first, second, *_ = (one for one in lists if one.objects)
    (cup,) = second.objects
    assert first.header != second.header
    assert second.header in [target.header for target in client.got["target"]]
    assert (cup.label, cup.last_seen, second.note) == ("cup", second.header.stamp, "")
    assert (cup.id, cup.has_position) == (first.objects[0].id, True)
    assert xyz(cup.position) == pytest.approx(seen.mean(axis=0), abs=0.03)
    client.ask(f'{{"id": {cup.id}}}')
    assert client.until(Target.PRESENT, rgb)[0].instances[0].id == cup.id


@PACINGS
def test_the_scene_outlasts_a_query_and_not_a_reset_or_a_deactivation(start, client, pacing):
    start(scene_segmenter(), pacing=pacing)
    client.connect()
    ids = {one.label: one.id for one in client.objects(BOTH).objects}
    client.ask("green")
    assert client.until(Target.PRESENT, BOTH)[0].instances[0].id == ids["bottle"]
    used = set(ids.values())
    for clear in (lambda: client.call(Trigger, "reset"), lambda: client.go("DEACTIVATE")):
        clear()
        wait_for(lambda: not client.got["objects"][-1].objects)
        if "stopped" in client.got["objects"][-1].note:
            client.reactivate()
        fresh = {one.id for one in client.objects(BOTH).objects}
        assert (len(fresh), fresh & used) == (2, set())
        used |= fresh


def test_a_reset_voids_the_scene_of_the_frame_under_way(start, client):
    detect = start(scene_segmenter(), pacing="lockstep").detect
    client.connect()
    (before,) = client.exchange(BOTH, 1)[0].instances
    detect.open.clear()
    client.send(BOTH, 2)
    wait_for(lambda: 2 in detect.stamps)
    client.call(Trigger, "reset")
    detect.open.set()
    wait_for(lambda: len(client.got["target"]) == 2)
    assert client.got["target"][1].instances[0].id > before.id


def test_the_list_is_withdrawn_when_the_camera_stops(start, client):
    start(scene_segmenter(), query="", camera_timeout_s=0.5)
    client.connect()
    client.objects(BOTH)
    wait_for(lambda: "no good image" in client.got["objects"][-1].note)
    assert not client.got["objects"][-1].objects
    assert labels(client.objects(BOTH)) == ["bottle", "cup"]


def test_a_covered_lens_and_a_frozen_driver_list_nothing(start, client):
    start(scene_segmenter(), query="", pacing="lockstep")
    client.connect()
    lists = client.got["objects"]
    client.objects(BOTH)
    client.exchange(BOTH, stamp_seconds(client.got["target"][-1].header))
    assert not wait_for(lambda: "repeated" in lists[-1].note and lists[-1]).objects
    client.objects(BOTH)
    client.exchange(np.zeros_like(BOTH))
    assert not wait_for(lambda: "blocked" in lists[-1].note and lists[-1]).objects


@pytest.mark.parametrize(("parameter", "profile"), [(False, True), (True, False)])
def test_without_watch_a_scene_is_kept_only_for_a_query(start, client, parameter, profile):
    models = start(scene_segmenter(watch=profile), query="", pacing="lockstep", watch=parameter)
    client.connect()
    client.exchange(BOTH)
    assert "watch" in wait_for(lambda: client.got["objects"])[0].note
    assert not models.detect.stamps
    client.ask("red")
    client.objects(BOTH)
    client.ask("")
    client.exchange(BOTH)
    wait_for(lambda: not client.got["objects"][-1].objects)


def test_each_camera_has_its_own_list_and_self_mask(start, client, tmp_path):
    cv2.imwrite(path := str(tmp_path / "body.png"), BODY[::2, ::2])
    values = {"cameras": ["head", "wrist"], "query": "", "pacing": "lockstep"}
    with pytest.raises(OrvosError, match=r"set head\.self_mask or wrist\.self_mask"):
        start(self_mask=path, namespace=f"{client.get_namespace()}_b", **values)
    start(scene_segmenter(), **values, **{"wrist.self_mask": path})

    def listed(name):
        lists, camera = [], client.create_publisher(Image, f"{name}/image", 10)
        client.create_subscription(Objects, f"orvos/{name}/objects", lists.append, 10)
        wait_for(lambda: camera.publish(image_message(BOTH, header(next(client.stamps)))) or lists)
        return labels(lists[0])

    assert (listed("head"), listed("wrist")) == (["bottle", "cup"], ["bottle"])
    assert "unconfigured" in client.set_parameter("head.self_mask", path).reason


@pytest.mark.parametrize(("value", "cause"), [("no.png", "no.png"), ("my arm", "neither")])
def test_a_wrong_self_mask_fails_configure(start, client, value, cause):
    start(self_mask=value, autostart=False)
    transition = Transition(id=Transition.TRANSITION_CONFIGURE)
    assert not client.call(ChangeState, "change_state", transition=transition).success
    assert cause in client.logged("parameter self_mask")


def test_a_self_mask_topic_withholds_the_target_until_a_good_mask_comes(start, client):
    start(scene_segmenter(), pacing="lockstep", self_mask="body")
    client.connect()
    target, mask = client.exchange(BOTH)
    assert (target.state, mask.any()) == (Target.STALE, False)
    assert "no self mask has come" in target.reason
    status, _ = client.status()
    assert (status.level, "no self mask has come" in status.message) == (
        DiagnosticStatus.WARN,
        True,
    )
    assert client.logged(f"no self mask has come on {client.get_namespace()}/body")

    body, junk = client.create_publisher(Image, "body", LATCHED), image_message(BODY, header(0))
    junk.data = junk.data[:9]
    body.publish(junk)
    wait_for(lambda: client.exchange(BOTH) and "is bad" in client.status()[0].message)
    assert client.exchange(BOTH)[0].state == Target.STALE
    body.publish(image_message(BODY, header(0)))
    client.until(Target.ABSENT, BOTH)
    assert labels(client.objects(BOTH)) == ["bottle"]
    body.publish(image_message(BODY[:40], header(0)))
    wait_for(lambda: client.send(BOTH) or "the self mask is 160x40" in client.status()[0].message)


def test_a_detector_that_is_held_up_stops_neither_a_deactivation_nor_the_next_run(start, client):
    detect = start(scene_segmenter(), pacing="lockstep", camera_timeout_s=0.2).detect
    client.connect()
    detect.open.clear()
    client.send(BOTH, 1)
    wait_for(lambda: detect.stamps)
    client.go("DEACTIVATE")
    assert client.logged("a model is still at work")
    client.reactivate()
    client.send(BOTH, 2)
    wait_for(lambda: client.status()[1]["received_frames"] == "1")
    assert detect.stamps == [1]
    detect.open.set()
    target = wait_for(lambda: client.got["target"])[0]
    assert (target.header, target.state) == (header(2), Target.PRESENT)
