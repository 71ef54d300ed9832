import itertools
import os
import threading

import pytest

rclpy = pytest.importorskip("rclpy", reason="no ROS 2 here; scripts/test provides it")

NAMESPACES = (f"/test_{os.getpid()}_{n}" for n in itertools.count())


@pytest.fixture
def spin():
    """Spins each node that it is given on a thread of its own, until the test ends."""
    from rclpy.executors import SingleThreadedExecutor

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
    from test.ros.client import Client

    return spin(Client(next(NAMESPACES)))
