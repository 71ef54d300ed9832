"""The lifecycle node. Configuring loads the models; activating starts reading images."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from orvos_core import OrvosError, Segmenter, Stream
from orvos_ros.diagnostics import Diagnostics
from orvos_ros.image_input import ImageInput
from orvos_ros.outputs import Outputs
from orvos_ros.parameters import SegmentParameters, declare, validate
from orvos_ros.pipeline import Pipeline
from orvos_ros.process import run

_LIVE_QUEUE_SIZE = 2
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class SegmentNode(LifecycleNode):
    def __init__(
        self, load: Callable[[str, str], Segmenter] = Segmenter.load, **options: Any
    ) -> None:
        super().__init__("orvos", **options)
        self._load = load
        self._settings = declare(self, SegmentParameters)
        self._stream: Stream | None = None
        self._facts: dict[str, str] = {}
        self._outputs = Outputs(self)
        self._pipeline: Pipeline | None = None
        self._active = ExitStack()
        self._active_query = self.create_publisher(String, "~/active_query", _LATCHED)
        self._active_query.publish(String(data=self._settings.query))
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_subscription(String, "~/query", self._on_query, 10)
        self.create_service(Trigger, "~/reset", self._on_reset)

    def start(self) -> bool:
        """Go active unless `autostart` is off. False if that failed; the log says why."""
        return not self._settings.autostart or all(
            trigger() == TransitionCallbackReturn.SUCCESS
            for trigger in (self.trigger_configure, self.trigger_activate)
        )

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self._settings
        self.get_logger().info(f"loading the model {settings.model}")
        try:
            segmenter = self._load(settings.model, settings.device)
        except OrvosError as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        self._stream = segmenter.stream(pacing=settings.pacing)
        self._facts = {
            "model": settings.model,
            "reasoner": segmenter.reasoner,
            "device": segmenter.runtime,
            "pacing": settings.pacing,
        }
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stream = None
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._stream
        settings = self._settings
        depth = settings.queue_size if settings.pacing == "lockstep" else _LIVE_QUEUE_SIZE
        self._stream.set_query(settings.query)
        pipeline = Pipeline(
            self._stream, depth, settings.encoding, self._outputs.publish, self.get_logger()
        )
        self._pipeline = self._active.enter_context(closing(pipeline))
        images = self._active.enter_context(closing(ImageInput(self, "image", depth, pipeline.put)))
        self._active.enter_context(closing(Diagnostics(self, pipeline, images, self._facts)))
        self.get_logger().info(
            "active on {device}, {pacing} pacing, reasoner {reasoner}".format(**self._facts)
        )
        if not settings.query:
            self.get_logger().info(
                f"no query yet: publish one on {self.resolve_topic_name('~/query')}"
            )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return self.on_cleanup(state)

    on_error = on_shutdown

    def destroy_node(self) -> None:
        self._stop()
        super().destroy_node()

    def _stop(self) -> None:
        self._active.close()
        self._pipeline = None

    def _on_query(self, message: String) -> None:
        if message.data != self.get_parameter("query").value:
            outcome = self.set_parameters_atomically([Parameter("query", value=message.data)])
            if not outcome.successful:
                self.get_logger().error(
                    f"query refused: {outcome.reason}", throttle_duration_sec=5.0
                )

    def _on_parameters(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        before = self._settings.model_dump()
        changes = {
            p.name: p.value for p in parameters if p.name in before and p.value != before[p.name]
        }
        try:
            settings = validate(SegmentParameters, before | changes)
            if self._stream and (fixed := changes.keys() - {"query"}):
                raise OrvosError(
                    f"{', '.join(sorted(fixed))} can change only while the node is unconfigured"
                )
        except OrvosError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        if settings.query != before["query"]:
            if self._pipeline:
                self._pipeline.set_query(settings.query)
            self._active_query.publish(String(data=settings.query))
            self.get_logger().info(f"query: {settings.query!r}")
        return SetParametersResult(successful=True)

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._pipeline:
            self._pipeline.reset()
        response.success, response.message = True, "history forgotten"
        return response


def main() -> int:
    return run(SegmentNode)
