"""Between them, these files set every key that 0.1.0 documented, to other than its default."""

import pytest
from ruamel.yaml import YAML

from orvos_core.config.profiles import resolve_profile
from orvos_core.tools.training.recipe import read_recipe
from test.golden.support import FILES, assert_kept

SETTINGS = FILES / "settings"


@pytest.mark.parametrize("name", ["select.yaml", "ground.yaml", "learned.yaml"])
def test_a_profile_loads_with_every_value_as_written(name):
    written = YAML(typ="safe").load(SETTINGS / name)
    del written["base"]
    assert_kept(written, resolve_profile(SETTINGS / name, "auto", False).model_dump(mode="json"))


def test_a_profile_takes_the_rest_from_its_base():
    assert resolve_profile(SETTINGS / "ground.yaml", "auto", False).tracker.crop
    assert resolve_profile(SETTINGS / "learned.yaml", "auto", False).device == "cuda"


def test_a_recipe_loads_with_every_value_as_written():
    written = YAML(typ="safe").load(SETTINGS / "recipe.yaml")
    written["cache_dir"] = str(SETTINGS / written["cache_dir"])
    assert_kept(written, read_recipe(SETTINGS / "recipe.yaml").model_dump(mode="json"))
