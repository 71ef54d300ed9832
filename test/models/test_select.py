"""Relations, history and identity, with the real models."""

import itertools
import json

import cv2
import numpy as np
import pytest

from orvos_core import Camera, Depth, Intrinsics, Segmenter, State
from orvos_core.config.select import SelectConfig
from orvos_core.perception.crop_encoder import CropEncoder
from orvos_core.perception.observation import Observation
from orvos_core.reasoners import Context
from orvos_core.runtime.device import Runtime
from orvos_core.tracking.scene import SceneTracker
from orvos_core.types.geometry import bounds
from orvos_core.video.images import read_rgb
from orvos_core.video.sources import open_footage
from test.photos import CAT, CUP, cups_on_gravel

SIDE = 160


def pasted(ground, photo, left):
    ground[80:240, left : left + SIDE] = cv2.resize(
        photo, (SIDE, SIDE), interpolation=cv2.INTER_AREA
    )
    return ground


def answers(segmenter, queries, frames, period_s=0.25):
    """For each query and frame, the slots of 160 px that the instances' centres are in."""
    streams, camera = {query: segmenter.stream(query) for query in queries}, Camera()
    seen = {query: [] for query in queries}
    for i, rgb in enumerate(frames):
        frame = camera.observe(rgb, i * period_s)
        for query, stream in streams.items():
            instances = stream.process(frame).instances
            seen[query].append(sorted(int(one.box.centre[0] // SIDE) for one in instances))
    return seen


def test_relations(segmenter):
    expected = {
        "the cup to the left of the cat": [[0]],
        "the cup on the cat's right": [[3]],
        "the cup closest to the cat": [[0]],
        "the cup farthest from the cat": [[3]],
        "the cat between the left cup and the right cup": [[1]],
        "the cup under the cat": [[]],
        "the cup next to the giraffe": [[]],
    }
    assert answers(segmenter, expected, [pasted(cups_on_gravel(0, 470), CAT, 175)]) == expected


def test_negation_lists_and_counts(segmenter):
    expected = {
        "all cups except the left one": [[3]],
        "the cup that is not next to the cat": [[3]],
        "the left cup and the cat": [[0, 1]],
        "the two cups": [[0, 3]],
        "the three cups": [[]],
        "put the cat in the cup": [[1]],
        '{"op": "rank", "by": "left", "place": 2, "of": {"op": "describe", "noun": "Cup"}}': [[3]],
    }
    assert answers(segmenter, expected, [pasted(cups_on_gravel(0, 470), CAT, 175)]) == expected


def test_a_singular_query_gets_one_object_and_its_twin_is_a_tied_rival(segmenter):
    result = segmenter.stream("the cup").step(cups_on_gravel(40, 440), 0)
    ((instance,), (rival,)) = result.instances, result.rivals
    assert (result.reading, rival.tied) == ("[cup]", True)
    assert abs(instance.box.centre[0] - rival.box.centre[0]) == pytest.approx(400, abs=30)
    assert instance.id != rival.id


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("the laptop", "no laptop in view"),
        ("the green cup", "2 cups, neither is green"),
        ("the cup next to the giraffe", "no giraffe in view"),
    ],
)
def test_absent_names_the_condition_that_failed(segmenter, query, reason):
    result = segmenter.stream(query).step(cups_on_gravel(40, 440), 0)
    assert (result.state, result.reason) == (State.ABSENT, reason)


def test_a_speck_of_a_large_frame_is_found_and_kept(segmenter, data):
    rgb, stream = read_rgb(data / "cases/stills/ball14.jpg"), segmenter.stream("the yellow ball")
    for step in range(2):
        (ball,) = stream.step(np.roll(rgb, -4 * step, axis=1), step / 2).instances
        assert ball.centroid == pytest.approx((1620 - 4 * step, 920), abs=3)


def test_history(segmenter):
    # The first cup moves and stops; then the second moves.
    frames = [cups_on_gravel(*lefts) for lefts in [(10, 430), (26, 430), (26, 446), (26, 462)]]
    expected = {
        "the cup that moved first": [[], [0], [0], [0]],
        "the cup that moved last": [[], [0], [3], [3]],
        "the cup that has stopped": [[], [], [0], [0]],
        "the cup that hasn't moved yet": [[], [3], [], []],
        "the cup going right": [[], [0], [3], [3]],
        "the cup going left": [[], [], [], []],
    }
    assert answers(segmenter, expected, frames) == expected


def test_the_first_to_come_is_not_replaced_and_a_newcomer_is_new_for_a_while(segmenter):
    frames = [cups_on_gravel(*lefts) for lefts in [(0,), (0, 470), (470,)]]
    expected = {
        "the cup that just came in": [[], [3], []],
        "the first cup to arrive": [[0], [0], []],
    }
    assert answers(segmenter, expected, frames, period_s=4) == expected


@pytest.mark.xfail(reason="the link odds favour the look-alike, as it stands where the target did")
def test_the_target_returns_after_100_frames_beside_a_look_alike(segmenter):
    look_alike = cv2.convertScaleAbs(CUP[:, ::-1], alpha=1.1)
    both = pasted(cups_on_gravel(440), look_alike, 40)
    stream = segmenter.stream("the cup")
    assert stream.step(cups_on_gravel(40), 0).present
    gap = [stream.step(cups_on_gravel(), 1 + i / 250) for i in range(100)]
    assert {result.state for result in gap} == {State.ABSENT}
    (instance,) = stream.step(both, 30).instances
    assert instance.centroid[0] == pytest.approx(520, abs=40)
    assert segmenter.stream("the cup").step(both, 0).is_tied


def test_an_unchanged_object_is_looked_at_once(segmenter, monkeypatch):
    boxes, crop = [], Observation._crop
    monkeypatch.setattr(Observation, "_crop", lambda *given: boxes.append(given[1]) or crop(*given))
    stream = segmenter.stream("the red cup")
    (cup,) = stream.step(CUP, 0).instances
    first, boxes[:] = boxes[:], []
    assert any(box.iou(cup.box) > 0.8 for box in first)
    assert stream.step(np.roll(CUP, 3, axis=1), 5).present
    assert not any(box.iou(cup.box) > 0.8 for box in boxes)


def test_a_known_scene_runs_no_image_through_a_network_even_for_a_new_query(segmenter, monkeypatch):
    reasoner, camera, ids = segmenter.models.reasoner, Camera(), itertools.count(1)
    tracker = SceneTracker(reasoner.detect, reasoner.config, ids)

    def referents(frame, *states):
        context = Context(tracker.update(frame))
        return [reasoner.decide(frame, state, lambda: None, context).referents for state in states]

    state = reasoner.start("the cup", ids)
    ((first,),) = referents(camera.observe(CUP, 0), state)
    monkeypatch.setattr(Runtime, "pixels", None)
    noise = np.random.default_rng(0).normal(0, 3, CUP.shape)
    frame = camera.observe((CUP + noise).clip(0, 255).astype(np.uint8), 5)
    for (referent,) in referents(frame, state, reasoner.start("find a cup", ids)):
        assert (referent.id, referent.box) == (first.id, first.box)


def test_the_vlm_answers_the_same_whatever_it_was_asked_before(segmenter):
    verifier = segmenter.models.reasoner.models.verifier
    seen = verifier.look(CUP)
    cup, cat, again = (verifier.evidence(seen, text) for text in ("a cup", "a cat", "a cup"))
    assert cat < 0 < cup == again


def test_a_block_is_found_by_its_colour(segmenter, data):
    rgb, _ = next(open_footage(str(data / "robot/droid/val_0002_ext.mp4")).frames)
    frame = Camera().observe(rgb, 0)
    green, purple = (
        segmenter.stream(f"the {colour} block").process(frame).instances
        for colour in ("green", "purple")
    )
    assert [block.box.centre for block in green] == [pytest.approx((207, 131), abs=6)]
    assert purple == ()


def test_cached_outputs_give_the_same_result_with_no_network_run(tmp_path, monkeypatch):
    segmenter = Segmenter.load("cpu", cache=tmp_path)
    first = segmenter.stream("the red cup").step(CUP, 0)
    monkeypatch.setattr(Runtime, "pixels", None)
    again = segmenter.stream("the red cup").step(CUP, 0)
    assert first.present
    assert (again.score, again.mask.tobytes()) == (first.score, first.mask.tobytes())


def test_a_doubtful_match_is_kept_when_the_arm_comes_near(segmenter, data):
    footage = open_footage(str(data / "robot/droid/val_0002_ext.mp4"), 0.6)
    stream = segmenter.stream("the blue block")
    results = [stream.step(*stamped) for stamped in itertools.islice(footage.frames, 3)]
    assert [[i.centroid for i in r.instances] for r in results] == [
        [pytest.approx((196, 109), abs=4)]
    ] * 3


def test_nearest_and_farthest_use_depth_and_say_when_there_is_none(segmenter):
    rgb, streams = (
        cups_on_gravel(40, 440),
        map(segmenter.stream, ["the nearest cup", "the farthest cup"]),
    )
    metres = np.ones(rgb.shape[:2], np.float32)
    metres[:, :320] = 2
    camera = Camera()
    frame = camera.observe(rgb, 0, Depth(metres, Intrinsics(500, 500, 320, 160)))
    nearest, farthest = streams = list(streams)
    assert [s.process(frame).instances[0].position[2] for s in streams] == [1, 2]
    assert nearest.process(frame).reading.endswith("from depth")
    assert nearest.process(camera.observe(rgb, 1)).reading.endswith("from image cues")
    metres[:, :320] = 0
    frame = camera.observe(rgb, 2, Depth(metres, Intrinsics(500, 500, 320, 160)))
    assert farthest.process(frame).reading.endswith("from image cues")


def test_a_real_bowl_is_placed_on_its_table_with_a_bowls_size(segmenter, data):
    folder = data / "robot/rgbd"
    lens = json.loads((folder / "camera_params.json").read_text())
    intrinsics = Intrinsics(*(lens[name] for name in ("fx", "fy", "x_offset", "y_offset")))
    metres = cv2.imread(str(folder / "000003-depth.png"), cv2.IMREAD_UNCHANGED) / 1000
    stream = segmenter.stream("the nearest bowl")
    (bowl,) = stream.step(
        read_rgb(folder / "000003-color.png"), 0, Depth(metres, intrinsics)
    ).instances
    assert bowl.position[2] == pytest.approx(np.median(metres[bowl.mask]), abs=0.02)
    assert 0.08 < bowl.extent[0] < 0.25


def test_a_locked_cup_is_not_replaced_by_its_twin(segmenter):
    stream = segmenter.stream("the leftmost cup")
    stream.lock(stream.step(cups_on_gravel(440), 0).instances[0])
    (held,) = stream.step(cups_on_gravel(40, 440), 0.3).instances
    assert held.centroid[0] == pytest.approx(520, abs=40)
    assert not any(stream.step(cups_on_gravel(40), t).present for t in (0.6, 0.9))


def test_crops_in_a_batch_give_the_same_answer_as_one_by_one(segmenter, monkeypatch):
    encoder, batches = segmenter.models.reasoner.models.encoder, []

    def together(crops):
        batches.append(len(crops))
        return np.stack([CropEncoder.look(encoder, crop) for crop in crops])

    alone = segmenter.stream("the red cup").step(cups_on_gravel(60, 360), 0)
    for name, value in {"batches": True, "look_together": together, "look": None}.items():
        monkeypatch.setattr(encoder, name, value, raising=False)
    batched = segmenter.stream("the red cup").step(cups_on_gravel(60, 360), 0)
    assert (batched.score, len(batches)) == (alone.score, 1)
    assert batches[0] >= 4


def test_a_batch_embeds_each_crop_as_it_would_be_alone():
    encoder = CropEncoder(SelectConfig().matcher, ("a cup",), Runtime.choose("cpu", "float32"))
    assert encoder.look_together([CUP, CAT])[1] == pytest.approx(encoder.look(CAT), abs=1e-4)


@pytest.mark.parametrize("start", [90, 130])
def test_a_target_that_is_painted_out_does_not_live_on_in_its_past_looks(segmenter, data, start):
    (path,) = data.glob("clips/*cups*")
    frames = itertools.islice(open_footage(str(path)).frames, start - 6, start + 1, 3)
    views, stream = [cv2.resize(rgb, (640, 480)) for rgb, _ in frames], segmenter.stream("the hand")
    results = [stream.step(rgb, t / 10) for t, rgb in enumerate(views + views[-1:] * 3)]
    (hand,) = results[-1].instances
    hole = np.zeros((480, 640), np.uint8)
    hole[hand.box.padded(12, 12).intersect(bounds(hole)).slices] = 255
    gone = cv2.GaussianBlur(cv2.inpaint(views[-1], hole, 3, cv2.INPAINT_TELEA), (0, 0), 4)
    for t in range(6, 12):
        result = stream.step(np.where(hole[..., None], gone, views[-1]), t / 10)
        assert hand.id not in [one.id for one in result.instances]


def test_a_state_that_the_picture_contradicts_is_absent(segmenter, data):
    records = json.loads((data / "coco/annotations/instances_val2017.json").read_bytes())
    (laptop,) = (one["id"] for one in records["categories"] if one["name"] == "laptop")
    own = (one for one in records["annotations"] if one["category_id"] == laptop)
    rgb = read_rgb(
        data / f"coco/val2017/{max(own, key=lambda one: one['area'])['image_id']:012}.jpg"
    )
    frame = Camera().observe(rgb, 0)
    queries = "the open laptop", "the closed laptop", "the laptop that is shut"
    assert [segmenter.stream(q).process(frame).present for q in queries] == [True, False, False]
