"""The `~/find` action: one question, on a stream of its own."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future

from orvos_core import OrvosError, Result, State, Stream
from orvos_core.config.queries import Query, clean_query
from orvos_core.geometry import Image
from orvos_ros.action import Find
from orvos_ros.camera_feed import CameraFeed
from orvos_ros.conversions import mask_message, pose_message, target_message
from orvos_ros.pipeline import Lane

MAX_GOALS = 8
_DEFAULT_TIMEOUT_S = 30.0
_FEEDBACK_PERIOD_S = 0.25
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

    def take(self, result: Result, rgb: Image) -> None:
        """Keeps the first answer, on the frame that it was tracked on."""
        if not (self.latest and self.latest.state in _ANSWERS):
            is_answer = result.state in _ANSWERS
            self.latest = (result.basis or result) if is_answer else result


class FindServer:
    def __init__(
        self, node: Node, feeds: Mapping[str, CameraFeed], open_stream: Callable[[], Stream]
    ) -> None:
        """`feeds` is empty while the node is not active."""
        self._feeds, self._open_stream = feeds, open_stream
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
            elapsed_s, latest = time.monotonic() - search.began_s, search.latest
            if search.goal.is_cancel_requested:
                self._end(search, Find.Result(outcome=Find.Result.CANCELED))
            elif latest and latest.state in _ANSWERS:
                self._end(search, _answer(latest))
            elif elapsed_s > (search.goal.request.timeout_s or _DEFAULT_TIMEOUT_S):
                why = (latest.reason or "no answer yet") if latest else "no image came"
                self._end(search, Find.Result(outcome=Find.Result.TIMEOUT, reason=why))
            elif elapsed_s >= search.told_s:
                search.told_s = elapsed_s + _FEEDBACK_PERIOD_S
                state = latest.state if latest else State.SEARCHING
                search.goal.publish_feedback(Find.Feedback(elapsed_s=elapsed_s, state=state.value))

    def fail_all(self, reason: str) -> None:
        for search in self._searches.copy():
            self._end(search, _failure(reason))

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
        if len(self._searches) >= MAX_GOALS:
            raise OrvosError(f"{MAX_GOALS} goals are under way, which is the limit")
        search = _Search(goal, self._feeds[request.camera])
        search.lane = Lane(self._open_stream(), Query(query), search.take)
        search.feed.pipeline.add(search.lane)
        self._searches.append(search)
        return search

    def _end(self, search: _Search, result: Any) -> None:
        self._searches.remove(search)
        search.feed.pipeline.remove(search.lane)
        search.done.set_result(result)


def _answer(seen: Result) -> Any:
    target = target_message(seen)
    result = Find.Result(target=target, mask=mask_message(seen), reason=target.reason)
    matches = [one.id for one in seen.instances] + [one.id for one in seen.rivals if one.tied]
    if seen.state is State.UNSUPPORTED:
        result.outcome = Find.Result.FAILED
    elif not matches:
        result.outcome = Find.Result.NOT_FOUND
    elif len(matches) > 1:
        result.outcome = Find.Result.AMBIGUOUS
        result.reason = f"{len(matches)} objects fit the query: ids {', '.join(map(str, matches))}"
    else:
        result.outcome = Find.Result.FOUND
        if surface := seen.instances[0].surface:
            result.pose, result.has_pose = pose_message(surface, seen.header), True
    return result


def _failure(reason: str) -> Any:
    return Find.Result(outcome=Find.Result.FAILED, reason=reason)
