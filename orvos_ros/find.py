"""The `~/find` action: one question, on a stream of its own."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future

from orvos_core import OrvosError, Result, State, Stream
from orvos_core.api.camera import CameraFrame
from orvos_core.config.queries import Query, clean_query
from orvos_ros.action import Find
from orvos_ros.camera_feed import CameraFeed
from orvos_ros.conversions import mask_message, pose_message, target_message
from orvos_ros.lane import Lane
from orvos_ros.transforms import CameraFrames

MAX_GOALS = 8
_DEFAULT_TIMEOUT_S = 30.0
_FEEDBACK_PERIOD_S = 0.25
_ROUNDING_S = 1e-6
_ANSWERS = (State.PRESENT, State.ABSENT, State.UNSUPPORTED)


@dataclass(eq=False)
class _Search:
    goal: Any
    feed: CameraFeed
    lane: Lane = field(init=False)
    done: Any = field(default_factory=Future)
    began_s: float = field(default_factory=time.monotonic)
    told_s: float = 0.0
    latest: Result | None = None
    """While there is no answer."""
    answer: Result | None = None
    sequence_id: object = None
    since_s: float = 0.0
    """The time of the earliest frame that may be answered for."""

    def take(self, result: Result, frame: CameraFrame) -> None:
        """Keeps the first answer that is new enough, on the frame that it was tracked on."""
        if frame.sequence_id is not self.sequence_id:
            self.sequence_id, self.since_s = frame.sequence_id, _shown_since_s(frame)
        if self.answer:
            return
        if result.state not in _ANSWERS:
            self.latest = result
            return
        # An answer that needed no reasoner, as for a blocked view, is of this very frame.
        is_old = frame.time_s - self.since_s + _ROUNDING_S < result.reasoned_age < math.inf
        if is_old and result.state is not State.UNSUPPORTED:
            self.latest = None
            return
        answer = result.basis or result
        if self.goal.request.lock and len(_matches(answer)) == 1:
            if _matches(result) != _matches(answer):  # It was lost on the way to this frame.
                return
            self.lane.lock(answer.instances[0].id)
        self.answer = answer


class FindServer:
    def __init__(
        self,
        node: Node,
        feeds: Mapping[str, CameraFeed],
        open_stream: Callable[[], Stream],
        follow: Callable[[str, str, Lane], None],
    ) -> None:
        """`feeds` is empty while the node is not active.

        `follow` takes over a locked lane, for a camera's name and a query's.
        """
        self._feeds, self._open_stream, self._follow = feeds, open_stream, follow
        self._searches: list[_Search] = []
        self._server = ActionServer(
            node,
            Find,
            "~/find",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=30,  # A result holds a whole mask.
        )

    def watch(self) -> None:
        """Call it often, on the executor's thread."""
        for search in self._searches.copy():
            if search not in self._searches:  # Another's lock has just overtaken it.
                continue
            elapsed_s, latest = time.monotonic() - search.began_s, search.latest
            if search.goal.is_cancel_requested:
                self._end(search, Find.Result(outcome=Find.Result.CANCELED))
            elif search.answer:
                self._end(search, _answer(search.answer, search.feed.rig.frames))
            elif elapsed_s > (search.goal.request.timeout_s or _DEFAULT_TIMEOUT_S):
                why = latest.reason if latest else "" if search.sequence_id else "no image came"
                why = why or "no answer yet"
                self._end(search, Find.Result(outcome=Find.Result.TIMEOUT, reason=why))
            elif elapsed_s >= search.told_s:
                search.told_s = elapsed_s + _FEEDBACK_PERIOD_S
                state = latest.state if latest else State.SEARCHING
                search.goal.publish_feedback(Find.Feedback(elapsed_s=elapsed_s, state=state.value))

    def fail_all(self, reason: str) -> None:
        for search in self._searches.copy():
            self._end(search, _failure(reason))

    def overtake(self, query_name: str, query: Query, camera: str | None = None) -> None:
        """Fail the goals whose lock would undo this newer query, or a lock on this camera."""
        for search in self._searches.copy():
            request = search.goal.request
            is_at_odds = search.lane.query != query or request.camera == camera
            if request.lock and request.query_name == query_name and is_at_odds:
                self._end(search, _failure("a newer query or lock has overtaken it"))

    def close(self) -> None:
        self._server.destroy()

    async def _execute(self, goal: Any) -> Any:
        try:
            result = await self._begin(goal).done
        except OrvosError as error:  # A goal that is rejected cannot say why.
            result = _failure(str(error))
        ends = {Find.Result.CANCELED: goal.canceled, Find.Result.FAILED: goal.abort}
        ends.get(result.outcome, goal.succeed)()
        return result

    def _begin(self, goal: Any) -> _Search:
        request = goal.request
        if not (query := clean_query(request.query)):
            raise OrvosError("the query is empty")
        if not request.timeout_s >= 0:
            raise OrvosError(f"timeout_s must be 0 or more, not {request.timeout_s}")
        if not self._feeds:
            raise OrvosError("the node is not active")
        if request.camera not in self._feeds:
            known = ", ".join(map(repr, self._feeds))
            raise OrvosError(f"there is no camera {request.camera!r}; use {known}")
        feed = self._feeds[request.camera]
        if request.lock and request.query_name not in feed.lanes:
            known = " or ".join(map(repr, feed.lanes))
            raise OrvosError(f"to lock, query_name must be {known}, not {request.query_name!r}")
        if len(self._searches) >= MAX_GOALS:
            raise OrvosError(f"{MAX_GOALS} goals are under way, which is the limit")
        if request.lock:
            self.overtake(request.query_name, Query(query), request.camera)
        search = _Search(goal, feed)
        search.lane = Lane(self._open_stream(), Query(query), search.take)
        search.feed.pipeline.add(search.lane)
        self._searches.append(search)
        return search

    def _end(self, search: _Search, result: Any) -> None:
        self._searches.remove(search)
        request = search.goal.request
        if request.lock and result.outcome == Find.Result.FOUND:
            result.target.locked, result.target.locked_id = True, search.lane.locked_id
            self._follow(request.camera, request.query_name, search.lane)
        else:
            search.feed.pipeline.remove(search.lane)
        search.done.set_result(result)


def _shown_since_s(frame: CameraFrame) -> float:
    """The frame's time, or the scene's if its frame differs from this one by noise alone."""
    scenes = [watched.frame for watched in frame.watched.values() if watched]
    return min((s.time_s for s in scenes if s.keyframe is frame.keyframe), default=frame.time_s)


def _matches(seen: Result) -> list[int]:
    return [one.id for one in seen.instances] + [one.id for one in seen.rivals if one.tied]


def _answer(seen: Result, frames: CameraFrames) -> Any:
    seen, header = frames.reframed(seen), frames.header(seen.header)
    target, position = target_message(seen, header.frame_id), None
    result = Find.Result(target=target, mask=mask_message(seen), reason=target.reason)
    matches = _matches(seen)
    if seen.state is State.UNSUPPORTED:
        result.outcome = Find.Result.FAILED
    elif last := seen.last_seen:
        result.outcome, position = Find.Result.LAST_SEEN, last.position
        result.age_s = float(seen.stamp_s - last.last_seen_s)
    elif not matches:
        result.outcome = Find.Result.NOT_FOUND
    elif len(matches) > 1:
        result.outcome = Find.Result.AMBIGUOUS
        result.reason = f"{len(matches)} objects fit the query: ids {', '.join(map(str, matches))}"
    else:
        result.outcome, position = Find.Result.FOUND, seen.instances[0].position
    if position:
        result.pose, result.has_pose = pose_message(position, header), True
    return result


def _failure(reason: str) -> Any:
    return Find.Result(outcome=Find.Result.FAILED, reason=reason)
