"""The lifecycle node. Configuring loads the models; activating starts reading images."""

import gc
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import cv2
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from orvos_core import OrvosError, Segmenter, Stream
from orvos_core.config.queries import Query
from orvos_core.runtime.workers import Turns
from orvos_ros import process
from orvos_ros.camera_feed import CameraFeed
from orvos_ros.diagnostics import Diagnostics
from orvos_ros.find import FindServer
from orvos_ros.names import parts, topic
from orvos_ros.outputs import Outputs
from orvos_ros.parameters import SegmentParameters, changed, declare, declare_queries
from orvos_ros.query_input import QueryInput
from orvos_ros.srv import Lock
from orvos_ros.subscription import steady_timer

_WATCH_PERIOD_S = 0.05
_TRIM_PERIOD_S = 10.0


class SegmentNode(LifecycleNode):
    def __init__(
        self,
        load: Callable[[str, str], Segmenter] = Segmenter.load,
        **options: Any,
    ) -> None:
        super().__init__("orvos", **options)
        self._load = load
        self._settings = settings = declare(self, SegmentParameters)
        declare_queries(self, settings)
        self._segmenter: Segmenter | None = None
        self._streams: dict[str, dict[str, Stream]] = {}
        self._feeds: dict[str, CameraFeed] = {}
        self._diagnostics: Diagnostics | None = None
        self._active = ExitStack()
        self._queries = {q: QueryInput(self, q, self._on_query) for q in parts(settings.queries)}
        self._outputs = {
            camera: {q: Outputs(self, topic("~", camera, q)) for q in self._queries}
            for camera in parts(settings.cameras)
        }
        for camera, outputs in self._outputs.items():
            for q in outputs:
                self.create_service(
                    Lock, topic("~", camera, q, "lock"), partial(self._on_lock, camera, q)
                )
        self.create_service(Trigger, "~/reset", self._on_reset)
        self._find = FindServer(self, self._feeds, self._open_stream)
        self.add_on_set_parameters_callback(self._on_parameters)
        steady_timer(self, _WATCH_PERIOD_S, self._watch)
        steady_timer(self, _TRIM_PERIOD_S, self._trim)

    def start(self) -> bool:
        """Go active unless `autostart` is off. False if that failed; the log says why."""
        return not self._settings.autostart or all(
            trigger() == TransitionCallbackReturn.SUCCESS
            for trigger in (self.trigger_configure, self.trigger_activate)
        )

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self._settings
        self.get_logger().info(f"loading the model {settings.model}; a first start takes minutes")
        try:
            self._segmenter = self._load(settings.model, settings.device)
        except OrvosError as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        self._streams = {c: {q: self._open_stream() for q in self._queries} for c in self._outputs}
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._segmenter, self._streams = None, {}
        self._trim()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._segmenter
        settings = self._settings
        # In lockstep the models run on the cameras' own threads, one at a time.
        turns = Turns(1 if settings.pacing == "lockstep" else len(self._streams))
        queries = {name: one.query for name, one in self._queries.items()}
        for camera, streams in self._streams.items():
            outputs = self._outputs[camera]
            feed = CameraFeed(
                self, camera, streams, queries, outputs, lambda: self._settings, turns
            )
            self._feeds[camera] = self._active.enter_context(closing(feed))
        facts = {
            "model": settings.model,
            "reasoner": self._segmenter.reasoner,
            "device": self._segmenter.runtime,
            "pacing": settings.pacing,
        }
        diagnostics = Diagnostics(self, self._feeds.values(), facts)
        self._diagnostics = self._active.enter_context(closing(diagnostics))
        log = self.get_logger().info
        log("active on {device}, {pacing} pacing, reasoner {reasoner}".format(**facts))
        for name, query in queries.items():
            if not query.text:
                log(f"no query yet: publish one on {self._queries[name].topic}")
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
        self._find.close()
        super().destroy_node()

    def _stop(self) -> None:
        self._find.fail_all("the node has stopped")
        for feed in self._feeds.values():
            feed.pipeline.stop()
        self._active.close()
        self._feeds.clear()
        self._diagnostics = None

    def _open_stream(self) -> Stream:
        assert self._segmenter
        return self._segmenter.stream(pacing=self._settings.pacing)

    def _trim(self) -> None:
        # The networks are full of cycles, and a pass that is under way holds them past a cleanup.
        if not self._segmenter:
            gc.collect()
        process.return_free_memory()

    def _watch(self) -> None:
        for query in self._queries.values():
            query.watch()
        if not (self._segmenter and self._diagnostics) or self._diagnostics.failure:
            return
        if self._segmenter.models.watchdog.silence_s > (limit_s := self._settings.hang_timeout_s):
            reason = self._diagnostics.failure = f"a model has hung for {limit_s:g} s"
            self.get_logger().fatal(f"{reason}; exiting")
            self._find.fail_all(reason)
            for feed in self._feeds.values():
                feed.fail(reason)
            self._diagnostics.publish()
            process.give_up()
            return
        for feed in self._feeds.values():
            feed.watch()
        self._find.watch()

    def _on_query(self, name: str, query: Query) -> None:
        for feed in self._feeds.values():
            feed.set_query(name, query)

    def _on_parameters(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            settings = changed(self._settings, values, is_configured=bool(self._segmenter))
            queries = [
                (query, query.check(values[query.parameter]))
                for query in self._queries.values()
                if query.parameter in values
            ]
        except OrvosError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        for query, checked in queries:
            query.change(checked)
        return SetParametersResult(successful=True)

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        for feed in self._feeds.values():
            feed.reset()
        response.success, response.message = True, "history forgotten"
        return response

    def _on_lock(self, camera: str, name: str, request: Any, response: Any) -> Any:
        try:
            if camera not in self._feeds:
                raise OrvosError("the node is not active")
            self._feeds[camera].lock(name, request.id)
            response.success, response.message = True, "locked" if request.id else "unlocked"
        except OrvosError as error:
            response.message = str(error)
        return response


def main() -> int:
    # Idle threads of torch's and OpenCV's would spin on cores that the cameras and models need.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    cv2.setNumThreads(1)
    return process.run(SegmentNode)
