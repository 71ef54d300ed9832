"""Training in this process."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from harness.teaching import network_settings, recipe_settings, squares, train, write_site
from orvos_core import OrvosError, Segmenter, Source
from orvos_core.paper.checkpoint import CARD, WEIGHTS, read_card
from orvos_core.paper.network import Network
from orvos_core.tools.training.recipe import read_recipe

RECIPES = Path(__file__).parents[2] / "config" / "train"


def test_a_run_writes_a_small_checkpoint_curves_and_pictures(bases, site, backbone, tmp_path):
    settings = recipe_settings(bases, network=network_settings(bases, backbone), precision="auto")
    trainer, reports = train(tmp_path, site, settings | {"cache_features": True}, hold_out=["v1"])
    assert {p.name for p in tmp_path.iterdir()} == {CARD, WEIGHTS, "training"}
    assert {p.name for p in (tmp_path / "training").iterdir()} == {
        "state.safetensors",
        "tensorboard",
    }
    stored = {k: t for k, t in load_file(tmp_path / WEIGHTS).items() if "limits." not in k}
    torch.testing.assert_close(stored, trainer.network.trained())
    card = read_card(tmp_path)
    assert (card.network.backbone, card.bases.backbone_kind) == (bases[backbone], backbone)
    assert (card.step_range_s, card.model_labelled) == ((0.25, 0.5), True)

    board = EventAccumulator(str(tmp_path / "training" / "tensorboard")).Reload()
    logged = [event.value for event in board.Scalars("loss/total")]
    assert logged == pytest.approx([report.loss for report in reports])
    assert board.Scalars("validation/target J&F")[0].step == 3
    assert "validation/v1/the red one" in board.Tags()["images"]


def test_the_feature_cache_changes_nothing_and_encodes_once(bases, site, tmp_path, monkeypatch):
    train(tmp_path / "plain", site, recipe_settings(bases))
    cached = recipe_settings(bases, cache_features=True, cache_dir=tmp_path / "cache")
    train(tmp_path / "cold", site, cached)
    shapes, encode = [], Network.encode
    monkeypatch.setattr(
        Network, "encode", lambda n, rgb: shapes.append(rgb.shape) or encode(n, rgb)
    )
    train(tmp_path / "warm", site, cached)
    assert squares(0, 0)[0].shape not in shapes
    assert len({(tmp_path / run / WEIGHTS).read_bytes() for run in ("plain", "cold", "warm")}) == 1


def test_a_cache_that_would_fill_the_disk_is_refused(bases, site, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(OrvosError, match="the feature cache needs"):
        train(tmp_path, site, recipe_settings(bases, cache_features=True))


def test_coco_stills_train(bases, data, tmp_path):
    stills = data / "coco/annotations/instances_train2017.json"
    trainer, reports = train(tmp_path, stills, recipe_settings(bases, max_taught_queries=50))
    assert all(report.loss > 0 for report in reports)
    assert (trainer.card.queries, trainer.card.model_labelled) == (None, False)


def test_accumulation_matches_a_larger_batch(bases, site, tmp_path):
    whole, split = (
        train(tmp_path / str(n), site, recipe_settings(bases, batch_clips=4 // n, accumulation=n))
        for n in (1, 2)
    )
    assert [r.loss for r in split[1]] == pytest.approx([r.loss for r in whole[1]], rel=1e-4)


def test_past_the_limit_of_taught_queries_any_is_answered(bases, site, tmp_path):
    train(tmp_path, site, recipe_settings(bases, max_taught_queries=1))
    result = Segmenter.load(tmp_path, "cpu").stream("<image> \u732b").step(squares(2, 0)[0], 0)
    assert (result.source, result.reading) == (Source.REASONED, "<image> \u732b")


def test_out_is_never_overwritten_and_only_the_same_run_resumes(bases, site, tmp_path):
    out, settings = tmp_path / "out", recipe_settings(bases)
    with pytest.raises(OrvosError, match="no run to resume"):
        train(out, site, settings, resume=True)
    train(out, site, settings)
    before = (out / WEIGHTS).read_bytes()
    with pytest.raises(OrvosError, match="already exists; add --resume"):
        train(out, site, settings)
    with pytest.raises(OrvosError, match="already exists; choose another"):
        train(site, site, settings)
    with pytest.raises(OrvosError, match=f"network.backbone {bases['smolvlm']}, not"):
        train(out, site, settings | {"network": network_settings(bases, "qwen3_vl")}, resume=True)
    with pytest.raises(OrvosError, match="other data"):
        train(out, write_site(tmp_path / "other", videos=3), settings, resume=True)
    assert train(out, site, settings, resume=True)[1] == []
    assert (out / WEIGHTS).read_bytes() == before
    assert [r.step for r in train(out, site, settings | {"steps": 5}, resume=True)[1]] == [4, 5]


def test_a_run_that_diverges_keeps_its_last_good_save(bases, site, tmp_path):
    train(tmp_path, site, recipe_settings(bases))
    with pytest.raises(OrvosError, match="diverged"):
        train(tmp_path, site, recipe_settings(bases, steps=9, learning_rate=1e30), resume=True)
    assert all(weight.abs().max() < 1e3 for weight in load_file(tmp_path / WEIGHTS).values())


def test_a_failed_save_leaves_the_last_checkpoint_whole(bases, site, tmp_path, monkeypatch):
    train(tmp_path, site, recipe_settings(bases))
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        train(tmp_path, site, recipe_settings(bases, steps=4), resume=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


@pytest.mark.parametrize("name", ["cpu", "gpu", "paper"])
def test_a_shipped_recipe_trains_with_tiny_bases(bases, site, tmp_path, name):
    recipe = read_recipe(RECIPES / f"{name}.yaml")
    assert recipe.sampling.clip_frames + recipe.run_in_frames >= 2 * recipe.network.read_size
    small = network_settings(bases, "smolvlm" if name == "cpu" else "qwen3_vl")
    settings = recipe.model_dump() | {"steps": 1, "accumulation": 1, "device": "cpu"}
    settings["compile"] = False
    settings["network"] |= {k: v for k, v in small.items() if k.startswith(("backb", "sam", "fr"))}
    assert train(tmp_path, site, settings)[1][0].loss > 0


def test_the_paper_recipe_has_the_papers_settings():
    recipe = read_recipe(RECIPES / "paper.yaml")
    network = recipe.network
    assert (network.context_frames, network.memory_tokens, network.read_size) == (4, 32, 32)
    assert (network.lora_rank, recipe.learning_rate, recipe.steps) == (8, 3e-4, 9000)
    assert (recipe.batch_clips, recipe.accumulation) == (1, 16)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("step: 5", "step: Extra inputs"),
        ("network: {reservoir: fifo}", "network.reservoir"),
        ("sampling: {strides: [3, 1]}", "shortest, longest"),
        ("steps: 1\nsteps: 2", "duplicate key"),
        ("steps: yes", "steps"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(OrvosError, match=f"r.yaml.*{cause}"):
        read_recipe(tmp_path / "r.yaml")


def test_a_recipe_as_people_type_it(tmp_path):
    (tmp_path / "base").mkdir()
    text = (
        "learning_rate: 1e-4\nsteps: 9_000\nsampling:\nnetwork:\n  backbone: base\n  fusion: no\n"
    )
    (tmp_path / "r.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    recipe = read_recipe(tmp_path / "r.yaml")
    assert (recipe.learning_rate, recipe.steps, recipe.network.fusion) == (1e-4, 9000, False)
    assert recipe.network.backbone == str(tmp_path.resolve() / "base")


def test_an_empty_recipe_does_not_mean_the_defaults(tmp_path):
    (tmp_path / "recipe.yaml").write_text("")
    with pytest.raises(OrvosError, match="is empty"):
        read_recipe(tmp_path / "recipe.yaml")
