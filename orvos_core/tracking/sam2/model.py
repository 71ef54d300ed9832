"""SAM 2's networks, driven with a memory that the caller owns.

transformers' own streaming session keeps every frame and every prompt, so it is not used.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from orvos_core.config.profiles import TrackerConfig
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.samples import sample_photos, sample_picture
from orvos_core.tracking.sam2 import heads
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.memory import Memory, MemoryFrame, choose_cells
from orvos_core.types.geometry import Box, Floats, Mask, bounds
from orvos_core.video.frames import Frame, FrameSource, Picture

_CROP_MARGIN = 0.4
"""Of the object's size, on each side."""
_MAX_CROP_SHARE = 0.7
_SMALL_PX = 10
"""In SAM 2's input. A smaller object is looked at in a window, with or without `crop`."""
_GROWN_PX = 30
"""It keeps its window up to this size, so that its scale does not change back and forth."""
_PIECE_REACH = 0.3
_MIN_OWN_SHARE = 0.2
_OUTSIDE = -10.0


@dataclass(frozen=True)
class MaskPrediction:
    """SAM 2's view of one object on one frame. The mask is empty if it is not in view."""

    mask: Mask
    window: Box
    """The part of the frame that was looked at, which `logits` covers."""
    logits: Tensor
    pointer: Tensor


class _SmallObjectMemory(Memory):
    """Of an object that was small when prompted. One that is only nearly hidden needs no window."""


class Sam2:
    def __init__(self, base: Sam2Base, config: TrackerConfig) -> None:
        self._base, self._config = base, config
        model, frames = base.model, config.memory_frames
        int8 = Int8(self._sample_steps, (".*decoder.*",))
        self._follower = model.graph(heads.Sam2Follower, Compiling(int8))
        self._prompter = model.graph(heads.Sam2Prompter, Compiling(exact=True))
        self._decoder, self._point_decoder = (
            model.graph(heads.Sam2Decoder, Compiling(), several=several, remembering=False)
            for several in (False, True)
        )
        self._memoriser = model.graph(heads.Sam2Memoriser, Compiling(), memory_frames=frames)
        self._pointer_times = model.tensor(
            "pointer-times", frames, lambda: heads.pointer_times(model.network, frames + 1)
        )

    @torch.inference_mode()
    def warm_up(self) -> None:
        """Compile the graphs, so that no real frame waits for that."""
        base, (rgb, box) = self._base, sample_picture()
        frame = FrameSource().observe(rgb, 0)
        self.follow(frame, self.start(frame, box)[1])
        _, point = self._prompter(base.runtime.tensor(_corners(box, bounds(rgb), base.side)))
        self._point_decoder.prepare(*base.features(frame.picture), point)
        base.model.release()

    def outline(self, picture: Picture, box: Box) -> Mask:
        return self._prompt(picture, box).mask

    @torch.inference_mode()
    def outlines_at(self, picture: Picture, x: float, y: float) -> list[tuple[Mask, float]]:
        """What a point may belong to, from a detail to a whole, each with its predicted IoU."""
        base, view = self._base, bounds(picture.rgb)
        _, prompt = self._prompter(base.runtime.tensor(_corners(Box(x, y, x, y), view, base.side)))
        logits, _, qualities, _ = self._point_decoder(*base.features(picture), prompt)
        masks = (_mask(cells, view, picture) for cells in logits[0].cpu().numpy())
        return list(zip(masks, qualities[0].tolist(), strict=True))

    @torch.inference_mode()
    def start(
        self, frame: Frame, box: Box, mask: Mask | None = None
    ) -> tuple[MaskPrediction, Memory]:
        """Begin a memory of what is in `box`, or of `mask` if its outline is known."""
        prediction = self._prompt(frame.picture, box)
        if mask is not None:
            given = torch.from_numpy(mask[prediction.window.slices]).to(prediction.logits)
            prediction = MaskPrediction(
                mask, prediction.window, given[None, None] - 0.5, prediction.pointer
            )
        anchor = self._memorise(frame, prediction, prompted=True)
        kind = _SmallObjectMemory if self._size_px(frame.picture, box) < _SMALL_PX else Memory
        return prediction, kind(anchor, (), box)

    @torch.inference_mode()
    def follow(self, frame: Frame, memory: Memory) -> MaskPrediction:
        """Find the remembered object. Memory is left as it was."""
        recalled = memory.recall(self._pointer_times)
        small_px = _GROWN_PX if isinstance(memory, _SmallObjectMemory) else 0
        near = self._window(frame.picture, memory.place, small_px)
        for window in dict.fromkeys([near, bounds(frame.rgb)]):
            features = self._base.features(frame.picture, window)
            *decoded, in_view = self._follower(*features, *recalled)
            logits, pointer = _best(*decoded)
            cells = _fetch(logits.where(in_view > 0, -1))
            if cells.max() > 0:
                break
        strays = _strays(cells > 0, _within(memory.place, window, len(cells)))
        logits = logits.masked_fill(
            torch.from_numpy(strays).to(logits.device, non_blocking=True), _OUTSIDE
        )
        mask = _mask(np.where(strays, np.float32(_OUTSIDE), cells), window, frame.picture)
        return MaskPrediction(mask, window, logits, pointer)

    @torch.inference_mode()
    def remember(self, frame: Frame, prediction: MaskPrediction, memory: Memory) -> Memory:
        recent = self._memorise(frame, prediction, prompted=False), *memory.recent
        place = Box.around(prediction.mask)
        return replace(memory, recent=recent[: self._config.memory_frames], place=place)

    @torch.inference_mode()
    def _prompt(self, picture: Picture, box: Box) -> MaskPrediction:
        base, window = self._base, self._window(picture, box, _SMALL_PX)
        prompt, _ = self._prompter(base.runtime.tensor(_corners(box, window, base.side)))
        logits, pointer = _best(*self._decoder(*base.features(picture, window), prompt)[:-1])
        return MaskPrediction(_mask(_fetch(logits), window, picture), window, logits, pointer)

    def _sample_steps(self) -> Iterator[Sequence[Tensor]]:
        """The follower's inputs: each object is looked for a little aside, and in another photo."""
        before = None
        for rgb, box in sample_photos():
            frame = FrameSource().observe(rgb, 0)
            prediction, memory = self.start(frame, box)
            memory = self.remember(frame, prediction, memory)
            features = self._base.encode(rgb[len(rgb) // 20 :, len(rgb) // 20 :])
            for one in filter(None, [memory, before]):
                yield *features, *one.recall(self._pointer_times)
            before = memory

    def _size_px(self, picture: Picture, box: Box) -> float:
        """The mean of its sides, when the whole picture is SAM 2's input."""
        scaled = _within(box, bounds(picture.rgb), self._base.side)
        return (scaled.width + scaled.height) / 2

    def _window(self, picture: Picture, place: Box, small_px: float) -> Box:
        """The whole frame or, with `crop` or for a small object, whole pixels around `place`."""
        view, margin = bounds(picture.rgb), _CROP_MARGIN * place.area**0.5
        is_small = self._size_px(picture, place) < small_px
        if not (self._config.crop or is_small):
            return view
        least = min(self._base.side, max(picture.shape) / 2) if is_small else self._base.side
        padded = place.padded(margin, margin)
        width = round(min(max(padded.width, least), view.width))
        height = round(min(max(padded.height, least), view.height))
        x = round(min(max(place.centre[0] - width / 2, 0), view.width - width))
        y = round(min(max(place.centre[1] - height / 2, 0), view.height - height))
        window = Box(x, y, x + width, y + height)
        return window if window.area <= _MAX_CROP_SHARE * view.area else view

    def _memorise(self, frame: Frame, prediction: MaskPrediction, prompted: bool) -> MemoryFrame:
        logits = interpolate(prediction.logits, (self._base.side,) * 2, mode="bilinear")
        mask = (logits > 0).float() if prompted else logits.sigmoid()
        cells, weights = choose_cells(mask, self._config.memory_keys)
        coarse = self._base.features(frame.picture, prediction.window).coarse
        keys, values = self._memoriser(coarse, mask, cells)
        return MemoryFrame(keys, values, weights, prediction.pointer.view(-1, values.shape[-1]))


def _within(box: Box, window: Box, side: int) -> Box:
    """On a square grid over the window."""
    return box.moved(-window.x0, -window.y0).scaled(side / window.width, side / window.height)


def _corners(box: Box, window: Box, side: int) -> Floats:
    return np.array(_within(box, window, side), np.float32)


def _best(masks: Tensor, pointers: Tensor, quality: Tensor) -> tuple[Tensor, Tensor]:
    best = quality.argmax(dim=1)
    return masks.index_select(1, best), pointers.index_select(1, best)


def _fetch(logits: Tensor) -> Floats:
    """The one place where a step waits for the device."""
    return logits[0, 0].cpu().numpy()


def _mask(logits: Floats, window: Box, picture: Picture) -> Mask:
    mask = np.zeros(picture.shape, bool)
    mask[window.slices] = cv2.resize(logits, (round(window.width), round(window.height))) > 0
    return mask


def _strays(inside: Mask, last: Box) -> Mask:
    """Pieces far from the one that goes on from `last`. SAM 2 takes in a twin that turns up."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    boxes = [Box(x, y, x + width, y + height) for x, y, width, height, _ in stats[1:].tolist()]
    own = [last, *(box for box in boxes if box.intersect(last).area)]
    reach = _PIECE_REACH * last.area**0.5
    is_far = [not any(box.padded(reach, reach).intersect(o).area for o in own) for box in boxes]
    strays = np.array([False, *is_far])[np.asarray(pieces, int)]
    # If most of it is elsewhere, the object itself has moved on.
    return cast(Mask, strays & ((inside & ~strays).sum() >= _MIN_OWN_SHARE * inside.sum()))
