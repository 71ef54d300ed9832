"""Checkpoints in streams."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness import tiny
from harness.fakes import wait_for
from harness.teaching import FPS, QUERIES, squares
from orvos_core import Camera, OrvosError, Segmenter, Source, State
from orvos_core.paper.checkpoint import CARD, WEIGHTS, Bases, Card
from orvos_core.paper.network import Encoded, Network
from orvos_core.reasoners.learned import LearnedReasoner, separate
from orvos_core.reasoners.taught import TaughtQueries
from orvos_core.tools.training.loss import Moment, Unrolled
from orvos_core.types.geometry import Box, mask_iou

RED, GREEN = QUERIES
UNSEEN = 102  # A clip with both squares that is not in the training set.


@pytest.fixture(scope="module")
def learned(checkpoint):
    return Segmenter.load(checkpoint, "cpu")


@pytest.fixture
def copy(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "copy")


@pytest.fixture
def steps(monkeypatch):
    """Every step's prediction and whether it was remembered, by history."""
    seen, step = {}, Network.step

    def spy(self, frame, history, remember=True):
        prediction = step(self, frame, history, remember)
        seen.setdefault(id(history), (history, []))[1].append((prediction, remember))
        return prediction

    monkeypatch.setattr(Network, "step", spy)
    return lambda: [made for _, made in seen.values()]


def edit_card(folder, change):
    card = json.loads((folder / CARD).read_text())
    change(card)
    (folder / CARD).write_text(json.dumps(card))


def test_the_mask_follows_the_query_and_an_absent_target_is_absent(learned):
    for query, lacking in zip(QUERIES, (100, 101), strict=True):
        stream = learned.stream(query)
        ids = []
        for t in (0, 0, 1, 2, 3):
            rgb, masks = squares(UNSEEN, t)
            result = stream.step(rgb, len(ids) / FPS)
            assert mask_iou(result.mask, masks[query]) > 0.6
            assert result.source is Source.REASONED
            (instance,) = result.instances
            ids.append(instance.id)
        assert ids[:2] == [1, 1]
        assert stream.counts.tracked == 0
        absent = stream.step(squares(lacking, 0)[0], 5 / FPS)
        assert (absent.state, absent.reading) == (State.ABSENT, query)
        assert "found nothing" in absent.reason


def test_only_taught_queries_are_answered(learned):
    rgb = squares(UNSEEN, 0)[0]
    refused = learned.stream("the blue one").step(rgb, 0)
    assert refused.state is State.UNSUPPORTED
    assert '"the green one", "the red one"' in refused.reason
    typed = learned.stream("  The RED  one. ").step(rgb, 0)
    assert typed.score == learned.stream(RED).step(rgb, 0).score > 0.5
    assert typed.reading == RED


def test_json_stands_for_its_reading(learned):
    query = '{"target": {"op": "describe", "noun": "square"}}'
    for taught, expected in [(None, "square"), (["SQUARE"], "SQUARE"), ([query], query)]:
        assert TaughtQueries(taught, None).wording(query) == expected
    refused = learned.stream(query[:-1]).step(squares(UNSEEN, 0)[0], 0)
    assert (refused.state, "JSON" in refused.reason) == (State.UNSUPPORTED, True)


def test_streams_match_the_unrolled_batch_and_do_not_feel_each_other(build, backbone, steps):
    network = build(backbone)
    card = Card(
        network=network.config,
        bases=Bases.of(network),
        queries=None,
        step_range_s=(0.25, 0.5),
        model_labelled=False,
    )
    reasoner = LearnedReasoner(network, card)
    jobs = [(RED, 2), ("the one that is moving", 3)]

    def stream(query, seed):
        state, camera = reasoner.start(query), Camera()
        for t in range(6):
            yield reasoner.decide(camera.observe(squares(seed, t)[0], t / 4), state, lambda: None)

    for job in jobs:
        list(stream(*job))
    list(zip(*(stream(*job) for job in jobs), strict=True))
    frames = [[network.encode(squares(seed, t)[0]) for _, seed in jobs] for t in range(6)]
    labels = torch.zeros(2, 16, 16), torch.zeros(2), torch.ones(2)
    Unrolled(network)([q for q, _ in jobs], [Moment(Encoded.batch(f), *labels) for f in frames])

    *streamed, unrolled = (torch.stack([p.mask_logits for p, _ in made]) for made in steps())
    separate_runs, interleaved = torch.cat(streamed[:2], 1), torch.cat(streamed[2:], 1)
    assert torch.equal(separate_runs, interleaved)
    assert torch.allclose(separate_runs, unrolled, atol=1e-4)


def test_a_frame_is_encoded_once_for_all_queries(learned, monkeypatch):
    calls, encode = [], Network.encode
    monkeypatch.setattr(Network, "encode", lambda *args: calls.append(1) or encode(*args))
    streams = [learned.stream(query) for query in QUERIES]
    camera = streams[0].new_camera()
    for t in range(4):
        frame = camera.observe(squares(UNSEEN, t)[0], t / FPS)
        assert all(stream.process(frame).present for stream in streams)
    assert len(calls) == 4


def test_a_fast_camera_fills_the_history_at_the_trained_pace(learned, steps):
    stream = learned.stream(RED)
    for t in range(13):
        assert stream.step(squares(UNSEEN, 0)[0], t / 30).source is Source.REASONED
    assert [t for t, (_, remembered) in enumerate(steps()[0]) if remembered] == [0, 6, 12]


def test_a_profile_can_put_the_tracker_between_answers(checkpoint, tmp_path):
    shutil.copytree(checkpoint, tmp_path / "beside")
    (tmp_path / "p.yaml").write_text("checkpoint: beside\nreason_period_s: 1\n")
    stream = Segmenter.load(tmp_path / "p.yaml", "cpu").stream(RED)
    rgb, masks = squares(UNSEEN, 0)
    assert mask_iou(stream.step(rgb, 0).mask, masks[RED]) > 0.6
    assert stream.step(rgb, 0.25).source is Source.TRACKED
    assert stream.counts.tracked == 2


def test_a_step_that_is_not_a_number_is_an_error_and_the_stream_recovers(learned, monkeypatch):
    stream, rgb = learned.stream(RED), squares(UNSEEN, 0)[0]
    with monkeypatch.context() as patch:
        patch.setattr("orvos_core.paper.network.fuse", lambda g, s: g * float("nan"))
        assert stream.step(rgb, 0).state is State.ERROR
    assert stream.step(rgb, 1).present


def test_live_pacing_reaches_an_answer(learned):
    with learned.stream(RED, "live") as stream:
        rgb = squares(100, 0)[0]
        assert wait_for(lambda: stream.step(rgb, 0).state is State.ABSENT)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda card: card.update(version=7), "format version 7"),
        (lambda card: card["bases"].update(backbone_kind="chat_univi"), "a chat_univi backbone"),
        (lambda card: card["network"].update(lora_rank=4), "does not fit .* backbone.language"),
        (lambda card: card["network"].update(reservoir="none"), "does not fit .* memory"),
        (lambda card: card.pop("queries"), "queries: Field required"),
    ],
)
def test_a_card_that_does_not_fit_is_refused_by_name(copy, change, cause):
    edit_card(copy, change)
    with pytest.raises(OrvosError, match=cause):
        Segmenter.load(copy, "cpu")


def test_another_backbone_is_refused_even_of_the_same_shape(copy, bases, tmp_path):
    for other in (bases["qwen3_vl"], tiny.smolvlm(tmp_path / "other", seed=1)):
        edit_card(copy, lambda card, other=other: card["network"].update(backbone=other))
        with pytest.raises(OrvosError, match=f"trained on another backbone than {other}"):
            Segmenter.load(copy, "cpu")


def test_damaged_files_are_named(copy):
    (copy / WEIGHTS).write_bytes((copy / WEIGHTS).read_bytes()[:-9])
    with pytest.raises(OrvosError, match=f"cannot read .*{WEIGHTS}"):
        Segmenter.load(copy, "cpu")
    (copy / CARD).unlink()
    with pytest.raises(OrvosError, match=f"not a checkpoint: it has no {CARD}"):
        Segmenter.load(copy, "cpu")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_moved_and_resaved_checkpoint_gives_the_same_result(learned, copy, encoding):
    (copy / CARD).write_text((copy / CARD).read_text(), encoding, newline="\r\n")
    shutil.rmtree(copy / "training")
    rgb = squares(UNSEEN, 0)[0]
    again = Segmenter.load(copy, "cpu").stream(GREEN).step(rgb, 0)
    assert again.score == learned.stream(GREEN).step(rgb, 0).score


corners = st.tuples(st.integers(0, 190), st.integers(0, 190))


@given(st.lists(corners, max_size=30))
def test_instances_share_out_the_mask(places):
    mask = np.zeros((200, 200), bool)
    for x, y in places:
        mask[Box(x, y, x + 10, y + 10).slices] = True
    pieces = separate(mask)
    assert len(pieces) <= 16
    assert all(piece.any() for piece in pieces)
    assert np.array_equal(sum(pieces, np.zeros(mask.shape, int)), mask)


def test_a_speck_is_no_instance_and_a_split_object_is_one():
    mask = np.zeros((200, 200), bool)
    mask[10:50, 10:30] = mask[10:50, 32:50] = mask[100:130, 100:130] = mask[190, 190] = True
    assert [Box.around(piece) for piece in separate(mask)] == [
        (10, 10, 50, 50),
        (100, 100, 130, 130),
    ]
