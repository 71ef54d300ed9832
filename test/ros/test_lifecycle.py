"""Transitions, as a lifecycle manager asks for them."""

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.parameter import Parameter

from harness.fakes import scene, wait_for
from orvos_ros.losses import Losses
from orvos_ros.segment_node import SegmentNode

RED = scene(red=(20, 20, 60, 60))


def state(client):
    return client.call(GetState, "get_state").current_state.label


def test_a_managers_sequence_works_and_a_request_out_of_turn_only_fails(start, client):
    start(autostart=False)
    steps = {"CONFIGURE": "inactive", "ACTIVATE": "active", "DEACTIVATE": "inactive"}
    for name, reached in (steps | {"CLEANUP": "unconfigured"}).items():
        client.go(name)
        for id_ in (getattr(Transition, f"TRANSITION_{name}"), 200):
            assert not client.call(
                ChangeState, "change_state", transition=Transition(id=id_)
            ).success
        assert state(client) == reached
    assert client.logged("is not possible while active")


def test_any_cause_of_a_failed_configure_is_logged(spin, client):
    def load(*_):
        raise MemoryError("no room for the weights")

    values = [Parameter("autostart", value=False)]
    spin(SegmentNode(load, namespace=client.get_namespace(), parameter_overrides=values))
    with pytest.raises(AssertionError):
        client.go("CONFIGURE")
    assert client.logged("MemoryError: no room for the weights")
    assert state(client) == "unconfigured"


def test_images_that_are_lost_on_the_way_get_a_warning(start, client):
    start()
    client.connect()
    for number in range(150):
        if number % 3:
            client.exchange(RED, 10 + number / 30)
    wait_for(lambda: "33% of the images" in client.status()[0].message)


@pytest.mark.parametrize("kind", ["steady", "triggered", "zero", "paused"])
def test_a_camera_that_loses_nothing_gets_none(kind):
    random, losses = np.random.default_rng(0), Losses()
    steady = 1 / 30 + random.normal(0, 0.002, 200)
    steps = {"triggered": random.uniform(0.03, 0.3, 200), "zero": 0 * steady, "steady": steady}
    for stamp_s in np.cumsum(steps.get(kind, steady + 5 * (np.arange(200) == 170))):
        losses.add(stamp_s)
    assert losses.share() == 0
