import shutil

import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from orvos_core.cli import app
from test.golden.support import FILES, V0_2, publish, publish_base


@pytest.fixture(scope="session")
def golden_hub(tmp_path_factory):
    hub = tmp_path_factory.mktemp("hub")
    for folder in (FILES / "bases").iterdir():
        publish_base(folder, hub)
    publish(FILES / "checkpoint", hub)
    publish(V0_2 / "calibrated", hub)
    return hub


@pytest.fixture
def orvos(golden_hub, tmp_path, monkeypatch):
    """Runs a command and returns what it printed. The test works in a copy of the files."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(golden_hub))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))

    def orvos(*arguments, exit_code=0):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return done.stdout

    return orvos
