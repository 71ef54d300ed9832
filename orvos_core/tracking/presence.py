"""Checks a carried mask against each frame's pixels."""

from orvos_core.tracking.mask_look import Edges, MaskLook
from orvos_core.types.result import Instance
from orvos_core.video.frames import Frame

_GRACE_FRAMES, _GRACE_S = 4, 0.3
_STEP_SHARE = 0.6
"""Of the last frame's fit. A thing that writhes fits its last frame only loosely."""
_FIRST_FIT, _LOOSEST_FIT = 0.75, 0.35


class Presence:
    """An object is borne out if it looks as the tracker saw it, has changed step by step, or is
    partly hidden where it stood.
    """

    def __init__(self, instance: Instance, frame: Frame) -> None:
        self._appearance = MaskLook(frame, instance.mask, instance.box)
        self._last, self._fit = (instance, frame), _FIRST_FIT
        self._first_box = instance.box
        self._outline: Edges | None = self._appearance.outline

    def admits(self, instance: Instance, frame: Frame) -> bool:
        """Whether this frame bears it out, or one just before it did."""
        last, last_frame = self._last
        evidence = self._appearance.evidence(frame, instance.mask, instance.box)
        fit, is_shown = max(evidence.edges, _LOOSEST_FIT), evidence.confirms
        if not (is_shown or evidence.has_lost_colours or evidence.has_faded):
            self._outline = self._outline or Edges(last_frame, last.mask, last.box)
            fit, _ = self._outline.fit(frame, instance.box)
            is_shown = fit >= max(_STEP_SHARE * self._fit, _LOOSEST_FIT)
        if is_shown or self._appearance.outline.has_a_side_in(frame, self._first_box):
            self._last, self._fit, self._outline = (instance, frame), fit, None
            return True
        is_recent = frame.time_s - last_frame.time_s <= _GRACE_S
        return is_recent and frame.index - last_frame.index <= _GRACE_FRAMES
