import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from harness import teaching, tiny
from orvos_core import Segmenter

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# A run in the background or under nohup inherits these ignored, and tests send them.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process holds the real models and the other ROS. The commands go to whichever is free."""
    for item in items:
        if item.path.match("models/test_cli.py"):
            continue
        group = "models" if item.path.parent.name == "models" else "rest"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def data():
    path = Path(os.environ.get("ORVOS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not path.is_dir():
        pytest.skip(f"no test data at {path}; set ORVOS_DATA")
    return path


@pytest.fixture(scope="session")
def segmenter():
    """The real models."""
    return Segmenter.load("cpu")


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    """Folders of tiny base models."""
    return {
        make.__name__: make(tmp_path_factory.mktemp(make.__name__))
        for make in (tiny.smolvlm, tiny.qwen3_vl, tiny.sam2)
    }


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return teaching.write_site(tmp_path_factory.mktemp("site"), videos=16)


@pytest.fixture(scope="session")
def checkpoint(bases, site, tmp_path_factory):
    """Tiny models, trained until they tell the two squares apart."""
    out = tmp_path_factory.mktemp("checkpoint")
    settings = teaching.recipe_settings(
        bases, steps=250, batch_clips=8, learning_rate=3e-3, warmup_steps=10, cache_features=True
    )
    teaching.train(out, site, settings)
    return out
