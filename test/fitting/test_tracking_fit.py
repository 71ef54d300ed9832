"""The fit of tracking's perceptrons, and their file."""

import numpy as np
import pytest

from orvos_core.tools.fitting.tracking import training
from orvos_core.tracking.perceptron import read_perceptrons, write_perceptrons


@pytest.fixture(scope="module")
def fit():
    """The label is true where the first is high, and where the second is low."""
    chance, examples = np.random.default_rng(0), training.Examples()
    features = {"+first": chance.normal(50, 10, 2000), "+second": chance.normal(size=2000)}
    examples.add(features, (features["+first"] - 50) / 10 > features["+second"] / 4, 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_STEPS", 60)
        return training.fitted("made", [examples])


def test_a_fit_learns_features_of_any_scale_and_outlasts_its_file(fit, tmp_path):
    write_perceptrons(tmp_path / "file", {"made": fit})
    read = read_perceptrons(tmp_path / "file")["made"]
    low, high = read.log_odds({"+first": [35, 65], "+second": 0})
    assert low < -2
    assert high > 2


def test_a_marked_feature_never_lowers_the_odds_whatever_the_data_says(fit):
    odds = fit.log_odds({"+first": np.c_[30:70], "+second": np.linspace(-9, 9, 50)})
    assert np.diff(odds, axis=1).min() >= -1e-4
