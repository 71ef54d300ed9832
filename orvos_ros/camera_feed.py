"""One camera while the node is active: its inputs, its pipeline and a lane for each query."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing

from rclpy.node import Node

from orvos_core import OrvosError, State, Stream
from orvos_core.config.queries import Query
from orvos_core.runtime.workers import Turns
from orvos_ros.depth_input import DepthInput
from orvos_ros.image_input import ImageInput
from orvos_ros.names import topic
from orvos_ros.outputs import Outputs
from orvos_ros.parameters import SegmentParameters
from orvos_ros.pipeline import Lane, Pipeline

_LIVE_QUEUE_SIZE = 2


class CameraFeed:
    def __init__(
        self,
        node: Node,
        name: str,
        streams: Mapping[str, Stream],
        queries: Mapping[str, Query],
        outputs: Mapping[str, Outputs],
        settings: Callable[[], SegmentParameters],
        turns: Turns,
    ) -> None:
        """`streams`, `queries` and `outputs` are by the query's name."""
        self.name, self.outputs, self._settings = name, outputs, settings
        is_live = settings().pacing == "live"
        queue_size = _LIVE_QUEUE_SIZE if is_live else settings().queue_size
        self._stack = stack = ExitStack()
        self.depth = stack.enter_context(
            closing(DepthInput(node, name, lambda: settings().depth_tolerance_s))
        )
        camera = next(iter(streams.values())).new_camera()
        pipeline = Pipeline(
            camera, self.depth, queue_size, lambda: settings().encoding, turns, node.get_logger()
        )
        self.pipeline = stack.enter_context(closing(pipeline))
        self.lanes = {q: Lane(one, queries[q], outputs[q].publish) for q, one in streams.items()}
        for query_name, lane in self.lanes.items():
            outputs[query_name].latest = None
            pipeline.add(lane)
        self.images = stack.enter_context(
            closing(ImageInput(node, topic(name, "image"), queue_size, pipeline.put))
        )

    def set_query(self, query_name: str, query: Query) -> None:
        with self.pipeline.guard:
            lane = self.lanes[query_name]
            lane.query = query
            # Even if it changes back before the next frame, a lock and the history are void.
            lane.orders = [lambda stream: stream.unlock(), lambda stream: stream.reset()]

    def reset(self) -> None:
        with self.pipeline.guard:
            for lane in self.lanes.values():
                lane.orders.append(lambda stream: stream.reset())

    def lock(self, query_name: str, instance_id: int) -> None:
        """0 unlocks. An id must be in the latest result."""
        with self.pipeline.guard:
            lane, latest = self.lanes[query_name], self.outputs[query_name].latest
            if not instance_id:
                lane.orders.append(lambda stream: stream.unlock())
                return
            shown = latest.instances if latest and not lane.orders else ()
            instance = next((one for one in shown if one.id == instance_id), None)
            if instance is None:
                listed = ", ".join(str(one.id) for one in shown) or "none"
                raise OrvosError(
                    f"there is no instance {instance_id}; the last result had {listed}"
                )
            lane.orders.append(lambda stream: stream.lock(instance))

    def watch(self) -> None:
        """Call it often. Once good frames stop, whatever was present no longer is."""
        if not self.pipeline.alive:
            raise RuntimeError("an image thread has died; its traceback is above")
        self.images.warn_if_silent()
        if self.pipeline.idle_s > (limit_s := self._settings().camera_timeout_s):
            self._withdraw(State.STALE, f"no good image on {self.images.topic} for {limit_s:g} s")

    def fail(self, reason: str) -> None:
        """For good, and without waiting for a thread that may be stuck."""
        self.pipeline.stop()
        for name, lane in self.lanes.items():
            self.outputs[name].withdraw(lane.query.text, State.ERROR, reason)

    def close(self) -> None:
        self.pipeline.stop()
        self._withdraw(State.STALE, "the node has stopped")
        self._stack.close()

    def _withdraw(self, state: State, reason: str) -> None:
        with self.pipeline.guard:
            for name, outputs in self.outputs.items():
                if outputs.latest and outputs.latest.present:
                    outputs.withdraw(self.lanes[name].query.text, state, reason)
