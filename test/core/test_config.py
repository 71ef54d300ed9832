import pytest
import torch

from orvos_core import OrvosError, Segmenter
from orvos_core.config.profiles import PROFILES, resolve_profile
from orvos_core.runtime.device import Runtime

TEXT = "# caf\u00e9\nbase: cpu\ntracker:\n  side_px: 384\nselect:\n"


@pytest.mark.parametrize(
    ("device", "has_cuda", "expected"),
    [("auto", False, "cpu"), ("auto", True, "gpu"), ("cpu", True, "cpu"), ("cuda", False, "gpu")],
)
def test_auto_follows_the_device(device, has_cuda, expected):
    assert resolve_profile("auto", device, has_cuda) == PROFILES[expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_changes_only_what_it_names(tmp_path, encoding):
    path = tmp_path / "mine.yaml"
    path.write_text(TEXT, encoding, newline="\r\n")
    expected = PROFILES["cpu"].model_dump()
    expected["tracker"]["side_px"] = 384
    assert resolve_profile(path, "auto", has_cuda=True).model_dump() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tracker: {side: 384}", "tracker.side"),
        ("tracker: {side_px: 500}", "multiple of 32"),
        ("checkpoint: a/b\ntracker: {side_px: 256}", "a checkpoint sets"),
        ("threads: 0", "threads"),
        ("base: tpu", "base must be"),
        ("device: gpu", "unknown device"),
        ("reason_period_s: 99\nmax_reasoned_age_s: 45", "must not exceed"),
        ("base: cpu\nbase: gpu", "duplicate key"),
        ("select: [", "line 1"),
        ("- cpu", "name: value"),
    ],
)
def test_a_bad_file_is_named_in_one_line(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(OrvosError, match=cause) as error:
        resolve_profile(tmp_path / "bad.yaml", "auto", has_cuda=False)
    assert "\n" not in str(error.value)


def test_a_checkpoint_is_a_folder_or_a_hub_id_and_a_mistyped_path_is_neither(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "a").mkdir(parents=True)
    for model, checkpoint in (("runs/a", tmp_path.resolve() / "runs/a"), ("lab/arm", "lab/arm")):
        profile = resolve_profile(model, "auto", has_cuda=False)
        assert (profile.checkpoint, profile.needs_tracker) == (str(checkpoint), False)
    for model in ("runs/b", "config/mine.yaml", "./lab/arm"):
        with pytest.raises(OrvosError, match="is not auto"):
            resolve_profile(model, "auto", has_cuda=False)


@pytest.mark.parametrize("base", ["cpu", "fast"])
def test_the_cpu_limits_are_short_unless_the_period_is_longer(tmp_path, base):
    assert (PROFILES[base].max_tracked_age_s, PROFILES[base].max_reasoned_age_s) == (2, 10)
    (tmp_path / "slow.yaml").write_text(f"base: {base}\nreason_period_s: 30")
    assert resolve_profile(tmp_path / "slow.yaml", "auto", False).max_reasoned_age_s == 30


def test_a_missing_device_is_an_error():
    with pytest.raises(OrvosError, match="cuda:63 was asked for"):
        Segmenter.load("cpu", device="cuda:63")


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_precision_follows_the_instruction_set(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert Runtime.choose("cpu", "auto").dtype == dtype
