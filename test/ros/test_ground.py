"""The node with the `ground` reasoner behind a server."""

from contextlib import closing

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.parameter import Parameter

from harness.fakes import scene, wait_for
from orvos_ros.msg import Target
from orvos_ros.segment_node import SegmentNode
from test.ground.scripted import Server

RED = scene((200, 100), red=(20, 20, 60, 60))


def test_it_names_its_reasoner_and_deactivates_while_the_server_hangs(spin, client):
    with closing(Server()) as server:
        server.answer([100, 200, 300, 600])
        node = SegmentNode(
            lambda *_: server.segmenter(timeout_s=600),
            namespace=client.get_namespace(),
            parameter_overrides=[
                Parameter("query", value="red"),
                Parameter("pacing", value="lockstep"),
            ],
        )
        assert node.start()
        spin(node)
        client.connect()
        assert client.exchange(RED)[0].state == Target.PRESENT
        assert (
            client.status()[1]["reasoner"] == f"ground (Qwen/Qwen3-VL-8B-Instruct at {server.url})"
        )
        server.locate, server.requests = "hang", []
        wait_for(lambda: client.send(RED) or server.requests)
        transition = Transition(id=Transition.TRANSITION_DEACTIVATE)
        assert client.call(ChangeState, "change_state", transition=transition).success
