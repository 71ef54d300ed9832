"""The lifecycle node. Configuring loads the models; activating starts reading images."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from importlib.util import find_spec
from typing import Any

import cv2
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from orvos_core import OrvosError, Segmenter, Stream
from orvos_core.config.queries import Query, clean_query
from orvos_core.runtime.heap import trim_heap
from orvos_core.runtime.turns import Turns
from orvos_core.types.geometry import Mask
from orvos_ros import process
from orvos_ros.camera_feed import CameraFeed
from orvos_ros.diagnostics import Diagnostics
from orvos_ros.find import FindServer
from orvos_ros.intent import Intent, Intents, points
from orvos_ros.lane import Lane
from orvos_ros.lifecycle import SafeLifecycleNode, transition
from orvos_ros.names import camera_parameter, parts, query_parameter, topic
from orvos_ros.objects_output import ObjectsOutput
from orvos_ros.outputs import Outputs
from orvos_ros.parameters import (
    TUNABLE,
    SegmentParameters,
    changed,
    declare,
    declare_named,
    unknown,
    warn_of_unknown,
)
from orvos_ros.pipeline import Rig
from orvos_ros.query_input import QueryInput
from orvos_ros.respawn import RespawnFile
from orvos_ros.self_mask import load_self_mask
from orvos_ros.srv import Lock
from orvos_ros.subscription import steady_timer
from orvos_ros.transforms import CameraFrames, Tf

_WATCH_PERIOD_S = 0.05
_TRIM_PERIOD_S = 10.0


class SegmentNode(SafeLifecycleNode):
    def __init__(
        self,
        load: Callable[[str, str], Segmenter] = Segmenter.load,
        **options: Any,
    ) -> None:
        super().__init__("orvos", **options)
        self._load = load
        self._settings = settings = declare(self, SegmentParameters)
        declare_named(self, settings)
        warn_of_unknown(self)
        self._segmenter: Segmenter | None = None
        self._tf: Tf | None = None
        self._rigs: dict[str, Rig] = {}
        self._self_masks: dict[str, Mask | str] = {}
        self._feeds: dict[str, CameraFeed] = {}
        self._diagnostics: Diagnostics | None = None
        self._active = ExitStack()
        first = Intents(queries={q: self._first_intent(q) for q in parts(settings.queries)})
        self._respawn = RespawnFile(self, first)
        self._intents = self._respawn.recall()
        self._queries = {
            q: QueryInput(self, q, intent.query, self._on_query)
            for q, intent in self._intents.queries.items()
        }
        self._outputs = {
            camera: {q: Outputs(self, topic("~", camera, q)) for q in self._queries}
            for camera in parts(settings.cameras)
        }
        self._objects = {c: ObjectsOutput(self, topic("~", c)) for c in self._outputs}
        for camera, outputs in self._outputs.items():
            for q in outputs:
                self.create_service(
                    Lock, topic("~", camera, q, "lock"), partial(self._on_lock, camera, q)
                )
        self.create_service(Trigger, "~/reset", self._on_reset)
        self._find = FindServer(self, self._feeds, self._open_stream, self._follow)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.set_parameters([Parameter(n, value=v) for n, v in self._intents.parameters.items()])
        steady_timer(self, _WATCH_PERIOD_S, self._watch)
        steady_timer(self, _TRIM_PERIOD_S, self._trim)

    def start(self) -> bool:
        """Go active unless `autostart` is off. False if that failed; the log says why."""
        return not self._settings.autostart or all(
            trigger() == TransitionCallbackReturn.SUCCESS
            for trigger in (self.trigger_configure, self.trigger_activate)
        )

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        for parameter in parameter_list:
            if not self.has_parameter(parameter.name):
                return SetParametersResult(successful=False, reason=unknown(self, parameter.name))
        return super().set_parameters_atomically(parameter_list)

    @transition
    def on_configure(self) -> None:
        settings = self._settings
        masks = {c: load_self_mask(self, camera_parameter(c, "self_mask")) for c in self._outputs}
        frames = {camera: self._frames_of(camera) for camera in masks}
        self.get_logger().info(f"loading the model {settings.model}; a first start takes minutes")
        self._segmenter = self._load(settings.model, settings.device)
        # In lockstep the models run on the cameras' own threads, one at a time.
        turns = Turns(1 if settings.pacing == "lockstep" else len(masks))
        self._self_masks, self._rigs = masks, {c: self._rig(turns, frames[c]) for c in masks}

    @transition
    def on_cleanup(self) -> None:
        self._stop()
        self._segmenter, self._rigs = None, {}
        for name, intent in self._intents.queries.items():
            self._queries[name].take(intent.without_ids().query)
        self._trim()

    on_shutdown = on_error = on_cleanup

    @transition
    def on_activate(self) -> None:
        assert self._segmenter
        settings = self._settings
        for camera, rig in self._rigs.items():
            feed = CameraFeed(
                self,
                camera,
                rig,
                self._self_masks[camera],
                self._intents.queries,
                self._outputs[camera],
                self._objects[camera],
                lambda: self._settings,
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
        for one in self._queries.values():
            if not one.query.text:
                log(f"no query yet: publish one on {one.topic}")
        if not find_spec("vision_msgs"):
            log("no ~/detections or ~/detections_3d: the ROS package vision_msgs is not installed")

    @transition
    def on_deactivate(self) -> None:
        self._stop()

    def destroy_node(self) -> None:
        if not process.failing.is_set():
            self._respawn.end()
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

    def _first_intent(self, name: str) -> Intent:
        return Intent(query=Query(clean_query(self.get_parameter(query_parameter(name)).value)))

    def _frames_of(self, camera: str) -> CameraFrames:
        target, fixed = self._settings.target_frame, self._settings.fixed_frame
        optical = self.get_parameter(camera_parameter(camera, "optical_frame")).value.lstrip("/")
        if target or fixed:
            self._tf = self._tf or Tf(self)
        return CameraFrames(self._tf if target or fixed else None, optical, target, fixed)

    def _rig(self, turns: Turns, frames: CameraFrames) -> Rig:
        assert self._segmenter
        streams = {name: self._open_stream() for name in self._queries}
        camera = next(iter(streams.values())).new_camera()
        camera.watch &= self._settings.watch
        return Rig(camera, streams, turns, self._segmenter.profile.max_reasoned_age_s, frames)

    def _open_stream(self) -> Stream:
        assert self._segmenter
        return self._segmenter.stream(pacing=self._settings.pacing)

    def _trim(self) -> None:
        # The networks are full of cycles, and a pass that is under way holds them past a cleanup.
        trim_heap(collect=not self._segmenter)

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
        if query != self._intents.queries[name].query:
            self._intend(name, Intent(query=query))

    def _follow(self, camera: str, name: str, lane: Lane) -> None:
        """Other cameras take the query too, and keep their locks if it is the one they had."""
        last, only_on = self._intents.queries[name], camera if points(lane.query) else None
        kept = last.locks if last.query == lane.query and only_on is None else {}
        self._feeds[camera].hand_over(name, lane)
        locks = kept | {camera: lane.locked_id}
        self._intend(name, Intent(query=lane.query, locks=locks, only_on=only_on))
        self._queries[name].take(lane.query)

    def _intend(self, name: str, intent: Intent) -> None:
        self._intents.queries[name] = intent
        self._respawn.save(self._intents)
        for camera, feed in self._feeds.items():
            feed.lanes[name].set_query(intent.query_for(camera))
        self._find.overtake(name, intent.query)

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
        if tuned := {name: getattr(settings, name) for name in values.keys() & TUNABLE}:
            self._intents.parameters |= tuned
            self._respawn.save(self._intents)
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
            if camera in self._feeds:
                self._feeds[camera].lanes[name].lock(request.id)
            elif request.id:
                raise OrvosError("the node is not active")
        except OrvosError as error:
            response.message = str(error)
            return response
        intent = self._intents.queries[name]
        intent.locks = {c: id_ for c, id_ in (intent.locks | {camera: request.id}).items() if id_}
        self._respawn.save(self._intents)
        self._find.overtake(name, intent.query, camera)
        response.success, response.message = True, "locked" if request.id else "unlocked"
        return response


def main() -> int:
    # OpenCV's idle threads would spin on cores that the cameras and models need.
    cv2.setNumThreads(1)
    return process.run(SegmentNode)
