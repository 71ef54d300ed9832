"""Surfaces such as the floor: SAM 2 cuts the picture into patches, and OWL-ViT names them."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from orvos_core.perception.crop_encoder import CropEncoder
from orvos_core.perception.open_vocab import OpenVocabDetector
from orvos_core.perception.planes import plane_offsets
from orvos_core.perception.segments import MaskDecoder, Segment, grown, probability, share_covered
from orvos_core.perception.surfaces import FURNITURE, SurfaceKind, surface_named
from orvos_core.types.geometry import Box, Floats, Mask, bounds, box_ious
from orvos_core.video.depth import Depth
from orvos_core.video.frames import Picture

_GRID = 8
_MIN_QUALITY = 0.5
_QUALITY_SLACK = 0.1
_MIN_PATCH_SHARE = 0.004
_MISFIT_WEIGHT = 3.0
_OUTFIT_WEIGHT = 8.0
_RUNNER_UP_WEIGHT = 2.0
_EVEN_LOGIT = -4.2
_MAX_TEXTURES = 6
_TEXTURE_WEIGHT = 0.25
_MAX_TEXTURE_MARGIN = 5.0
_SURE_LOG_ODDS = 1.0
_MIN_LOG_ODDS = 0.25
_DOUBTFUL_LOG_ODDS = -1.5
_SAME_COLOUR = 10.0
_MIN_LEVEL_SHARE = 0.7
_OFF_PLANE_TOLERANCES = 2.5
_DROP_TOLERANCES = 4
_MAX_SHARE_BELOW = 0.05
_TINY_OBJECT_SHARE = 0.04
_MARGIN_SHARE = 0.03


class _Piece(NamedTuple):
    mask: Mask
    box: Box
    colour: Floats
    """Its mean, in Lab."""


def find_region(
    picture: Picture,
    surface: str,
    objects: Sequence[Box],
    free: bool,
    depth: Depth | None,
    open_vocab: OpenVocabDetector,
    encoder: CropEncoder,
    sam: MaskDecoder,
) -> Segment | None:
    """All of a surface that is in view, without `objects`. If `free`, a margin stays round them.

    `objects` may hold the surface's own box, as when a detector has found the table.
    """
    wanted = surface_named(surface)
    patches = picture.shared((sam.outlines_at, "patches"), lambda: _patches(picture, sam))
    if not patches:
        return None
    log_odds = _named(picture, patches, wanted, open_vocab)
    likeliest = [i for i in np.argsort(-log_odds) if log_odds[i] > _DOUBTFUL_LOG_ODDS]
    for i in likeliest[:_MAX_TEXTURES]:
        log_odds[i] += _texture_evidence(picture, patches[i].mask, wanted, encoder)
        if depth and wanted.is_lowest and _is_raised(patches[i].mask, depth):
            log_odds[i] = -np.inf
    best = patches[log_odds.argmax()]
    if log_odds.max() <= _MIN_LOG_ODDS:
        return None
    mask = np.zeros(picture.shape, bool)
    for patch, own in zip(patches, log_odds, strict=True):
        is_alike = np.linalg.norm(patch.colour - best.colour) < _SAME_COLOUR
        if own > (_DOUBTFUL_LOG_ODDS if is_alike else min(log_odds.max() / 2, _SURE_LOG_ODDS)):
            mask |= patch.mask
    if depth and wanted.is_level:
        mask = _on_plane(mask, best.mask, patches, depth)
    mask = _without(mask, objects, free, picture, sam)
    if mask.mean() < _MIN_PATCH_SHARE:
        return None
    return Segment(Box.around(mask), mask, probability(2 * float(log_odds.max())))


def _patches(picture: Picture, sam: MaskDecoder) -> list[_Piece]:
    """They do not overlap. A grid of points is prompted, from the bottom up."""
    height, width = picture.shape
    lab = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2Lab)
    taken, patches = np.zeros(picture.shape, bool), []
    for row, column in product(reversed(range(_GRID)), range(_GRID)):
        x, y = (column + 0.5) * width / _GRID, (row + 0.5) * height / _GRID
        if taken[int(y), int(x)]:
            continue
        outlines = sam.outlines_at(picture, x, y)
        least = max(max(quality for _, quality in outlines) - _QUALITY_SLACK, _MIN_QUALITY)
        good = [mask for mask, quality in outlines if quality >= least]
        mask = _without_specks(max(good, key=np.count_nonzero, default=taken) & ~taken)
        if np.count_nonzero(mask) >= _MIN_PATCH_SHARE * mask.size:
            colour = np.array(cv2.mean(lab, mask.view(np.uint8))[:3], np.float32)
            patches.append(_Piece(mask, Box.around(mask), colour))
            taken |= mask
    return patches


def _without_specks(mask: Mask) -> Mask:
    side = max(mask.shape) // 100 | 1
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return np.asarray(opened, bool)


def _named(
    picture: Picture, patches: Sequence[_Piece], wanted: SurfaceKind, open_vocab: OpenVocabDetector
) -> Floats:
    """Each patch's log odds of being the surface, from the detector's boxes that fit it."""
    found = open_vocab.boxes_of(picture)
    texts = (*wanted.names, *wanted.rivals)
    fits = np.log(np.stack([box_ious(patch.box, found.boxes) for patch in patches]) + 1e-3)
    # The floor round a table has much the same box as the table. So a box goes to the patch that
    # fits it best, and a piece of furniture's name to the patch that scores best.
    misfits = _MISFIT_WEIGHT * fits + _OUTFIT_WEIGHT * (fits - fits.max(axis=0))
    logits = (found.logits(open_vocab.read(texts)) + misfits[..., None]).max(axis=1)
    logits -= _RUNNER_UP_WEIGHT * (logits.max(axis=0) - logits) * np.isin(texts, FURNITURE)
    own, rival = (part.max(axis=1) for part in np.split(logits, [len(wanted.names)], axis=1))
    return np.asarray(own - np.maximum(rival, _EVEN_LOGIT), np.float32)


def _texture_evidence(
    picture: Picture, mask: Mask, wanted: SurfaceKind, encoder: CropEncoder
) -> float:
    """From the largest square inside the patch, which shows nothing that stands on it."""
    inset = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    _, radius, _, (x, y) = cv2.minMaxLoc(inset)
    square = Box(x, y, x, y).padded(radius, radius).intersect(bounds(mask))
    seen = encoder.look(picture.rgb[square.slices])
    margin = encoder.match(seen, *wanted.names) - encoder.match(seen, *wanted.rivals)
    return _TEXTURE_WEIGHT * float(np.clip(margin, -_MAX_TEXTURE_MARGIN, _MAX_TEXTURE_MARGIN))


def _is_raised(mask: Mask, depth: Depth) -> bool:
    offsets = plane_offsets(mask, depth)
    return offsets is not None and bool((offsets < -_DROP_TOLERANCES).mean() > _MAX_SHARE_BELOW)


def _on_plane(mask: Mask, seed: Mask, patches: Sequence[_Piece], depth: Depth) -> Mask:
    """With the other patches in the seed's plane, and without what stands out of it."""
    offsets = plane_offsets(seed, depth)
    if offsets is None:
        return mask
    on, off = np.abs(offsets) <= 1, np.abs(offsets) > _OFF_PLANE_TOLERANCES
    level = [patch.mask for patch in patches if share_covered(patch.mask, on) > _MIN_LEVEL_SHARE]
    return _without_specks(np.logical_or.reduce([mask, *level]) & ~off)


def _without(
    mask: Mask, objects: Sequence[Box], free: bool, picture: Picture, sam: MaskDecoder
) -> Mask:
    side = max(picture.shape)
    margin = _MARGIN_SHARE * side if free else 0
    reach = Box.around(mask).padded(margin, margin).intersect(bounds(mask))
    occupied = np.zeros_like(mask)
    for box in (box for box in objects if box.intersect(reach).area):
        if box.area**0.5 < _TINY_OBJECT_SHARE * side:
            occupied[box.intersect(bounds(mask)).slices] = True
        elif share_covered(mask, outline := sam.outline(picture, box)) < 0.5:
            occupied |= outline
    if free:
        # Whatever hides the surface is in the way too, detected or not, and so is its edge.
        occupied = grown(occupied | _without_specks(~mask), margin)
    return _without_specks(mask & ~occupied)
