"""Puts trials to a segmenter."""

import time
from contextlib import ExitStack
from dataclasses import dataclass

from orvos_core.api.camera import Camera, CameraFrame
from orvos_core.api.segmenter import Segmenter
from orvos_core.api.stream import Stream
from orvos_core.tools.evaluation.trials import Trial
from orvos_core.tools.evaluation.trials_inputs import TrialGroup
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image
from orvos_core.types.result import Result, State

_SECOND_LOOK_S = 0.5


@dataclass(frozen=True)
class Attempt:
    """What a method made of a trial's last frame."""

    line: int
    trial: Trial
    rgb: Image
    result: Result
    seconds: float
    """Over all frames. Work that a group shares falls to the first trial that needs it."""
    error: str = ""
    """Why a model failed, on any of the frames."""


def attempt_group(segmenter: Segmenter, group: TrialGroup) -> list[Attempt]:
    """Plays the frames in lockstep through one camera, with a stream for each trial."""
    with ExitStack() as stack:
        runs = {
            line: _TrialRun(stack.enter_context(segmenter.stream()), trial.query)
            for line, trial in group.trials.items()
        }
        camera = Camera()
        for rgb, stamp_s, depth in group.frames():
            frame = camera.observe(rgb, stamp_s, depth)
            for run in runs.values():
                run.step(frame)
        # A query about motion cannot be decided on one frame, so it is shown the last again.
        if undecided := [run for run in runs.values() if run.result.state is State.SEARCHING]:
            frame = camera.observe(rgb, stamp_s + _SECOND_LOOK_S, depth)
            for run in undecided:
                run.step(frame)
    return [
        Attempt(line, group.trials[line], rgb, run.result, run.seconds, run.error)
        for line, run in runs.items()
    ]


class _TrialRun:
    result: Result

    def __init__(self, stream: Stream, query: str) -> None:
        self._stream, self._query = stream, query
        self._is_rejected = False
        self.seconds = 0.0
        self.error = ""

    def step(self, frame: CameraFrame) -> None:
        began = time.perf_counter()
        try:
            if not self._is_rejected:
                self._stream.set_query(self._query)
                self.result = self._stream.process(frame)
        except OrvosError as error:
            self._is_rejected = True
            self.result = Result(
                self._query, frame.stamp_s, frame.shape, State.UNSUPPORTED, reason=str(error)
            )
        self.seconds += time.perf_counter() - began
        if self.result.state is State.ERROR:
            self.error = self.error or self.result.reason
