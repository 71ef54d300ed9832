"""Damaged input to our own parsers gives a result or an `OrvosError`, in little memory."""

import json
import random
import struct
import tracemalloc
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import pycocotools.mask
import pytest

from orvos_core import OrvosError, parse
from orvos_core.datasets import rle
from orvos_core.query.json_form import to_json
from orvos_core.video.depth_messages import decode_compressed_depth, decode_raw_depth
from orvos_core.video.messages import ENCODINGS, decode_compressed, decode_raw

MAX_BYTES = 50_000_000
SHAPE = (12, 16)
PIXELS = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
ODD_VALUES = [
    *(None, True, 0, -1, 1, 0.5, 99_999, 2**31, 2**63, 10**400, 1e308, float("nan"), float("inf")),
    *("", "0", "\ud800", "a\nb", [], [[]], [None], {}, {"a": 1}),
]


def fuzz(make, read, is_sound, runs):
    """`make` draws an input. Both outcomes must occur, or the inputs prove little."""
    chance, outcomes = random.Random(0), Counter()
    tracemalloc.start()
    try:
        for _ in range(runs):
            given, message = make(chance), None
            try:
                assert is_sound(read(given)), given
            except OrvosError as error:
                message = str(error)
            assert message is None or len(message.splitlines()) == 1, given
            assert tracemalloc.get_traced_memory()[1] < MAX_BYTES, given
            outcomes[message is None] += 1
    finally:
        tracemalloc.stop()
    assert min(outcomes[True], outcomes[False]) > runs / 50, outcomes


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice((0, 1, 1, 3))):
        at = chance.randint(0, chance.choice((min(len(data), 40), len(data))))
        data[at : at + chance.choice((0, 1, 1, 4, 9999))] = chance.randbytes(chance.randint(0, 4))
    return bytes(data)


def altered(value, chance):
    """A JSON value with one part replaced or dropped."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    value = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.15:
        del value[key]
    else:
        value[key] = altered(value[key], chance)
    return value


def is_rgb(image):
    return image.dtype == np.uint8 and image.ndim == 3 and image.shape[2] == 3 and image.size


def is_metres(depth):
    return depth.dtype == np.float32 and depth.ndim == 2 and depth.size


def raw_message(chance, encodings):
    def size(usual):
        return chance.choice((0, 1, 3, 5, 6000, 2**32 - 1)) if chance.random() < 0.25 else usual

    return SimpleNamespace(
        height=size(4),
        width=size(6),
        step=size(chance.choice((12, 48, 193))),
        encoding=chance.choice((*encodings, *encodings, "", "a\nb", "16UC1", "8UC3")),
        is_bigendian=chance.choice((0, 1, 255)),
        data=chance.randbytes(chance.choice((0, 47, 1200, 1200))),
    )


def test_rle_and_polygons():
    counts = pycocotools.mask.encode(np.asfortranarray(PIXELS[..., 0] > 200, np.uint8))["counts"]
    listed = {"size": list(SHAPE), "counts": [50, 42, 100]}

    def make(chance):
        text = damaged(counts, chance).decode("latin-1")
        packed = listed | {"counts": chance.choice((text, text, "o" * 40 + text))}
        polygons = [[1, 1, 14, 2, 8, 11], [2, 2, 5, 2, 5, 5, 2, 5]]
        return chance.choice((packed, *(altered(v, chance) for v in (packed, listed, polygons))))

    def read(record):
        return rle.decode(record, SHAPE, "a record")

    fuzz(make, read, lambda mask: mask.shape == SHAPE and mask.dtype == bool, 1500)


def test_an_outline_too_long_to_draw_is_refused():
    zigzag = [[-99_999, 0, 99_999, 5] * 50]
    with pytest.raises(OrvosError, match="a record has bad polygons"):
        rle.decode(zigzag, SHAPE, "a record")


def test_raw_images():
    fuzz(lambda chance: raw_message(chance, ENCODINGS), decode_raw, is_rgb, 1500)


def test_raw_depth():
    encodings = ("16UC1", "32FC1", "mono16")
    fuzz(lambda chance: raw_message(chance, encodings), decode_raw_depth, is_metres, 500)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_compressed_images():
    deep = PIXELS[..., 0].astype(np.uint16) * 4
    files = [cv2.imencode(kind, PIXELS)[1] for kind in (".jpg", ".png", ".tiff")]
    files.append(cv2.imencode(".png", deep)[1])
    labels = ("jpeg", "png", "", "rgb8; jpeg compressed rgb8", "16UC1; png", "a\nb")

    def make(chance):
        data = damaged(chance.choice(files), chance)
        return SimpleNamespace(format=chance.choice(labels), data=data)

    fuzz(make, decode_compressed, is_rgb, 500)


def test_compressed_depth():
    pictures = (PIXELS[..., 0].astype(np.uint16) * 20, PIXELS)
    files = [struct.pack("<iff", 0, 100, -9) + bytes(cv2.imencode(".png", p)[1]) for p in pictures]
    labels = [f"{e}; compressedDepth{c}" for e in ("16UC1", "32FC1") for c in ("", " png", " rvl")]

    def make(chance):
        data = damaged(chance.choice(files), chance)
        return SimpleNamespace(format=chance.choice([*labels, "", "a\nb"]), data=data)

    fuzz(make, decode_compressed_depth, is_metres, 500)


def test_json_programs():
    sentences = ("the two red cups left of the laptop", "the nearest dog without a collar")
    programs = [json.loads(to_json(parse(sentence))) for sentence in sentences]

    def make(chance):
        program = chance.choice(programs)
        torn = damaged(json.dumps(program).encode(), chance).decode("latin-1")
        return "{" + chance.choice((torn, json.dumps(altered(program, chance))))[1:]

    fuzz(make, parse, lambda program: parse(to_json(program)) == program, 300)
