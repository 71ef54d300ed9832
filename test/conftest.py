import os
from pathlib import Path

import pytest
from hypothesis import settings

from orvos_core import Segmenter

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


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
