import itertools
import os
import threading

import pytest

from harness.fakes import colour_segmenter

rclpy = pytest.importorskip("rclpy", reason="no ROS 2 here; scripts/test provides it")

NAMESPACES = (f"/test_{os.getpid()}_{n}" for n in itertools.count())


@pytest.fixture
def spin(monkeypatch, tmp_path):
    """Spins each node that it is given on a thread of its own, until the test ends."""
    from rclpy.executors import SingleThreadedExecutor

    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    rclpy.init()
    stop, running = threading.Event(), []

    def add(node):
        executor = SingleThreadedExecutor()
        executor.add_node(node)

        def loop():
            while not stop.is_set():
                executor.spin_once(0.05)

        running.append((node, threading.Thread(target=loop)))
        running[-1][1].start()
        return node

    yield add
    stop.set()
    for node, thread in running:
        thread.join()
        node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def client(spin):
    from harness.ros_client import Client

    return spin(Client(next(NAMESPACES)))


@pytest.fixture
def start(spin, client):
    """Starts a node beside the client, and returns its fake models."""
    from rclpy.parameter import Parameter

    from orvos_ros.segment_node import SegmentNode

    started = []

    def start(segmenter=None, namespace=None, **values):
        segmenter = segmenter or colour_segmenter()
        # A test may take its time between frames.
        values = {"query": "red", "camera_timeout_s": 600.0} | values
        node = SegmentNode(
            lambda *_: segmenter,
            namespace=namespace or client.get_namespace(),
            parameter_overrides=[Parameter(name, value=value) for name, value in values.items()],
        )
        assert node.start()
        spin(node)
        started.append(segmenter.models)
        return segmenter.models

    yield start
    for parts in started:
        for gate in filter(None, (parts.reasoner, parts.detect)):
            gate.open.set()
