"""PP-OCR, through RapidOCR: what is written on an object, and whether it is the wanted text."""

import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from importlib.resources import files
from itertools import product
from typing import Any, cast

import cv2
import numpy as np
import torch

from orvos_core.types.geometry import Box, Floats, Image, bounds

_PADDING = 0.05
_ZOOM = 3
_MIN_SIDE_PX = 160
_MAX_SIDE_PX = 640
_MIN_OBJECT_PX = 8
_LINE_HEIGHT_PX = 48
_MAX_LINES = 12
_MIN_CONFIDENCE = 0.6
_MIN_TURNED_CONFIDENCE = 0.8
_SURE_CONFIDENCE = 0.95
_MAX_GLYPH_ASPECT = 1.5
_GLYPH_STEP_DEGREES = 30
_GLYPH_SHARES = (0.5, 0.65)
_MIN_GLYPH_VOTES = 3.0
_LOOK_ALIKES = str.maketrans("01", "oi")
_LOOK_ALIKE_SCORE = 0.6
_MIN_FUZZY_LETTERS = 4
_EVEN_SIMILARITY = 0.78
_TOKEN = re.compile(r"[0-9]+|[a-z]+")


class TextReader:
    """Loads its networks at the first read. Any thread may call it."""

    def __init__(self) -> None:
        self._ocr: Any = None
        self._lock = threading.Lock()

    def read(self, rgb: Image, box: Box) -> tuple[str, ...]:
        """The lines of text in `box`, from the top down."""
        box = box.padded(_PADDING * box.width, _PADDING * box.height).intersect(bounds(rgb))
        if min(box.width, box.height) < _MIN_OBJECT_PX:
            return ()
        bgr = _zoomed(rgb[box.slices][..., ::-1])
        with self._lock:
            self._ocr = self._ocr or _load()
            found = self._detect(bgr)
            lines = [self._read_line(bgr, corners) for corners in found]
            if not found and max(bgr.shape[:2]) <= _MAX_GLYPH_ASPECT * min(bgr.shape[:2]):
                height, width = bgr.shape[:2]
                lines = [self._read_glyph(bgr, (width / 2, height / 2), min(height, width))]
        return tuple(filter(None, lines))

    def _detect(self, bgr: Image) -> list[Floats]:
        """The corners of the largest lines."""
        found = self._ocr(bgr, use_det=True, use_cls=False, use_rec=False).boxes
        lines = [] if found is None else [np.asarray(corners, np.float32) for corners in found]
        largest = np.argsort([-cv2.contourArea(corners) for corners in lines])[:_MAX_LINES]
        return [lines[i] for i in sorted(largest)]

    def _read_line(self, bgr: Image, corners: Floats) -> str:
        line = _straightened(bgr, corners)
        height, width = line.shape[:2]
        if height > _MAX_GLYPH_ASPECT * width:
            line = np.rot90(line)
        text, confidence = self._recognise(line)
        if confidence >= _SURE_CONFIDENCE:
            return text
        if max(height, width) > _MAX_GLYPH_ASPECT * min(height, width):
            turned, turned_confidence = self._recognise(np.rot90(line, 2))
            if turned_confidence > max(confidence, _MIN_TURNED_CONFIDENCE):
                return turned
        elif len(text) <= 1:
            x, y = corners.mean(axis=0).tolist()
            return self._read_glyph(bgr, (x, y), (height * width) ** 0.5)
        return text if confidence >= _MIN_CONFIDENCE else ""

    def _read_glyph(self, bgr: Image, centre: tuple[float, float], side: float) -> str:
        """A lone character, any way up and perhaps in a frame: a vote over turns and zooms."""
        votes: defaultdict[str, float] = defaultdict(float)
        for degrees, share in product(range(0, 360, _GLYPH_STEP_DEGREES), _GLYPH_SHARES):
            warp = cv2.getRotationMatrix2D(centre, degrees, _LINE_HEIGHT_PX / (share * side))
            warp[:, 2] += _LINE_HEIGHT_PX / 2 - np.array(centre)
            glyph = cv2.warpAffine(bgr, warp, (_LINE_HEIGHT_PX,) * 2, None, 1, cv2.BORDER_REPLICATE)
            text, confidence = self._recognise(cast(Image, glyph))
            if len(text) == 1 and confidence >= _MIN_CONFIDENCE:
                # An M upside down is a W, so the reading that is nearer to upright counts for more.
                votes[text.upper()] += confidence**2 * (1 + np.cos(np.radians(degrees)) / 3)
        best = max(votes, key=votes.__getitem__, default="")
        return best if votes[best] >= _MIN_GLYPH_VOTES else ""

    def _recognise(self, line: Image) -> tuple[str, float]:
        """Nothing unless it is in Latin letters or digits: any pattern passes for an ideograph."""
        read = self._ocr(np.ascontiguousarray(line), use_det=False, use_cls=False, use_rec=True)
        text = read.txts[0].strip() if read.txts else ""
        return (text, float(read.scores[0])) if _tokens(text) else ("", 0.0)


def text_match(wanted: str, lines: Sequence[str]) -> float:
    """From 0 to 1. Over 0.5, the lines say `wanted`.

    Numbers and short words must be there exactly, as whole tokens. Longer words may have a slip,
    and case, accents, punctuation and spacing do not count.
    """
    words, seen = _tokens(wanted), _tokens(" ".join(lines))
    if not words or not seen:
        return 0.0
    score = min(_word_match(word, seen) for word in words)
    if len(words) > 1 and "".join(words).isalpha() and "".join(words) in seen:
        return 1.0
    return score


def _word_match(word: str, seen: list[str]) -> float:
    if word.isdigit() or len(word) < _MIN_FUZZY_LETTERS:
        alike = word.translate(_LOOK_ALIKES) in (token.translate(_LOOK_ALIKES) for token in seen)
        return 1.0 if word in seen else _LOOK_ALIKE_SCORE * alike
    runs = ("".join(seen[i:j]) for i in range(len(seen)) for j in range(i + 1, i + len(word) + 1))
    similarity = max(SequenceMatcher(None, word, run).ratio() for run in runs)
    return max(0.5 + 0.5 * (similarity - _EVEN_SIMILARITY) / (1 - _EVEN_SIMILARITY), 0.0)


def _tokens(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.casefold())
    return _TOKEN.findall("".join(c for c in plain if not unicodedata.combining(c)))


def _load() -> Any:
    import orvos_core.runtime  # noqa: F401  It switches OpenVINO's telemetry off.

    # isort: split
    from rapidocr import EngineType, RapidOCR

    # With no path of its own, RapidOCR would download a model.
    models = files("rapidocr") / "models"
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "EngineConfig.openvino.inference_num_threads": torch.get_num_threads(),
            "EngineConfig.openvino.enable_cpu_pinning": False,
            "Det.engine_type": EngineType.OPENVINO,
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": _MAX_SIDE_PX,
            "Rec.engine_type": EngineType.OPENVINO,
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Rec.rec_img_shape": [3, _LINE_HEIGHT_PX, 2 * _LINE_HEIGHT_PX],
        }
    )


def _zoomed(crop: Image) -> Image:
    side = max(crop.shape[:2])
    scale = min(max(_ZOOM * side, _MIN_SIDE_PX), _MAX_SIDE_PX) / side
    size = [max(round(length * scale), 32) for length in crop.shape[1::-1]]
    blend = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    return cast(Image, cv2.resize(crop, size, interpolation=blend))


def _straightened(image: Image, corners: Floats) -> Image:
    """The inside of a rectangle whose corners go clockwise from the top left."""
    width, height = (max(round(float(np.hypot(*(corners[i] - corners[0])))), 1) for i in (1, 3))
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    warp = cv2.getPerspectiveTransform(corners, upright)
    return cast(
        Image, cv2.warpPerspective(image, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )
