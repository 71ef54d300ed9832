"""A trial: one query on a photo or a few frames, and what a right answer looks like."""

import codecs
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from orvos_core.config.base import explain
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Box, Mask
from orvos_core.types.result import Result, State

Outcome = Literal["right", "wrong", "missed", "refused"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Share, Share]

_MIN_IOU = 0.5
_POINT_REACH_PX = 2
_TYPO_LIKENESS = 0.8


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


class Trial(BaseModel):
    """docs/evaluation.md describes the keys. Others, such as a note, are kept and not read."""

    model_config = ConfigDict(extra="allow", frozen=True, strict=True, allow_inf_nan=False)

    kind: Text
    input: Text
    query: Text
    period_s: float = Field(default=0, ge=0)
    depth: Text | None = None
    intrinsics: tuple[float, float, float, float] | None = None
    box: tuple[float, float, float, float] | None = None
    on: list[Point] = []
    off: list[Point] = []
    share_on: Share = 1
    max_area: Share = 0.6
    absent: bool = False

    def outcome(self, result: Result) -> Outcome:
        if result.state is State.UNSUPPORTED:
            return "refused"
        if self.absent and result.state is State.ABSENT:
            return "right"
        if not result.present:
            return "missed"
        return "wrong" if self.absent or not self._accepts(result.mask) else "right"

    def _accepts(self, mask: Mask) -> bool:
        if self.box:
            return Box.around(mask).iou(Box(*self.box)) >= _MIN_IOU
        if mask.mean() > self.max_area or any(_is_covered(point, mask) for point in self.off):
            return False
        return sum(_is_covered(point, mask) for point in self.on) / len(self.on) >= self.share_on

    @model_validator(mode="after")
    def _can_be_scored(self) -> "Trial":
        for key in self.model_extra or ():
            if meant := difflib.get_close_matches(key, Trial.model_fields, 1, _TYPO_LIKENESS):
                raise ValueError(f"{key!r} is not a key; did you mean {meant[0]!r}?")
        if sum(map(bool, (self.box, self.on, self.absent))) != 1:
            raise ValueError("give exactly one of box, on and absent")
        if self.box and not Box(*self.box).area:
            raise ValueError("box must be x0, y0, x1, y1, with x0 < x1 and y0 < y1")
        if self.box and (self.off or self.model_fields_set & {"share_on", "max_area"}):
            raise ValueError("off, share_on and max_area go with on, not with box")
        if self.depth and not self.intrinsics:
            raise ValueError("depth needs intrinsics: fx, fy, cx, cy")
        return self


def read_trials(path: Path, kinds: Sequence[str] = ()) -> dict[int, Trial]:
    """The trials of these kinds, or of all, by their line numbers. Every line must be valid."""
    trials = {}
    for number, line in enumerate(path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                trials[number] = Trial.model_validate_json(line)
        except ValidationError as error:
            cause = explain(error).removeprefix("top level: ").replace("Value error, ", "")
            cause = cause.replace(" at line 1 column ", " at column ")
            raise OrvosError(f"{path}, line {number}: {cause}") from None
    if not trials:
        raise OrvosError(f"{path} holds no trials")
    known = sorted({trial.kind for trial in trials.values()})
    if unknown := [kind for kind in kinds if kind not in known]:
        raise OrvosError(f"{path} has no kind {', '.join(unknown)}; it has {', '.join(known)}")
    return {number: trial for number, trial in trials.items() if trial.kind in (kinds or known)}


def pixel_of(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    """The column and row of a point that is given as shares of the width and height."""
    return int(point[0] * shape[1]), int(point[1] * shape[0])


def _is_covered(point: Point, mask: Mask) -> bool:
    columns, rows = (
        slice(max(at - _POINT_REACH_PX, 0), at + _POINT_REACH_PX + 1)
        for at in pixel_of(point, mask.shape)
    )
    return bool(mask[rows, columns].any())
