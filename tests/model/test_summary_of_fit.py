"""What `Model.summary` prints for each kind of fit."""

import math

import pytest

import purelogit
from tests.support.paths import TRIAL

X = [1, 2, 3, 4, 5, 6, 7, 8]
Y = [0, 1, 0, 0, 1, 0, 1, 1]


def get_summary_cells(model, term):
    return next(line for line in model.summary().splitlines() if line.startswith(term)).split()


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({}, ["of cured: 1 (positive) vs. 0", "Maximum likelihood on 90 rows"]),
        ({"target": "grade", "positive": "low"}, ["low (positive) vs. not low"]),
        ({"target": "grade"}, ["Multinomial", "3 classes, reference class high"]),
        ({"target": "score", "model": "linear"}, ["Linear regression of score", "Least squares"]),
        ({"target": "k", "trials": "n"}, ["k out of n", "90 rows representing"]),
        ({"offset": "base", "robust": True}, ["with offset base", "robust (HC0)"]),
        ({"cluster": "ward"}, ["clustered by ward"]),
        ({"firth": True, "ci": "profile"}, ["Firth's estimate on", "profile-likelihood"]),
        ({"l1": 2}, ["Lasso (l1 = 2)"]),
        ({"l2": 0.5, "standardize": True}, ["Ridge (l2 = 0.5, standardized)"]),
        ({"l1": 2, "l2": 3, "cv": 3}, ["Elastic net (l1 = 2, l2 = 3)", "(3 folds, 90 rows)"]),
    ],
)
def test_summary_describes_the_model_and_method(options, phrases):
    model = purelogit.fit(TRIAL, **{"target": "cured", "features": ["age", "arm"], **options})
    summary = model.summary()
    assert all(phrase in summary for phrase in phrases), summary
    assert ("p-value" in summary) == (model.method != "penalized")
    assert ("odds ratio" in summary) == (model.kind != "linear")


def test_summary_of_two_by_two_table():
    # The odds ratio is (30/10)/(10/30), its log's variance is 2/10 + 2/30, and the AUC is 30/40.
    table = {"x": [0, 0, 1, 1], "w": [30, 10, 10, 30], "y": [0, 1, 0, 1]}
    model = purelogit.fit(table, weights="w", weights_are="counts")
    assert " ".join(get_summary_cells(model, "x")) == "x 2.197 0.5164 2.1e-05 9.000 3.271 to 24.76"
    for text in ("Deviance 89.97", "Null deviance 110.90", "AIC 93.97", "BIC 98.74", "AUC 0.7500"):
        assert text in model.summary()


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_odds_ratio_near_one_keeps_its_significant_digits(scale):
    model = purelogit.fit({"x": [x * scale for x in X], "y": Y})
    odds_ratio = float(get_summary_cells(model, "x")[4])
    assert math.log(odds_ratio) == pytest.approx(model.coefficients["x"], rel=0.01, abs=0)


def test_control_characters_are_escaped():
    assert "\x1b" not in purelogit.fit({"x\x1b[2J": X, "y": Y}).summary()


@pytest.mark.parametrize("xs", [X, [1, 2]], ids=["exact line", "two points"])
def test_exact_linear_fit_has_a_finite_summary(xs):
    model = purelogit.fit({"x": xs, "y": [2 * x + 1 for x in xs]}, model="linear")
    assert model.coefficients == pytest.approx({"intercept": 1, "x": 2})
    assert model.r_squared == pytest.approx(1)
    assert not {"nan", "inf"} & set(model.summary().split())


def test_extremely_wide_interval_is_printed_as_bounds():
    table = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [1, 1, 1e-9, 1e-9]}
    model = purelogit.fit(table, "y", weights="w", weights_are="counts")
    assert "<1e-9999 to >1e+9999" in model.summary()
