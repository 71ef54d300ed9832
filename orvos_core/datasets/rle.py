"""COCO's mask encodings.

pycocotools decodes runs that stop short into uninitialised memory, so the runs are read here.
"""

from typing import Any

import numpy as np
import pycocotools.mask
from numpy.typing import NDArray

from orvos_core.datasets.files import Shape
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Mask

_MAX_COORDINATE_PX = 100_000
_MAX_OUTLINE_PX = 1_000_000


def decode(segmentation: Any, shape: Shape, source: str) -> Mask:
    """The mask of an RLE or a list of polygons. `source` names the record in an error."""
    runs = checked_runs(segmentation, shape, source)
    columns = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape[::-1])
    return np.ascontiguousarray(columns.T)


def checked_runs(segmentation: Any, shape: Shape, source: str) -> NDArray[np.int64]:
    """The lengths of the runs of background and object, which cover `shape` exactly."""
    is_polygons = isinstance(segmentation, list)
    try:
        rle = _from_polygons(segmentation, shape) if is_polygons else segmentation
        if not isinstance(rle, dict) or not {"size", "counts"} <= rle.keys():
            raise ValueError("it needs size and counts")
        height, width = rle["size"]
        if (height, width) != shape:
            raise OrvosError(
                f"{source} is {width!r}x{height!r}, but its image is {shape[1]}x{shape[0]}"
            )
        counts = rle["counts"]
        runs = _unpack(counts) if isinstance(counts, str | bytes) else np.array(counts, np.int64)
        if runs.ndim != 1 or (runs < 0).any() or sum(runs.tolist()) != height * width:
            raise ValueError(f"its runs do not add up to {width}x{height} pixels")
    except (ValueError, TypeError, OverflowError) as error:
        kind = "polygons" if is_polygons else "RLE"
        raise OrvosError(f"{source} has bad {kind}: {error}") from error
    return runs


def _from_polygons(polygons: list[Any], shape: Shape) -> Any:
    outlines = [np.array(polygon, float) for polygon in polygons]
    if any(o.ndim != 1 or o.size % 2 or not (abs(o) < _MAX_COORDINATE_PX).all() for o in outlines):
        raise ValueError("each must be a flat list of x, y in pixels")
    # pycocotools holds every step of an outline in memory, even those outside the image.
    if sum(abs(np.diff(o.reshape(-1, 2), axis=0)).sum() for o in outlines) > _MAX_OUTLINE_PX:
        raise ValueError(f"they are over {_MAX_OUTLINE_PX:,} pixels long")
    if not (areas := [outline.tolist() for outline in outlines if outline.size >= 6]):
        return {"size": shape, "counts": [shape[0] * shape[1]]}
    return pycocotools.mask.merge(pycocotools.mask.frPyObjects(areas, *shape))


def _unpack(text: str | bytes) -> NDArray[np.int64]:
    """Signed numbers, 5 bits a character. From the fourth on, each adds to the last but one."""
    data = text.encode() if isinstance(text, str) else text
    codes = np.frombuffer(data, np.uint8).astype(np.int64) - ord("0")
    if not codes.size or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError("its counts are damaged")
    ends = np.flatnonzero(codes < 32)
    lengths = np.diff(ends, prepend=-1)
    starts = ends + 1 - lengths
    places = np.arange(codes.size) - np.repeat(starts, lengths)
    runs: NDArray[np.int64] = np.add.reduceat((codes & 31) << 5 * places, starts)
    runs -= (codes[ends] >> 4) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
