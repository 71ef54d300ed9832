"""The real Qwen3-VL class, in this process and behind `transformers serve`."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import CancelledError

import numpy as np
import pytest
import torch

from harness.fakes import wait_for
from harness.tiny import CONTROL, SIDE
from orvos_core import Camera, Segmenter, State
from orvos_core.config.ground import GroundConfig
from orvos_core.reasoners import Context
from orvos_core.reasoners.ground import prompts
from orvos_core.reasoners.ground.history import Still
from orvos_core.reasoners.ground.local import LocalVlm
from orvos_core.reasoners.ground.replies import read_boxes
from orvos_core.reasoners.ground.vlm import VlmQuestion
from orvos_core.runtime.device import Runtime
from test.ground import stock
from test.ground.made import escalating

CPU = Runtime.choose("cpu", "float32")
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
)


@pytest.fixture
def load(bases, tmp_path):
    def load(device="cpu", **ground):
        tracker = {"model": bases["sam2"], "side_px": 2 * SIDE}
        profile = {"ground": stock.SIZES | ground, "tracker": tracker}
        (tmp_path / "profile.yaml").write_text(json.dumps(profile))
        return Segmenter.load(tmp_path / "profile.yaml", device)

    return load


def check_finds_red_alone(segmenter):
    reasoner = segmenter.models.reasoner
    state = reasoner.start("red", itertools.count(1))
    answer = reasoner.decide(Camera().observe(stock.RED, 0), state, lambda: None, Context())
    (referent,) = answer.referents
    assert referent.box == pytest.approx(stock.BOX)
    results = [segmenter.stream("red").step(x, 0) for x in (stock.RED, stock.GREEN, stock.EMPTY)]
    assert [result.state for result in results] == [State.PRESENT, State.ABSENT, State.ABSENT]
    return results[0].score


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_in_process_it_finds_verifies_and_opens_no_socket(load, taught, device, monkeypatch):
    connections = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: connections.append(address))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    segmenter = load(device, model=taught)
    assert 0.9 < check_finds_red_alone(segmenter) < 1
    assert segmenter.reasoner == f"ground ({taught})"
    assert not connections


def test_in_process_a_second_opinion_gives_the_scenes_id_and_opens_no_socket(taught, monkeypatch):
    connections = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: connections.append(address))
    segmenter = escalating(GroundConfig(model=taught, **stock.SIZES), CPU)
    stream = segmenter.stream("red")
    result = stream.step(stock.RED, 0)
    assert [one.id for one in result.instances] == [one.id for one in stream.camera.objects] != []
    assert (result.score > 0.9, result.reading.endswith("(second opinion)")) == (True, True)
    empty = stock.EMPTY.copy()
    empty[:, ::8] //= 2  # A blank view is not put to the model.
    assert segmenter.stream("red").step(empty, 0).reason == "the model found nothing that fits"
    assert not connections


def test_a_real_server_gives_error_until_it_is_up_and_then_the_same_answers(load, taught, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    segmenter = load(server=f"http://127.0.0.1:{port}/v1", model=taught, coordinates="thousandths")

    def step():
        return segmenter.stream("red").step(stock.RED, 0)

    assert "cannot be reached" in step().reason
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", taught]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    env = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([*serve, *options], env=env, start_new_session=True) as process:
        try:
            wait_for(lambda: process.poll() is not None or "reached" not in step().reason, 200)
            # This server tells no probabilities.
            assert check_finds_red_alone(segmenter) == 1
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert step().state is State.ERROR


def test_replies_match_the_stock_processor_and_generate_whatever_was_asked_before(tmp_path):
    model, processor = stock.untaught(tmp_path)
    rng = np.random.default_rng(0)
    wide, tall, crop = (
        rng.integers(0, 256, (*s, 3), np.uint8) for s in [(64, 96), (160, 64), (32, 64)]
    )
    scene = prompts.scene([Still(0, wide)], Still(1.5, tall))
    ask = LocalVlm(str(tmp_path), CPU).show(scene, lambda: None)
    for parts in (prompts.locate("red", 8).parts, prompts.verify("red", [1, 2, 3, 4], crop).parts):
        reply = ask(VlmQuestion(parts, 12))
        expected = model.generate(
            **stock.inputs(processor, [*scene, *parts]),
            max_new_tokens=12,
            output_logits=True,
            return_dict_in_generate=True,
        )
        assert reply.text == processor.decode(expected.sequences[0, -12:])
        likeliest = expected.logits[0][0].log_softmax(0).topk(len(reply.openings)).values
        assert [p for _, p in reply.openings] == pytest.approx(likeliest.tolist(), abs=1e-4)


def test_random_weights_give_error_even_for_a_query_of_control_tokens(load, bases):
    result = load(model=bases["qwen3_vl"]).stream(" ".join(CONTROL)).step(stock.RED, 0)
    assert result.state is State.ERROR
    assert "not a list of boxes" in result.reason


def test_writing_stops_at_the_most_boxes_and_when_interrupted(taught):
    calls = []

    def interrupt():
        calls.append(None)
        if len(calls) == 30:
            raise CancelledError

    scene = prompts.scene([], Still(0, np.full((96, 64, 3), (255, 0, 0), np.uint8)))
    ask = LocalVlm(taught, CPU).show(scene, interrupt)
    parts = prompts.locate("red", 8).parts
    reply = ask(VlmQuestion(parts, 99, max_boxes=1))
    assert reply.text.endswith("}]```")
    assert read_boxes(reply) == [tuple(stock.WRITTEN)]
    with pytest.raises(CancelledError):
        [ask(VlmQuestion(parts, 99, max_boxes=8)) for _ in range(5)]
    assert len(calls) == 30
