"""A misspelt path is named, and never sent to the hub."""

import json
from pathlib import Path

import pytest
from huggingface_hub import constants
from huggingface_hub.errors import LocalEntryNotFoundError

from orvos_core import OrvosError
from orvos_core.config.profiles import resolve_profile
from orvos_core.runtime import hub
from orvos_core.tools.training.recipe import read_recipe


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    """The names that the hub was asked for. The test works beside `trained/kitchen`."""
    asked = []

    def download(name, local_files_only, **_):
        if not local_files_only:
            asked.append(name)
        raise LocalEntryNotFoundError("not found")

    monkeypatch.setattr(hub, "snapshot_download", download)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.chdir(tmp_path)
    Path("trained/kitchen").mkdir(parents=True)
    return asked


def written(settings, name="file.yaml"):
    Path(name).write_text(json.dumps(settings))
    return Path(name)


def profile(model):
    return resolve_profile(model, "cpu", has_cuda=False)


PLACES = {
    "model": lambda name: profile(name).checkpoint,
    "checkpoint": lambda name: profile(written({"checkpoint": name})).checkpoint,
    "ground": lambda name: profile(written({"ground": {"model": name}})).ground.model,
    "select": lambda name: profile(written({"select": {"judge": name}})).select.judge,
    "tracker": lambda name: profile(written({"tracker": {"model": name}})).tracker.model,
    "recipe": lambda name: read_recipe(written({"network": {"sam": name}})).network.sam,
}
in_every_place = pytest.mark.parametrize("read", PLACES.values(), ids=PLACES)


@in_every_place
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("trained/kichen", r"did you mean trained/kitchen\? .* if it is a hub id"),
        ("traned/kitchen", r"did you mean trained/kitchen\?"),
        ("trained/garage", "looks like a path"),
        ("checkpoints/best", "looks like a path"),
        ("traned", r"or a hub id; did you mean trained\?"),
        ("settings/robot.yam", "or a hub id$"),
        ("mine/weights.safetensors", "or a hub id$"),
        ("./mine/best", "or a hub id$"),
        ("/no/such", "or a hub id"),
        ("~nobody-at-all/best", "or a hub id$"),
    ],
)
def test_a_misspelt_path_is_refused_as_it_is_read(read, name, cause):
    with pytest.raises(OrvosError, match=cause) as refusal:
        read(name)
    assert repr(name) in str(refusal.value)


@in_every_place
def test_folders_and_hub_ids_are_taken(read):
    assert Path(read("trained/kitchen")).samefile("trained/kitchen")
    assert read("Qwen/Qwen2.5-VL-3B-Instruct") == "Qwen/Qwen2.5-VL-3B-Instruct"
    Path("hub/models--trained--garage/snapshots").mkdir(parents=True)
    assert read("trained/garage") == "trained/garage"


def test_a_folder_may_be_relative_to_the_profile():
    settings = written({"tracker": {"model": "kitchen"}}, "trained/robot.yaml")
    assert Path(profile(settings).tracker.model).samefile("trained/kitchen")


def test_the_hub_is_asked_for_hub_ids_alone(downloads):
    for moved in ("/no/such", "taught", "a/b/c"):
        with pytest.raises(OrvosError, match="is not a folder or a hub id"):
            hub.locate(moved)
    with pytest.raises(OrvosError, match="not a folder, and cannot be downloaded as a hub id"):
        hub.locate("someone/taught")
    assert downloads == ["someone/taught"]
