from contextlib import closing

import pytest

from test.ground import stock
from test.ground.scripted import Server


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    monkeypatch.delenv("ORVOS_API_KEY", raising=False)


@pytest.fixture
def server():
    with closing(Server()) as server:
        yield server


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    return stock.teach(tmp_path_factory.mktemp("taught"))
