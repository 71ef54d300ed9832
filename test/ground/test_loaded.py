"""The real `select`, on tiny models, with a server named in its profile."""

import json

import PIL.Image
import pytest

from harness import tiny
from harness.fakes import scene
from orvos_core import Segmenter, State
from orvos_core.cli import explain
from orvos_core.tools.doctor import Level, examine
from test.ground.made import REFUSED

VIEW = scene(red=(16, 24, 48, 72))


@pytest.fixture(scope="module")
def select(tmp_path_factory):
    return tiny.select(tmp_path_factory.mktemp("select"))


@pytest.fixture
def profile(select, bases, server, tmp_path):
    def profile(**settings):
        settings |= {"reasoner": "select", "select": select, "compile": False}
        settings["tracker"] = {"model": bases["sam2"], "side_px": 128}
        settings["ground"] = {"server": server.url, "model": "qwen3-vl", "frame_tokens": 48}
        (tmp_path / "p.yaml").write_text(json.dumps(settings))
        return str(tmp_path / "p.yaml")

    return profile


@pytest.mark.parametrize("settings", [{}, {"escalate": False}])
def test_a_leftover_server_is_sent_nothing_and_is_in_no_setting(profile, server, settings):
    segmenter = Segmenter.load(profile(**settings), "cpu")
    assert segmenter.stream(REFUSED).step(VIEW, 0).state is State.UNSUPPORTED
    assert (segmenter.reasoner, server.requests) == ("select", [])
    assert not {"ground", "escalate"} & set(segmenter.settings["profile"])


def test_with_escalate_the_server_answers_what_select_refuses(profile, server):
    segmenter = Segmenter.load(profile(escalate=True), "cpu")
    result = segmenter.stream(REFUSED).step(VIEW, 0)
    assert (result.state, result.reading) == (State.ABSENT, f"{REFUSED} (second opinion)")
    assert segmenter.reasoner == f"select, escalating to ground (qwen3-vl at {server.url})"
    settings = segmenter.settings["profile"]
    assert (settings["escalate"], settings["ground"]["server"]) == (True, server.url)
    assert "select" in settings


def test_doctor_and_explain_name_the_second_opinion_and_send_it_nothing(
    profile, server, tmp_path, capsys, monkeypatch
):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    level, fact, _ = dict(examine(profile(escalate=True), "cpu", download=False))["models"]
    assert (level, f"second opinion, qwen3-vl, is at {server.url}" in fact) == (Level.OK, True)
    PIL.Image.fromarray(VIEW).save(image := tmp_path / "view.png")
    explain.command(image, "the cup", tmp_path / "out.png", model=profile(escalate=True))
    assert "select's own answer" in capsys.readouterr().out
    assert not server.requests
