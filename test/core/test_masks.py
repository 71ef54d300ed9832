"""Masks as people save them."""

import json

import cv2
import numpy as np
import PIL.Image
import pytest

from orvos_core import OrvosError
from orvos_core.datasets import open_dataset
from orvos_core.datasets.masks import read_mask, read_objects
from orvos_core.datasets.refer import META_FILE, image_path, mask_path
from orvos_core.tools.evaluation.scores import read_pair

TARGET = np.zeros((30, 40), bool)
TARGET[4:25, 7:30] = True
ON = TARGET.astype(np.uint8)
WHITE, OPAQUE, BLACK = ON * 255, np.full_like(ON, 255), np.zeros_like(ON)
DEEP = ON.astype(np.uint16)
PHOTO = np.random.default_rng(0).integers(0, 256, (3, 30, 40), np.uint8)
PHOTO[:, 10, 10] = 0


def bands(*channels, **options):
    pixels = np.dstack(channels) if len(channels) > 1 else channels[0]
    if pixels.dtype == np.uint16:
        return lambda path: cv2.imwrite(str(path), pixels)
    return lambda path: PIL.Image.fromarray(pixels).save(path, **options)


def palette(indices, colours, **options):
    image = PIL.Image.fromarray(indices)
    image.putpalette(colours)
    return lambda path: image.save(path, **options)


SAVED = {
    "grey": bands(WHITE),
    "grey with a transparent level": bands(WHITE, transparency=0),
    "1-bit": bands(TARGET),
    "16-bit": bands(DEEP),
    "16-bit RGB": bands(DEEP, DEEP, DEEP),
    "16-bit RGBA": bands(DEEP, DEEP, DEEP, np.full_like(DEEP, 65535)),
    "RGB": bands(BLACK, BLACK, ON),
    "opaque RGBA": bands(WHITE, WHITE, WHITE, OPAQUE),
    "opaque grey and alpha": bands(WHITE, OPAQUE),
    "red on transparent black": bands(WHITE, BLACK, BLACK, ON * 128),
    "alpha alone, white": bands(OPAQUE, OPAQUE, OPAQUE, WHITE),
    "alpha alone, black": bands(BLACK, BLACK, BLACK, WHITE),
    "alpha alone, grey": bands(OPAQUE, WHITE),
    "a cut-out photo": bands(*PHOTO, WHITE),
    "a transparent margin": bands(WHITE, np.pad(OPAQUE[2:-2, 2:-2], 2)),
    "palette": palette(ON, [0, 0, 0, 128, 0, 0]),
    "palette with a coloured background": palette(ON, [68, 1, 84, 253, 231, 37]),
    "palette with white first": palette(1 - ON, [255, 255, 255, 0, 0, 0]),
    "palette with transparency": palette(ON, [255, 255, 255, 0, 0, 0], transparency=0),
    "palette with transparency last": palette(1 - ON, [255, 0, 0, 9, 9, 9], transparency=1),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_label_and_a_prediction_read_as_the_plain_mask(save, tmp_path):
    video = {"frames": ["0"], "expressions": {"0": {"exp": "it"}}}
    (tmp_path / META_FILE).write_text(json.dumps({"videos": {"v": video}}))
    image, mask = image_path(tmp_path, "v", "0"), mask_path(tmp_path, "v", "0", "0")
    for path, write in ((image, bands(*PHOTO)), (mask, save)):
        path.parent.mkdir(parents=True)
        write(path)
    dataset = open_dataset(tmp_path)
    dataset.check("v")
    for read in read_pair(dataset, tmp_path, "v", "0", "0"):
        np.testing.assert_array_equal(read, TARGET, strict=True)


@pytest.mark.parametrize(
    ("save", "share"),
    [
        (bands(OPAQUE, OPAQUE, OPAQUE, BLACK), 0),
        (bands(BLACK, BLACK, BLACK, OPAQUE), 0),
        (palette(BLACK, [255, 255, 255], transparency=0), 0),
        (bands(OPAQUE, OPAQUE), 1),
        (bands(OPAQUE), 1),
    ],
)
def test_a_mask_can_be_empty_or_full(save, share, tmp_path):
    save(tmp_path / "m.png")
    assert read_mask(tmp_path / "m.png").mean() == share


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (bands(WHITE, WHITE, WHITE, 255 - WHITE), "either could be the target"),
        (bands(WHITE, BLACK), "wholly transparent"),
        (bands(OPAQUE, 128 + 127 * ON), "alpha is nowhere 0"),
        (bands(68 + 185 * ON, 1 + 230 * ON, 84 - 47 * ON, OPAQUE), "no black or transparent"),
        (bands(1 + ON), "no black or transparent"),
        (bands(*PHOTO), "no black or transparent"),
        (lambda path: path.write_text("junk"), "cannot read the mask"),
    ],
)
def test_an_ambiguous_mask_is_named_with_the_cause(save, cause, tmp_path):
    save(tmp_path / "m.png")
    with pytest.raises(OrvosError, match=cause) as refusal:
        read_mask(tmp_path / "m.png")
    assert "m.png" in str(refusal.value)


@pytest.mark.parametrize(
    "save",
    [
        palette(2 * ON, [0, 0, 0, 128, 0, 0, 0, 128, 0], transparency=0),
        bands(2 * ON, OPAQUE),
        bands(2 * ON, 2 * ON, 2 * ON, OPAQUE),
        bands(2 + BLACK, WHITE),
        bands(2 * DEEP, 2 * DEEP, 2 * DEEP),
    ],
)
def test_object_ids_survive_an_alpha_channel(save, tmp_path):
    save(tmp_path / "m.png")
    np.testing.assert_array_equal(read_objects(tmp_path / "m.png", [2]), 2 * ON)


def test_a_palette_that_became_colours_is_not_an_absent_object(tmp_path):
    bands(BLACK, 128 * ON, BLACK, OPAQUE)(tmp_path / "m.png")
    with pytest.raises(OrvosError, match="holds colours"):
        read_objects(tmp_path / "m.png", [2])
