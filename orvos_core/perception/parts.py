"""Parts of an object. On a close-up, OWL-ViT proposes, SAM 2 outlines and SigLIP confirms."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from orvos_core.perception.crop_encoder import CropEncoder
from orvos_core.perception.open_vocab import OpenVocabDetector
from orvos_core.perception.segments import MaskDecoder, Segment, grown, probability, share_covered
from orvos_core.types.geometry import Box, Image, Mask, bounds
from orvos_core.video.frames import Picture

_CONTEXT = 0.25
"""Of the object's longer side. A detector's box often leaves out a spout or a tail."""
_GREY = (128, 128, 128)
_MIN_WHOLE_PX = 12
_RIVALS = (
    *("handle", "lid", "cap", "spout", "wheel", "leg", "head", "tail", "door", "window", "screen"),
    *("button", "label", "hand", "rim", "base", "reflection"),
)
_ALIKE = ({"lid", "cap", "top", "cover"}, {"wheel", "tire", "tyre", "rim"}, {"head", "face"})
_MAX_BOX_SHARE = 0.7
_MAX_MASK_SHARE = 0.75
_MIN_SHARE_INSIDE = 0.1
_TOUCH_SHARE = 0.02
_MIN_SHARE_TOUCHING = 0.04
_MAX_APPENDAGE_SHARE = 0.3
_MAX_PROPOSALS = 6
_MIN_LOGIT = -4.5
_MAX_LOGIT_GAP = 1.5
_SAME_BOX_IOU = 0.4
_SAME_MASK_SHARE = 0.5
_CROP_PADDING = 0.15
_EVEN_LOGIT = -3.2
_LEAD_WEIGHT = 0.4
_MARGIN_WEIGHT = 0.6
_MAX_EVIDENCE = 2.5
_APPENDAGE_PENALTY = 0.5
_MAX_LOG_ODDS_GAP = 2.0
"""Several of one part look alike, so one that is this far behind the best is something else."""


class _CloseUp(NamedTuple):
    picture: Picture
    """A square, padded with grey."""
    whole: Box
    window: Box
    """What it shows of the frame."""
    content: Box
    """Where in the square that is."""


def find_parts(
    picture: Picture,
    whole: Box,
    whole_noun: str,
    part: str,
    open_vocab: OpenVocabDetector,
    encoder: CropEncoder,
    sam: MaskDecoder,
) -> list[Segment]:
    """Every `part` of the object in `whole`, the best first. Both nouns are singular."""
    whole = whole.intersect(bounds(picture.rgb))
    if not whole.area or max(whole.width, whole.height) < _MIN_WHOLE_PX:
        return []
    close = picture.shared(("close-up", whole), lambda: _close_up(picture.rgb, whole))
    alike = {part, part.split()[-1]}
    alike = alike.union(*(group for group in _ALIKE if group & alike))
    rivals = [noun for noun in _RIVALS if noun not in alike]
    rival_texts = [f"a {whole_noun}", *(f"a {whole_noun} {noun}" for noun in rivals)]
    body = sam.outline(close.picture, close.whole)
    near = grown(body, _TOUCH_SHARE * len(body))
    scored = []
    for box, log_odds in _proposals(close, whole_noun, part, rivals, open_vocab):
        mask = sam.outline(close.picture, box) & _filled(box, body)
        if not _may_be_part(mask, body, near):
            continue
        padding = _CROP_PADDING * max(box.width, box.height)
        window = box.padded(padding, padding).intersect(bounds(body))
        seen = encoder.look(close.picture.rgb[window.slices])
        margin = encoder.match(seen, f"a {whole_noun} {part}") - encoder.match(seen, *rival_texts)
        penalty = _APPENDAGE_PENALTY * (1 - share_covered(mask, near))
        scored.append((log_odds + _MARGIN_WEIGHT * _limited(margin) - penalty, mask))
    scored.sort(key=lambda pair: -pair[0])
    parts: list[Segment] = []
    for log_odds, mask in scored:
        score = probability(log_odds - max(scored[0][0] - _MAX_LOG_ODDS_GAP, 0) * bool(parts))
        placed = np.zeros(picture.shape, bool)
        placed[close.window.slices] = mask[close.content.slices]
        if placed.any() and not any(_overlap(placed, other.mask) for other in parts):
            parts.append(Segment(Box.around(placed), placed, score))
    return parts


def _close_up(rgb: Image, whole: Box) -> _CloseUp:
    context = _CONTEXT * max(whole.width, whole.height)
    window = Box(*map(round, whole.padded(context, context).intersect(bounds(rgb))))
    crop = rgb[window.slices]
    y, x = ((max(crop.shape[:2]) - length) // 2 for length in crop.shape[:2])
    square = cast(Image, cv2.copyMakeBorder(crop, y, y, x, x, cv2.BORDER_CONSTANT, value=_GREY))
    inside = whole.moved(x - window.x0, y - window.y0)
    return _CloseUp(Picture(square), inside, window, bounds(crop).moved(x, y))


def _proposals(
    close: _CloseUp, whole_noun: str, part: str, rivals: list[str], open_vocab: OpenVocabDetector
) -> list[tuple[Box, float]]:
    """Distinct boxes, each with the detector's log odds that it is the part."""
    found = open_vocab.boxes_of(close.picture)
    nouns = (part, f"{whole_noun} {part}", whole_noun, *rivals)
    logits = found.logits(open_vocab.read(tuple(f"a {noun}" for noun in nouns)))
    own, leads = logits[:, :2].mean(axis=1), logits[:, :2].max(axis=1) - logits[:, 2:].max(axis=1)
    least = _MIN_LOGIT
    proposals: list[tuple[Box, float]] = []
    for i in np.argsort(-own):
        if own[i] < least or len(proposals) == _MAX_PROPOSALS:
            break
        box = Box(*found.boxes[i].tolist())
        if (
            box.area <= _MAX_BOX_SHARE * close.whole.area
            and box.share_inside(close.whole) >= _MIN_SHARE_INSIDE
            and all(box.iou(other) < _SAME_BOX_IOU for other, _ in proposals)
        ):
            proposals.append((box, float(own[i] - _EVEN_LOGIT + _LEAD_WEIGHT * _limited(leads[i]))))
            least = max(least, own[i] - _MAX_LOGIT_GAP)
    return proposals


def _may_be_part(mask: Mask, body: Mask, near: Mask) -> bool:
    """It is some of the body or, as SAM 2 may leave out a handle, small and joined to it."""
    return (
        share_covered(body, mask) <= _MAX_MASK_SHARE
        and share_covered(mask, near) >= _MIN_SHARE_TOUCHING
        and (mask & ~near).sum() <= _MAX_APPENDAGE_SHARE * body.sum()
    )


def _limited(evidence: float) -> float:
    return min(max(evidence, -_MAX_EVIDENCE), _MAX_EVIDENCE)


def _filled(box: Box, like: Mask) -> Mask:
    """A little more than the box. Without this limit, a part's outline may spread to the whole."""
    mask = np.zeros_like(like)
    padded = box.padded(_CROP_PADDING * box.width, _CROP_PADDING * box.height)
    mask[padded.intersect(bounds(like)).slices] = True
    return mask


def _overlap(a: Mask, b: Mask) -> bool:
    return max(share_covered(a, b), share_covered(b, a)) > _SAME_MASK_SHARE
