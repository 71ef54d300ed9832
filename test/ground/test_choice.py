"""Which reasoner and which model a profile comes to."""

import traceback
from types import SimpleNamespace

import psutil
import pytest
import torch

from orvos_core import OrvosError, Segmenter
from orvos_core.config.ground import GroundConfig
from orvos_core.config.profiles import resolve_profile
from orvos_core.engine.assembly import assemble, choose_reasoner, model_names
from orvos_core.reasoners.ground import budget
from orvos_core.reasoners.ground.budget import GB
from orvos_core.runtime.device import Runtime

SERVER = "ground: {server: 'http://127.0.0.1:1/v1', model: qwen3-vl}"


@pytest.fixture
def resolve(tmp_path):
    def resolve(text):
        (tmp_path / "p.yaml").write_text(text)
        return resolve_profile(tmp_path / "p.yaml", "auto", has_cuda=False)

    return resolve


@pytest.fixture
def gpu(monkeypatch):
    def gpu(total_gb, free_gb, dtype=torch.bfloat16):
        discrete = SimpleNamespace(is_integrated=False)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: discrete)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free_gb * GB, total_gb * GB))
        for name in ("memory_reserved", "memory_allocated"):
            monkeypatch.setattr(torch.cuda, name, lambda _: 0)
        return Runtime(torch.device("cuda"), dtype)

    return gpu


@pytest.mark.parametrize(
    ("text", "card", "expected"),
    [
        ("", None, "select"),
        ("", (11.6, 11), "select"),
        ("", (15.6, 15), "select 2B"),
        ("", (15.6, 15, torch.float32), "select"),
        ("", (23.6, 23), "select 4B"),
        ("", (39.4, 39), "select 8B"),
        ("", (47, 10), "select 2B"),
        ("ground: {memory_gb: 14}", (80, 79), "select 4B"),
        ("ground: {memory_gb: 2}", (80, 79), "select"),
        ("escalate: false", (80, 79), "select"),
        ("reasoner: select", (80, 79), "select"),
        ("select: {threshold: 1}", (80, 79), "select"),
        ("select: {threshold: 1}\nescalate: true", (80, 79), "select 8B"),
        ("reasoner: ground", (11.6, 11), "ground 2B"),
        ("reasoner: ground", (31.4, 31), "ground 8B"),
        ("reasoner: ground\nselect: {threshold: 1}", None, "ground 2B"),
        ("ground: {model: Qwen/Qwen3-VL-4B-Instruct}", (80, 79), "ground 4B"),
        ("ground: {model: Qwen/Qwen3-VL-4B-Instruct}\nescalate: true", None, "select 4B"),
        (f"{SERVER}\nselect: {{threshold: 1}}", None, "ground qwen3-vl"),
        (f"{SERVER}\nescalate: false", None, "ground qwen3-vl"),
        (f"{SERVER}\nreasoner: select", None, "select"),
        (f"{SERVER}\nreasoner: select", (80, 79), "select"),
        (f"{SERVER}\nreasoner: select\nescalate: true", None, "select qwen3-vl"),
        ("checkpoint: lab/arm", (80, 79), "learned"),
    ],
)
def test_the_choice_follows_the_profile_and_the_memory(resolve, gpu, text, card, expected):
    runtime = gpu(*card) if card else Runtime.choose("cpu", "auto")
    chosen = choose_reasoner(resolve(text), runtime)
    model = chosen.ground.model if chosen.uses_ground else ""
    size = model.removeprefix("Qwen/Qwen3-VL-").removesuffix("-Instruct")
    assert f"{chosen.reasoner} {size}".strip() == expected
    assert (model in model_names(chosen)) == size.endswith("B")
    assert (chosen.select.judge in model_names(chosen)) == expected.startswith("select")
    assert choose_reasoner(chosen, runtime) == chosen


def test_a_second_opinion_with_no_model_or_no_room_is_an_error(resolve, gpu):
    for runtime in (Runtime.choose("cpu", "auto"), gpu(8, 8)):
        with pytest.raises(OrvosError, match=r"escalate needs a second model.*ground.server"):
            assemble(resolve("escalate: true"), runtime)
    profile = resolve("escalate: true\nground: {model: Qwen/Qwen3-VL-2B-Instruct}")
    with pytest.raises(OrvosError, match=r"with select needs 9.\d GB .* set escalate to false"):
        assemble(profile, gpu(12, 12))


def test_a_model_over_the_budget_is_refused_before_it_is_loaded(resolve, gpu, bases):
    for text in ("reasoner: ground", f"ground: {{model: {bases['qwen3_vl']}, memory_gb: 0.1}}"):
        with pytest.raises(OrvosError, match=r"needs .* GB .* raise ground.memory_gb"):
            assemble(resolve(text), gpu(4, 4))


def test_another_kind_of_model_is_refused_by_name(resolve, bases):
    with pytest.raises(OrvosError, match="a smolvlm model, and ground runs qwen3_vl"):
        assemble(resolve(f"ground: {{model: {bases['smolvlm']}}}"), Runtime.choose("cpu", "auto"))


def test_the_settings_name_what_was_chosen(bases, tmp_path):
    (tmp_path / "p.yaml").write_text(f"{SERVER}\ntracker: {{model: {bases['sam2']}}}")
    segmenter = Segmenter.load(tmp_path / "p.yaml", "cpu")
    profile = segmenter.settings["profile"]
    assert (profile["reasoner"], profile["ground"]["model"]) == ("ground", "qwen3-vl")
    assert "escalate" not in profile
    assert segmenter.reasoner == "ground (qwen3-vl at http://127.0.0.1:1/v1)"


def test_a_model_folder_may_be_relative_to_the_profile(resolve, tmp_path):
    (tmp_path / "qwen").mkdir()
    assert resolve("ground: {model: qwen}").ground.model == str(tmp_path.resolve() / "qwen")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SERVER.replace("//", "//me:hunter2@"), "ORVOS_API_KEY"),
        (SERVER.replace("v1", "v1?key=hunter2"), "no password or query"),
        (SERVER.replace("http://", ""), "write it as"),
        (SERVER.replace(":1/", ":port/"), "invalid port"),
        (SERVER.replace("}", ", api_key: hunter2}"), "ground.api_key"),
        (SERVER.replace(", model: qwen3-vl", ""), "needs model"),
        (SERVER.replace("qwen3-vl", "llava"), "set coordinates"),
        (f"{SERVER}\ncheckpoint: lab/arm", "no other can be named"),
        ("ground: {coordinates: pixels}", "writes thousandths"),
        ("ground: {threshold: 1}", "ground.threshold"),
        ("reasoner: learned", "needs a checkpoint"),
        ("reasoner: ground\nescalate: true", "for no other reasoner"),
        ("checkpoint: lab/arm\nescalate: true", "for no other reasoner"),
        ("escalate: sometimes", "escalate: Input should be 'auto', True or False"),
    ],
)
def test_bad_settings_are_named_in_one_line_with_no_secret(resolve, text, cause):
    with pytest.raises(OrvosError, match=cause) as error:
        resolve(text)
    assert "\n" not in str(error.value)
    assert "hunter2" not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize(("is_integrated", "expected_gb"), [(True, 9), (False, 1)])
def test_shared_memory_is_judged_by_what_is_available(monkeypatch, is_integrated, expected_gb):
    device = SimpleNamespace(is_integrated=is_integrated)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: device)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (budget.GB, 32 * budget.GB))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=9 * budget.GB))
    assert budget.budget_gb(GroundConfig(), torch.device("cuda")) == expected_gb
