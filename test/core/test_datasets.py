import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pycocotools.mask
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from harness.fakes import colour_segmenter
from orvos_core import OrvosError
from orvos_core.datasets import open_dataset, rle
from orvos_core.datasets.refer import image_path, mask_path
from orvos_core.tools.evaluation.run import predict
from orvos_core.tools.evaluation.scores import score_queries
from orvos_core.types.geometry import mask_iou
from orvos_core.video.images import write_mask

SHAPE = (48, 64)
FRAMES = ["00000", "00005"]
LABELS = np.zeros((2, *SHAPE), np.uint8)
LABELS[:, 5:20, 5:20] = 1
LABELS[0, 30:40, 30:60] = 2
NOISE = np.random.default_rng(0).integers(0, 255, (*SHAPE, 3), np.uint8)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        image = PIL.Image.fromarray(content)
        if content.ndim == 2:
            image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [9] * 759)
        image.save(path)
    else:
        path.write_text(json.dumps(content))
    return path


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    save(path, content)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])


def encode(mask):
    encoded = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def meta(name, expressions, frames=FRAMES):
    return {"videos": {name: {"frames": frames, "expressions": dict(enumerate(expressions))}}}


def save_clip(images, masks=None, frames=FRAMES):
    for frame, labels in zip(frames, LABELS, strict=True):
        save(images / f"{frame}.jpg", NOISE)
        if masks:
            save(masks / f"{frame}.png", labels)


def youtube(root, frames=FRAMES):
    expressions = [{"exp": "one", "obj_id": "1"}, {"exp": "two", "obj_id": "2"}]
    save_clip(root / "train/JPEGImages/v", root / "train/Annotations/v", frames)
    save_clip(root / "valid/JPEGImages/w")
    save(root / "meta_expressions/valid/meta_expressions.json", meta("w", [{"exp": "one"}]))
    return save(
        root / "meta_expressions/train/meta_expressions.json", meta("v", expressions, frames)
    )


def davis(root):
    save_clip(*(root / "DAVIS" / f / "480p/motorbike" for f in ("JPEGImages", "Annotations")))
    (root / "davis_text_annotations").mkdir()
    for text in ("annot1", "annot1_full_video", "annot2", "annot2_full_video"):
        path = root / f"davis_text_annotations/Davis17_{text}.txt"
        lines = 'motor-bike 2 "two"\r\nmotorbike 1 "café"\nother 1 "x"\n'
        path.write_text(lines, "latin-1" if "2" in text else "utf-8")
    (root / "DAVIS/ImageSets/2017").mkdir(parents=True)
    for split in ("train", "val"):
        (root / f"DAVIS/ImageSets/2017/{split}.txt").write_text("motorbike\n")
    return root / "DAVIS/ImageSets/2017/val.txt"


def save_records(root, name, index, type_ids=({}, {}, {}, {})):
    save_clip(root / "JPEGImages" / name)
    records = {7: [encode(m == 1) for m in LABELS], 8: [encode(LABELS[0] == 2), None]}
    save(root / "mask_dict.json", records)
    expressions = [
        {"exp": "it", "obj_id": list(range(len(ids))), "anno_id": ids} | type_id
        for ids, type_id in zip([[7], [8], [7, 8], []], type_ids, strict=True)
    ]
    return save(root / index, meta(name, expressions))


def mevis(root):
    save_clip(root / "valid/JPEGImages/w")
    save(root / "valid/meta_expressions.json", meta("w", [{"exp": "one"}]))
    return save_records(root / "train", "v", "meta_expressions.json")


def revos(root):
    type_ids = [{"type_id": type_id} for type_id in (0, 1, 1, 2)]
    save_records(root, "TAO/val/w", "meta_expressions_valid_.json", type_ids)
    return save_records(root, "UVO/all/-v", "meta_expressions_train_.json", type_ids)


def labelled(root):
    for frame in FRAMES:
        save(image_path(root, "v", frame), NOISE)
    write_mask(mask_path(root, "v", "0", FRAMES[0]), LABELS[0] == 1)
    header = {"version": 1, "labels": "model-labelled", "labelled_by": {"model": "cpu"}}
    return save(root / "meta_expressions.json", header | meta("v", [{"exp": "a"}, {"exp": "b"}]))


def coco(root, images="train2017", image_id=5):
    """Three cups, red, green and blue from the left, above a white crowd of people."""
    rgb, records = np.zeros((120, 240, 3), np.uint8), []
    for channel, x in enumerate((10, 105, 200)):
        rgb[40:70, x : x + 30, channel] = 255
        polygons = [[x, 40, x + 30, 40, x + 30, 70, x, 70], [1, 1, 2, 2]]
        shape = encode(rgb[..., 1] > 0) if channel == 1 else polygons
        records.append({"category_id": 1, "segmentation": shape})
    rgb[75:85] = 255
    crowd = {"size": [120, 240], "counts": [75, *[10, 110] * 239, 10, 35]}
    records.append({"category_id": 2, "segmentation": crowd, "iscrowd": 1})
    records.append({"category_id": 2, "segmentation": [[0, 75, 9, 75, 9, 85, 0, 85]]})
    records.append({"category_id": 3, "segmentation": []})
    save(root / images / "a.png", rgb)
    names = ["cup", "person", "boxed", "hot_dog"]
    content = {
        "images": [{"id": image_id, "file_name": "a.png", "height": 120, "width": 240}],
        "annotations": [{"id": i, "image_id": image_id} | r for i, r in enumerate(records)],
        "categories": [{"id": i, "name": name} for i, name in enumerate(names, 1)],
    }
    return save(root / "annotations/instances_train2017.json", content)


def read_all(path):
    dataset, arrays = open_dataset(path), []
    for name, video in dataset.videos.items():
        dataset.check(name)
        for frame in video.frames:
            arrays.append(dataset.image(name, frame))
            arrays += [dataset.truth(name, key, frame) for key in video.expressions]
    return dataset.videos, [None if array is None else array.tobytes() for array in arrays]


@pytest.mark.parametrize(
    ("build", "objects"),
    [
        (youtube, [[1], [2]]),
        (davis, [[1]] * 4 + [[2]] * 4),
        (mevis, [[1], [2], [1, 2], []]),
        (revos, [[1], [2], [1, 2], []]),
    ],
)
def test_a_published_layout_gives_its_masks(tmp_path, build, objects):
    dataset = open_dataset(build(tmp_path))
    ((name, video),) = dataset.videos.items()
    dataset.check(name)
    assert not dataset.model_labelled
    assert dataset.image(name, FRAMES[0]).shape == (*SHAPE, 3)
    for key, ids in zip(video.expressions, objects, strict=True):
        for frame, labels in zip(FRAMES, LABELS, strict=True):
            assert np.array_equal(dataset.truth(name, key, frame), np.isin(labels, ids))


@pytest.mark.parametrize("build", [youtube, davis, mevis, revos, labelled, coco])
def test_every_layout_is_run_and_scored_inside_the_output_folder(tmp_path, build):
    dataset = pickle.loads(pickle.dumps(open_dataset(build(tmp_path / "set"))))
    before = set(tmp_path.rglob("*"))
    list(predict(colour_segmenter(), dataset, tmp_path / "out"))
    assert any(score.frames for score in score_queries(dataset, tmp_path / "out"))
    assert all(path.is_relative_to(tmp_path / "out") for path in set(tmp_path.rglob("*")) - before)


@pytest.mark.parametrize(
    ("build", "folder"),
    [
        (youtube, "train"),
        (youtube, "meta_expressions/train"),
        (mevis, "train"),
        (labelled, ""),
        (coco, ""),
        (coco, "annotations"),
    ],
)
def test_a_folder_reads_as_its_index_does(tmp_path, monkeypatch, build, folder):
    expected = read_all(build(tmp_path))
    assert read_all(tmp_path / folder) == expected
    monkeypatch.chdir(tmp_path / folder)
    assert read_all(Path()) == expected


@pytest.mark.parametrize("build", [youtube, davis, mevis, revos])
def test_a_folder_of_several_splits_lists_them(tmp_path, build):
    index = build(tmp_path)
    with pytest.raises(OrvosError, match=r"several splits.*train.*, .*val") as caught:
        open_dataset(tmp_path)
    assert str(index) in str(caught.value)


@pytest.mark.parametrize("build", [youtube, mevis])
def test_a_split_without_masks_says_so(tmp_path, build):
    build(tmp_path)
    with pytest.raises(OrvosError, match="valid has no masks"):
        open_dataset(tmp_path / "valid")


def test_test_videos_are_left_out_of_youtube_valid(tmp_path):
    youtube(tmp_path)
    other = meta("t", [{"exp": "one"}])
    save(tmp_path / "meta_expressions/test/meta_expressions.json", other)
    valid = tmp_path / "meta_expressions/valid/meta_expressions.json"
    edit(valid, lambda content: content["videos"].update(other["videos"]))
    save_clip(tmp_path / "valid/JPEGImages/w", tmp_path / "valid/Annotations/w/0")
    assert list(open_dataset(valid).videos) == ["w"]


def test_davis_keeps_its_rate_and_its_accents(tmp_path):
    assert open_dataset(youtube(tmp_path / "a")).videos["v"].fps == 6
    assert open_dataset(youtube(tmp_path / "b", ["00000", "00001"])).videos["v"].fps == 24
    video = open_dataset(davis(tmp_path / "c")).videos["motorbike"]
    assert video.fps == 24
    assert [e.exp for e in video.expressions.values()] == ["café"] * 4 + ["two"] * 4


def test_revos_types_are_categories_and_its_frames_may_lie_beside_the_meta_file(tmp_path):
    videos, content = read_all(index := revos(tmp_path))
    categories = [e.category for e in videos["UVO/all/-v"].expressions.values()]
    assert categories == ["referring", "reasoning", "reasoning", "no target"]
    (tmp_path / "JPEGImages/UVO").rename(tmp_path / "UVO")
    shutil.rmtree(tmp_path / "JPEGImages")
    assert read_all(index) == (videos, content)


@pytest.mark.parametrize("name", ["/a", "a/../../b", "..", "a//b", "a/", "a\\b", "a/./b"])
def test_a_video_name_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(OrvosError, match="cannot be a file name"):
        open_dataset(save(tmp_path / "meta_expressions.json", meta(name, [{"exp": "a"}])))


@pytest.mark.parametrize("build", [youtube, davis, mevis, coco])
def test_an_unknown_video_is_named(tmp_path, build):
    with pytest.raises(OrvosError, match="has no video named nope"):
        open_dataset(build(tmp_path), ["nope"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("build", [youtube, mevis, labelled, coco])
def test_json_reads_the_same_in_other_encodings(tmp_path, build, encoding):
    expected = read_all(index := build(tmp_path))
    for path in tmp_path.rglob("*.json"):
        path.write_text(path.read_text(), encoding)
    assert read_all(index) == expected


def test_only_a_model_labelled_set_may_lack_masks(tmp_path):
    dataset = open_dataset(index := labelled(tmp_path))
    dataset.check("v")
    assert dataset.model_labelled
    assert dataset.truth("v", "0", FRAMES[0]).any()
    assert dataset.truth("v", "0", FRAMES[1]) is None
    assert dataset.truth("v", "1", FRAMES[0]) is None
    edit(index, lambda content: content.pop("labels"))
    with pytest.raises(OrvosError, match=r"0/00005\.png is named"):
        open_dataset(index)


def test_a_frame_is_checked_upright(tmp_path):
    index = youtube(tmp_path)
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(np.rot90(NOISE)).save(tmp_path / "train/JPEGImages/v/00000.jpg", exif=exif)
    open_dataset(index).check("v")
    assert open_dataset(index).image("v", "00000").shape[:2] == SHAPE


def test_one_object_that_never_appears_is_an_empty_target(tmp_path):
    index = youtube(tmp_path)
    edit(index, lambda content: content["videos"]["v"]["expressions"]["1"].update(obj_id="9"))
    open_dataset(index).check("v")
    assert not open_dataset(index).truth("v", "1", FRAMES[0]).any()


def changed(change):
    return lambda path: edit(path, change)


def first_record(**fields):
    return changed(lambda content: content["annotations"][0].update(fields))


def first_rle(**fields):
    return changed(lambda content: content["7"][0].update(fields))


def all_255(folder):
    for frame in FRAMES:
        write_mask(folder / f"{frame}.png", LABELS[0] > 0)


IMAGE, MASK = "train/JPEGImages/v/00005.jpg", "train/Annotations/v/00005.png"
RECORDS, INSTANCES = "train/mask_dict.json", "annotations/instances_train2017.json"
TEXT = "davis_text_annotations/Davis17_annot2.txt"


@pytest.mark.parametrize(
    ("build", "file", "damage", "cause"),
    [
        (youtube, IMAGE, truncate, "truncated"),
        (youtube, IMAGE, lambda path: path.write_text(""), "cannot read the image"),
        (youtube, IMAGE, Path.unlink, "missing"),
        (youtube, MASK, lambda path: path.write_bytes(path.read_bytes()[:-40]), "truncated"),
        (youtube, MASK, lambda path: save(path, LABELS[0, :9]), "is 64x9, but its image .* 64x48"),
        (youtube, "train/Annotations/v", all_255, "none with obj_id 1 or 2"),
        (youtube, "train", shutil.rmtree, "missing"),
        (davis, TEXT, Path.unlink, "No such file"),
        (davis, TEXT, lambda path: path.write_text("\nmotorbike"), "line 2"),
        (mevis, IMAGE, truncate, "truncated"),
        (mevis, RECORDS, truncate, "not valid JSON"),
        (mevis, RECORDS, changed(lambda content: content.pop("8")), "no anno_id 8"),
        (mevis, RECORDS, changed(lambda content: content["8"].pop()), "1 masks, but v has 2"),
        (mevis, RECORDS, first_rle(counts="1"), "anno_id 7 at v/00000 has bad RLE"),
        (mevis, RECORDS, first_rle(counts=None), "bad RLE"),
        (mevis, RECORDS, first_rle(size=[64, 48]), "is 48x64, but its image is 64x48"),
        (labelled, "meta_expressions.json", changed(lambda c: c.update(version=2)), "version 2"),
        (labelled, "Annotations/v/0/00000.png", lambda path: path.write_text(""), "cannot read"),
        (coco, "train2017/a.png", lambda path: save(path, NOISE), "is 240x120, but .* 64x48"),
        (coco, "train2017", shutil.rmtree, "a.png, which is in none of"),
        (coco, INSTANCES, first_record(category_id=99), "annotation 0 has the unknown category"),
        (coco, INSTANCES, first_record(segmentation=[[1, 2, 3]]), "annotation 0 has bad polygons"),
        (coco, INSTANCES, first_record(segmentation=[[0, 0, 9, 0, 1e12, 5]]), "bad polygons"),
        (coco, INSTANCES, changed(lambda content: content.pop("annotations")), "has no masks"),
        (coco, INSTANCES, changed(lambda c: c["images"][0].update(id="../a")), "images.0.id"),
    ],
)
def test_a_broken_set_is_named_by_file_and_cause(tmp_path, build, file, damage, cause):
    def check():
        dataset = open_dataset(index)
        for name in dataset.videos:
            dataset.check(name)

    index = build(tmp_path)
    damage(tmp_path / file)
    with pytest.raises(OrvosError, match=cause) as caught:
        check()
    assert str(tmp_path / file) in str(caught.value)
    assert "\n" not in str(caught.value)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)), st.integers(1, 40))
def test_rle_reads_what_pycocotools_writes_and_refuses_any_part_of_it(blocks, size):
    mask = np.kron(blocks, np.ones((size, size), bool))
    encoded = encode(mask)
    assert np.array_equal(rle.decode(encoded, mask.shape, "x"), mask)
    with pytest.raises(OrvosError, match="bad RLE"):
        rle.decode(encoded | {"counts": encoded["counts"][:-size]}, mask.shape, "x")


@given(image_id=st.integers(0, 10**6))
def test_the_masks_of_a_coco_clip_follow_its_pixels(tmp_path_factory, image_id):
    dataset = open_dataset(coco(tmp_path_factory.mktemp("coco"), image_id=image_id))
    video = dataset.videos[name := str(image_id)]
    kinds = sorted(e.category for e in video.expressions.values())
    assert kinds == ["absent", "object", "object", "spatial", "spatial"]
    referents = {key: set() for key, e in video.expressions.items() if e.category == "spatial"}
    for frame in video.frames:
        lit = dataset.image(name, frame) > 127
        cups = np.moveaxis(lit & (lit.sum(axis=2, keepdims=True) == 1), 2, 0)
        for key, expression in video.expressions.items():
            truth = dataset.truth(name, key, frame)
            if expression.category == "absent":
                assert "hot dog" in expression.exp
                assert not truth.any()
            elif expression.category == "object":
                expected = cups.any(axis=0) if "cup" in expression.exp else lit.all(axis=2)
                assert np.array_equal(truth, expected)
            else:
                cup = next(i for i in range(3) if mask_iou(truth, cups[i]) == 1 and truth.any())
                passed_over = cups[:cup] if "left" in expression.exp else cups[cup + 1 :]
                assert passed_over.sum() < 0.27 * (30 / 0.45) ** 2
                referents[key].add(cup)
    assert all(len(cups) > 1 for cups in referents.values())


@pytest.mark.parametrize("images", ["images", "images/train2017", "annotations", "."])
def test_coco_images_are_found_in_the_usual_places(tmp_path, images):
    assert read_all(coco(tmp_path / "a", images)) == read_all(coco(tmp_path / "b"))


@pytest.mark.parametrize("path", ["shiftset", "davis", "coco/annotations/instances_train2017.json"])
def test_real_sets_pass_the_check(data, path):
    dataset = open_dataset(data / path)
    for name in dataset.videos:
        dataset.check(name)
