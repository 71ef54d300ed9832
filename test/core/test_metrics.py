import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from orvos_core.tools.evaluation.metrics import boundary_f, region_j
from orvos_core.video.images import read_labels

masks = arrays(bool, (12, 17))


def test_equals_the_davis_toolkit(data):
    rows = list(csv.DictReader((data / "metric_reference.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        truth, prediction = (read_labels(data / row[key]) > 0 for key in ("truth", "prediction"))
        assert region_j(truth, prediction) == pytest.approx(float(row["J"]), abs=1e-4)
        assert boundary_f(truth, prediction) == pytest.approx(float(row["F"]), abs=1e-4)


@pytest.mark.parametrize("metric", [region_j, boundary_f])
@given(a=masks, b=masks)
def test_is_symmetric_and_scores_empty_masks_by_rule(metric, a, b):
    assert 0 <= metric(a, b) == pytest.approx(metric(b, a))
    assert metric(a, b) <= metric(a, a) == 1
    assert metric(a, np.zeros_like(a)) == (0 if a.any() else 1)
