"""The state file that a node of 0.2.0 left, under the name that it gave it."""

import shutil
from functools import partial

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import Image

from harness.fakes import scene, scene_segmenter, wait_for
from harness.ros_client import Client, header
from orvos_ros.conversions import image_message
from orvos_ros.intent import Intents
from orvos_ros.msg import Target
from test.golden.support import V0_2, assert_kept, read_json

(STATE,) = (V0_2 / "state").iterdir()
NAMESPACE = "/golden"
CAMERAS, QUERIES = ["head", "wrist"], ["grasp", "avoid", "place"]
BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))


def test_every_value_is_read():
    read = Intents.model_validate_json(STATE.read_bytes())
    assert_kept(read_json(STATE), read.model_dump(mode="json"))


def test_a_respawned_node_goes_on_from_it(start, spin, tmp_path, monkeypatch):
    monkeypatch.setenv("ORVOS_STATE_DIR", str(shutil.copytree(STATE.parent, tmp_path / "state")))
    stored, client = read_json(STATE), spin(Client(NAMESPACE))
    first = {"query": "", "grasp.query": "red"}
    start(scene_segmenter(), NAMESPACE, cameras=CAMERAS, queries=QUERIES, **first)
    values = client.call(GetParameters, "get_parameters", names=list(stored["parameters"])).values
    assert list(map(parameter_value_to_python, values)) == list(stored["parameters"].values())

    got = {}
    for name in QUERIES:
        keep = partial(got.setdefault, name)
        client.create_subscription(Target, f"orvos/head/{name}/target", keep, 10)
    camera = client.create_publisher(Image, "head/image", 10)

    def all_answered():
        camera.publish(image_message(BOTH, header(next(client.stamps))))
        return len(got) == len(QUERIES)

    wait_for(all_answered)
    grasp, avoid, place = (got[name] for name in QUERIES)
    assert (grasp.query, grasp.state, grasp.locked_id) == ("green", Target.ABSENT, 2)
    assert "lost" in grasp.reason
    assert avoid.state == Target.UNSUPPORTED
    assert [avoid.query, avoid.reason] == stored["queries"]["avoid"]["query"]
    assert (place.query, place.state) == ('{"id": 1}', Target.UNSUPPORTED)
    assert "forgotten" in place.reason
