"""One camera while the node is active: its inputs, its pipeline and a lane for each query."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing

from rclpy.node import Node

from orvos_core import State
from orvos_core.config.queries import printable
from orvos_core.types.geometry import Mask
from orvos_ros.depth_input import DepthInput
from orvos_ros.image_input import ImageInput
from orvos_ros.intent import Intent
from orvos_ros.lane import Lane
from orvos_ros.names import topic
from orvos_ros.objects_output import ObjectsOutput
from orvos_ros.outputs import Outputs
from orvos_ros.parameters import SegmentParameters
from orvos_ros.pipeline import Pipeline, Rig
from orvos_ros.self_mask import SelfMaskInput

_LIVE_QUEUE_SIZE = 2
_CHECK_PERIOD_S, _REPEAT_WARNING_S = 0.5, 15.0


class CameraFeed:
    def __init__(
        self,
        node: Node,
        name: str,
        rig: Rig,
        self_mask: Mask | str,
        intents: Mapping[str, Intent],
        outputs: Mapping[str, Outputs],
        objects: ObjectsOutput,
        settings: Callable[[], SegmentParameters],
    ) -> None:
        """`intents` and `outputs` are by the query's name. An earlier lock is lost."""
        self.name, self.rig, self.outputs = name, rig, outputs
        self._objects, self._settings, self._logger = objects, settings, node.get_logger()
        self._checked_at = time.monotonic()
        self._warned_at: dict[int, float] = {}
        objects.frames = rig.frames
        is_live = settings().pacing == "live"
        queue_size = _LIVE_QUEUE_SIZE if is_live else settings().queue_size
        self._stack = stack = ExitStack()
        self.depth = stack.enter_context(closing(DepthInput(node, name, settings)))
        self.self_mask = stack.enter_context(
            closing(SelfMaskInput(node, self_mask, lambda: settings().camera_timeout_s))
        )
        pipeline = Pipeline(
            rig,
            self.depth,
            self.self_mask,
            objects,
            queue_size,
            is_live,
            lambda: settings().encoding,
            node.get_logger(),
        )
        self.pipeline = stack.enter_context(closing(pipeline))
        self.lanes = {
            q: Lane(rig.streams[q], one.query_for(name), outputs[q].publish, one.locks.get(name, 0))
            for q, one in intents.items()
        }
        for query_name, lane in self.lanes.items():
            outputs[query_name].latest, outputs[query_name].frames = None, rig.frames
            pipeline.add(lane)
        self.images = stack.enter_context(
            closing(ImageInput(node, topic(name, "image"), queue_size, pipeline.put))
        )

    def hand_over(self, query_name: str, lane: Lane) -> None:
        """Put a lane that is already in the pipeline in the place of a query's own."""
        old = self.lanes[query_name]
        with old.guard:
            self.pipeline.remove(old)
        with lane.guard:
            lane.deliver = self.outputs[query_name].publish
            lane.stream.counts.reasoned += old.stream.counts.reasoned
            lane.stream.counts.tracked += old.stream.counts.tracked
        self.lanes[query_name], self.rig.streams[query_name] = lane, lane.stream

    def reset(self) -> None:
        self.pipeline.reset()
        self._objects.withdraw("the scene was reset")

    def watch(self) -> None:
        """Call it often. Once good frames stop, whatever was present no longer is."""
        if not self.pipeline.alive:
            raise RuntimeError("an image thread has died; its traceback is above")
        self._warn()
        self.self_mask.warn()
        if self.pipeline.idle_s > (limit_s := self._settings().camera_timeout_s):
            self._withdraw(State.STALE, f"no good image on {self.images.topic} for {limit_s:g} s")

    def complaints(self) -> list[str]:
        """What is wrong with each input and output, or an empty string."""
        inputs = self.images.complaint(), self.depth.complaint(), self.rig.frames.complaint
        return [*inputs, *(outputs.complaint() for outputs in self.outputs.values())]

    def fail(self, reason: str) -> None:
        """For good, and without waiting for a model that may be stuck."""
        self.pipeline.stop()
        self._withdraw(State.ERROR, reason)

    def close(self) -> None:
        self.pipeline.stop()
        self._withdraw(State.STALE, "the node has stopped")
        self._stack.close()

    def _warn(self) -> None:
        if (now_s := time.monotonic()) - self._checked_at < _CHECK_PERIOD_S:
            return
        self._checked_at = now_s
        for number, complaint in enumerate(self.complaints()):
            if complaint and now_s - self._warned_at.get(number, -math.inf) > _REPEAT_WARNING_S:
                self._warned_at[number] = now_s
                self._logger.warning(printable(complaint))

    def _withdraw(self, state: State, reason: str) -> None:
        self._objects.withdraw(reason)
        for name, lane in self.lanes.items():
            outputs = self.outputs[name]
            with lane.guard:
                if state is State.ERROR or (outputs.latest and outputs.latest.present):
                    lane.forget_instances()
                    outputs.withdraw(lane.query.text, lane.locked_id, state, reason)
