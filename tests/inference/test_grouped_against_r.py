"""Inference for ordinal and conditional models, compared with R's on the same rows."""

import pytest
from pytest import approx

import purelogit
from purelogit.inference.contrasts import make_interval_predictor
from tests.support.graded_patients import (
    GRADED_ROWS,
    GROUPED_OPTIONS_BY_CASE,
    GROUPED_R_RESULTS,
    list_odds_tests,
)
from tests.support.patients import fit_with_post_estimation

FAST_CASES = {"ordinal", "ordinal_clustered", "conditional_clustered"}
CASES = [
    case if case in FAST_CASES else pytest.param(case, marks=pytest.mark.slow)
    for case in GROUPED_OPTIONS_BY_CASE
]


def list_values(model, name):
    """Return the numbers that R's results have under `name`."""
    if name == "line":
        return [entry["row"] + 1 for entry in model.influential]
    if name in ("cooks_distance", "leverage"):
        return [entry[name] for entry in model.influential]
    if name.startswith("odds_"):
        return list_odds_tests(model, name.removeprefix("odds_"))
    if name == "covariance":
        return [entry for row in model.covariance.values() for entry in row.values()]
    if name == "intervals":
        predict_interval = make_interval_predictor(model)
        return [limit for row in GRADED_ROWS[:12] for limit in predict_interval(row)]
    value = getattr(model, name)
    return list(value.values()) if isinstance(value, dict) else [value]


@pytest.mark.parametrize("case", CASES)
def test_statistics_of_saved_model_match_r(case, tmp_path):
    path = tmp_path / "model.json"
    fit_with_post_estimation(GRADED_ROWS, **GROUPED_OPTIONS_BY_CASE[case]).save(path)
    model = purelogit.load(path)
    for name, expected in GROUPED_R_RESULTS[case].items():
        # R's numerical derivatives are good to about six digits.
        assert list_values(model, name) == approx(expected, rel=1e-5), name
