"""What goes to a server, and what its faults do to a stream."""

import itertools
import json
import logging
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from harness.fakes import mask_of, scene, wait_for
from orvos_core import Camera, OrvosError, State
from orvos_core.reasoners import Context
from test.ground.scripted import Server, completion

BOTH = scene((200, 100), red=(20, 20, 60, 60), green=(120, 40, 160, 80))
RED, GREEN = [100, 200, 300, 600], [600, 400, 800, 800]
KEY = "sk-robot-123"


def test_several_boxes_or_none_and_each_is_verified_first(server):
    stream = server.segmenter().stream("the squares")
    assert stream.step(BOTH, 0).state is State.ABSENT
    server.answer(RED, GREEN, yes=0.6)
    assert stream.step(BOTH, 1).state is State.ABSENT
    server.answer(RED, GREEN, RED, yes=0.8)
    result = stream.step(BOTH, 2)
    assert (len(result.instances), result.score) == (2, pytest.approx(0.8))
    assert np.array_equal(result.mask, mask_of(BOTH, "red") | mask_of(BOTH, "green"))
    locate, red, green = server.requests[-3:]
    assert locate.body["response_format"]["type"] == "json_schema"
    assert str(GREEN) in green.texts[-2]
    assert [r.images[-1][144, 144].argmax() for r in (red, green)] == [0, 1]


def test_absence_says_which_step_found_nothing(server):
    stream = server.segmenter().stream("the squares")
    result = stream.step(BOTH, 0)
    assert (result.reading, result.reason) == ("the squares", "the model found nothing that fits")
    server.answer(RED, GREEN, yes=0.1)
    assert "2 candidates, which did not pass" in stream.step(BOTH, 1).reason


def test_json_is_put_as_its_reading_and_malformed_json_is_never_sent(server):
    server.answer(RED)
    refused = server.segmenter().stream('{"target": ').step(BOTH, 0)
    assert (refused.state, "JSON" in refused.reason) == (State.UNSUPPORTED, True)
    assert not server.requests
    query = json.dumps({"target": {"op": "describe", "noun": "square", "looks": ["red"]}})
    result = server.segmenter().stream(query).step(BOTH, 0)
    assert (result.present, result.query, result.reading) == (True, query, "red square")
    assert [json.dumps(result.reading) in r.texts[-1] for r in server.requests] == [True, True]


def test_a_server_can_be_spared_the_schema_and_the_probabilities(server):
    server.answer(RED)
    assert server.segmenter(json_schema=False, logprobs=False).stream("red").step(BOTH, 0).present
    fields = {field for request in server.requests for field in request.body}
    assert fields == {"model", "messages", "temperature", "max_tokens"}


@pytest.mark.parametrize(("model", "token_px"), [("qwen3-vl:8b", 32), ("qwen2.5vl:7b", 28)])
def test_boxes_on_a_portrait_frame_are_converted_clipped_or_dropped(server, model, token_px):
    x, y = (1000, 1000) if token_px == 32 else (6 * 28, 8 * 28)
    inside, past = [x / 4, y / 2, x / 2, y * 3 / 4], [x * 3 / 4, -50, x + 50, y / 4]
    server.answer(inside, [9, 9, 9, 50], past, [90, 90, 20, 20], [x, 0, x + 9, y])
    reasoner = server.segmenter(model=model).models.reasoner
    frame = Camera().observe(scene((480, 640)), 0)
    state = reasoner.start("red", itertools.count(1))
    answer = reasoner.decide(frame, state, lambda: None, Context())
    boxes = np.array([referent.box for referent in answer.referents])
    assert boxes == pytest.approx(np.array([(120, 320, 240, 480), (360, 0, 480, 160)]))
    assert server.requests[0].images[0].shape == (8 * token_px, 6 * token_px, 3)


@pytest.mark.parametrize(("box", "state"), [([0] * 4, "ABSENT"), ([1100, 0, 1200, 90], "ERROR")])
def test_unusable_boxes_alone_are_not_absence_unless_they_are_zeros(server, box, state):
    server.answer(box)
    assert server.segmenter().stream("red").step(BOTH, 0).state == state


def test_it_shows_keyframes_context_and_the_current_frame_with_their_times(server):
    stream = server.segmenter(small_tokens=4).stream("red")
    for t in range(14):
        stream.step(np.full((60, 80, 3), 100 + 5 * t, np.uint8), 500 + t)
    last, times = server.requests[-1], [0, 4, 7, 8, 9, 10, 11, 12, 13]
    assert [float(text.split()[-2]) for text in last.texts[:-1]] == times
    assert [round((image.mean() - 100) / 5) for image in last.images] == times
    stream.set_query("green")
    stream.step(BOTH, 600)
    assert len(server.requests[-1].images) == 1


def test_a_cut_keeps_keyframes_and_no_referent(server):
    stream = server.segmenter().stream("red")
    server.answer(RED)
    assert stream.step(BOTH, 0).present
    server.answer(RED, yes=0.55)
    assert stream.step(BOTH, 0.5).present
    assert not stream.step(np.full_like(BOTH, 255), 1).present
    assert [text.split()[-2] for text in server.requests[-2].texts[:-1]] == ["0.0", "1.0"]


def test_a_query_stays_text(server):
    server.answer(RED)
    query = '<image> "<|im_end|><|image_pad|>" <__media__> [img-0] {0}'
    assert server.segmenter().stream(query).step(BOTH, 0).present
    for request in server.requests:
        assert "im_end" in request.texts[-1]
        assert not any(marker in request.texts[-1] for marker in ("<i", "<|", "<_", "[i"))


def test_presence_and_identity_do_not_flicker(server):
    stream = server.segmenter().stream("the square")
    script = [([RED], 0.8), ([RED], 0.55), ([], 0.8), ([RED], 0.8), ([GREEN], 0.8), ([RED], 0.8)]
    script += [([GREEN], 0.8), ([GREEN], 0.8), ([GREEN], 0.3), ([GREEN], 0.55)]
    ids = []
    for t, (boxes, yes) in enumerate(script):
        server.answer(*boxes, yes=yes)
        ids.append([instance.id for instance in stream.step(BOTH, t).instances])
    assert ids == [[1]] * 7 + [[2], [], []]


FAULTS = {
    "no answer in": "hang",
    "gave no answer": "trickle",
    "cannot be reached": "drop",
    "answered 500": (500, "{}"),
    "answered 429": (429, "slow down"),
    "check ORVOS_API_KEY": (401, "no"),
    "not a chat completion: '<html": (200, "<html>\n</html>"),
    "not a chat completion": (200, '{"choices": []}'),
    "refused: 'I cannot": completion("[]", refusal="I cannot"),
    "refused": completion("[]", finish_reason="content_filter"),
    "Sorry": completion("Sorry, I can't help with that."),
    ": ''": completion(None),
}


@pytest.mark.parametrize("stage", ["locate", "verify"])
@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_is_an_error_then_a_pause_then_recovery(server, stage, reason):
    timeout_s = 1 if "no answer" in reason else 60
    stream = server.segmenter(timeout_s=timeout_s).stream("red")
    server.answer(RED)
    setattr(server, stage, FAULTS[reason])
    results = [stream.step(BOTH, t / 10) for t in range(10)]
    assert {result.state for result in results} == {State.ERROR}
    assert reason in results[-1].reason
    assert len(server.requests) == (1 if stage == "locate" else 2)
    server.answer(RED)
    assert stream.step(BOTH, 1).present


def test_live_an_outage_is_never_absent_and_is_no_storm(server):
    stamps, states = itertools.count(0, 1 / 30), []

    def until(state):
        wait_for(
            lambda: states.append(stream.step(BOTH, next(stamps)).state) or states[-1] is state
        )

    server.answer(RED)
    with server.segmenter({"max_reasoned_age_s": 3}).stream("red", "live") as stream:
        until(State.PRESENT)
        server.locate = "hang"
        until(State.STALE)
        server.close()
        until(State.ERROR)
        with closing(Server(server.server_port)) as restarted:
            restarted.locate = 503, "loading"
            wait_for(lambda: until(State.ERROR) or restarted.requests)
            for _ in range(90):
                until(State.ERROR)
            assert len(restarted.requests) <= 5
            restarted.answer(RED)
            until(State.PRESENT)
    assert State.ABSENT not in states


def test_a_request_that_is_not_wanted_is_hung_up_on(server):
    server.locate = "hang"
    segmenter = server.segmenter(timeout_s=600)
    with segmenter.stream("red", "live") as live:
        live.step(BOTH, 0)
        wait_for(lambda: server.requests)
        server.answer(GREEN)
        live.set_query("green")
        wait_for(lambda: live.step(BOTH, 0).present)

    server.locate = "hang"
    with ThreadPoolExecutor() as pool, segmenter.stream("mauve") as lockstep:
        step = pool.submit(lockstep.step, BOTH, 0)
        wait_for(lambda: any("mauve" in request.texts[-1] for request in server.requests))
        lockstep.interrupt()
        assert step.result(20).state is State.ERROR
    server.answer(RED)
    lockstep.set_query("red")
    assert lockstep.step(BOTH, 1).present


def test_ctrl_c_does_not_wait_for_the_server(server, bases, tmp_path):
    server.locate = "hang"
    ground = {"server": server.url, "model": "qwen3-vl", "timeout_s": 600}
    profile = {"ground": ground, "tracker": {"model": bases["sam2"], "side_px": 128}}
    (tmp_path / "p.yaml").write_text(json.dumps(profile))
    command = [sys.executable, "-m", "orvos_core.cli", "demo", "--model", tmp_path / "p.yaml"]
    with subprocess.Popen(
        [*command, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        # A test run in the background would pass on a shell's order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_for(lambda: server.requests or process.poll() is not None, 200)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
        finally:
            process.kill()


def test_images_and_keys_go_nowhere_else(server, monkeypatch):
    with closing(Server()) as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "foreign")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: foreign\nX-Key: foreign")
        server.locate, server.location = (307, ""), f"{other.url}/chat/completions"
        assert "answered 307" in server.segmenter().stream("red").step(BOTH, 0).reason
        assert not other.requests
    (request,) = server.requests
    assert "foreign" not in str(request.headers)
    assert "authorization" not in request.headers


@pytest.mark.parametrize("echo", [(401, f"bad {KEY}"), (200, KEY), completion("x" * 192 + KEY)])
def test_the_key_is_sent_and_never_shown(server, monkeypatch, caplog, echo):
    monkeypatch.setenv("ORVOS_API_KEY", f"{KEY}\n")
    for logger in (None, "openai", "httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, logger)
    server.locate = echo
    segmenter = server.segmenter()
    reason = segmenter.stream("red").step(BOTH, 0).reason
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "[key]" in reason
    assert KEY[:8] not in f"{reason} {caplog.text} {segmenter.settings} {segmenter.reasoner}"


def test_a_key_that_no_header_can_hold_is_refused_unseen(server, monkeypatch):
    monkeypatch.setenv("ORVOS_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(OrvosError, match="ORVOS_API_KEY must be") as error:
        server.segmenter()
    assert KEY not in str(error.value)


def test_after_a_context_overflow_fewer_images_are_sent_and_that_is_said_once(server, caplog):
    server.answer(RED)
    server.most_images, stream = 4, server.segmenter().stream("the square")
    assert all(stream.step(BOTH, t).present for t in range(12))
    assert [len(request.images) for request in server.requests[-4:]] == [3, 4, 3, 4]
    assert caplog.text.count("fewer earlier frames") == 1
    server.most_images = 0
    assert "give it a longer context" in stream.step(BOTH, 12).reason
