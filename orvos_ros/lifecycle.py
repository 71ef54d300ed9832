"""A lifecycle node that outlives a bad request, and tells why a transition failed."""

import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from orvos_core import OrvosError

NodeT = TypeVar("NodeT", bound=LifecycleNode)


class SafeLifecycleNode(LifecycleNode):
    # rclpy raises from this private method, inside the executor (ros2/rclpy#1209).
    def _LifecycleNodeMixin__change_state(self, transition_id: int) -> Any:
        machine = self._state_machine
        if any(transition[0] == transition_id for transition in machine.available_transitions):
            return super()._LifecycleNodeMixin__change_state(transition_id)
        state = machine.current_state[1]
        self.get_logger().warning(f"transition {transition_id} is not possible while {state}")
        return TransitionCallbackReturn.FAILURE


def transition(work: Callable[[NodeT], None]) -> Callable[[NodeT, LifecycleState], Any]:
    """A lifecycle callback that logs what `work` raises, which rclpy would swallow."""

    @wraps(work)
    def callback(node: NodeT, state: LifecycleState) -> Any:
        try:
            work(node)
        except OrvosError as error:
            node.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        except Exception:
            node.get_logger().error(f"{work.__name__} failed: {traceback.format_exc()}")
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    return callback
