"""Whole weights are counts in a frequency table, and sampling weights anywhere else."""

import random

import pytest
from pytest import approx

from purelogit import FitWarning, LinearRegression, LogisticRegression
from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note_codes,
    suppress_fit_warnings,
)

TABLE = {"x": [0, 0, 1, 1], "w": [30, 10, 10, 30], "y": [0, 1, 0, 1]}
NOTE_CODES = {"counts": "frequency_weights", "sampling": "sampling_weights"}


def append_rows(*rows):
    """Return TABLE with more rows of (x, w, y)."""
    return {name: [*TABLE[name], *cells] for name, cells in zip(TABLE, zip(*rows))}


def generate_frequency_table(seed, class_count=2):
    """Return the nonempty cells of a table that has rare levels and missing values."""
    generator = random.Random(seed)
    return [
        {"group": group, "x": x, "y": y, "w": count}
        for group, scale in (("a", 8), ("b", 8), ("c", 3), ("rare", 0.4))
        for x in (None, *range(11))
        for y in range(class_count)
        if (count := int(generator.expovariate(1) * scale * (1 + y * (x or 0) / 10)))
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (TABLE, "counts"),
        (append_rows((1, 5, 1)), "sampling"),
        (append_rows((2, 40, 1), (3, 40, 0)), "counts"),
        (append_rows((2, 40, 1), (3, 41, 0)), "sampling"),
        (append_rows((2, 500, 1), (2, 0, 0)), "counts"),
        (append_rows((1, 0, 1)), "counts"),
        (append_rows((None, 500, 0), (None, 500, 1)), "counts"),
    ],
    ids=["table", "equal rows", "half", "under half", "empty cell", "ignored row", "missing value"],
)
def test_fit_and_estimators_apply_one_rule(table, expected):
    X = [[x] for x in table["x"]]
    with suppress_fit_warnings():
        estimators = [LogisticRegression(), LinearRegression()]
        models = [estimator.fit(X, table["y"], table["w"]).model_ for estimator in estimators]
    for model in [fit_quietly(table, weights="w"), *models]:
        assert model.weights_are == expected
        assert NOTE_CODES[expected] in get_note_codes(model)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"respondent_id": [7, 8, 9, 10]}, "counts"),
        ({"income": [1.5, 2.5, 3.5, 4.5]}, "sampling"),
        ({"weight_kg": [61.5, "n/k", 70.2, 88.1]}, "sampling"),
        ({name: TABLE[name] * 2 for name in TABLE} | {"sex": list("ffffmmmm")}, "counts"),
    ],
    ids=["identifier", "separate respondents", "invalid cell", "separate cells"],
)
def test_unused_columns_distinguish_rows_unless_they_are_identifiers(columns, expected):
    assert fit_quietly(TABLE | columns, formula="y ~ x", weights="w").weights_are == expected


@pytest.mark.parametrize(
    ("weights", "weights_are", "expected"),
    [
        ([30, 10, 10, 30, 5], "counts", "counts"),
        ([30, 10, 10, 30, 0], "sampling", "sampling"),
        ([30, 10, 10, 30.5, 0], None, "sampling"),
        ([1, 1, 1, 1, 0], None, "counts"),
        ([1, 1, 1, 1, 1], None, "counts"),
    ],
)
def test_unambiguous_weights_get_no_note(weights, weights_are, expected):
    table = append_rows((1, 0, 1)) | {"w": weights}
    model = fit_quietly(table, weights="w", weights_are=weights_are)
    assert (model.weights_are, model.notes) == (expected, [])


def test_profile_interval_rejects_inferred_sampling_weights():
    with assert_raises_code("profile_with_sampling_weights"):
        fit_quietly(append_rows((1, 5, 1)), weights="w", ci="profile")


@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {"robust": True}),
        (2, {"formula": "y ~ ns(x,3) + group", "impute": True, "min_count": 5, "cv": 3}),
        (2, {"auto": True}),
        pytest.param(2, {"auto": True, "cv": 3}, marks=pytest.mark.slow),
        pytest.param(3, {"l1": "auto", "cv": 3}, marks=pytest.mark.slow),
        pytest.param(5, {"model": "linear", "l2": "auto", "cv": 3}, marks=pytest.mark.slow),
    ],
)
def test_frequency_table_equals_its_repeated_rows(class_count, options):
    cells = generate_frequency_table(0, class_count)
    rows = [
        {"group": cell["group"], "x": cell["x"], "y": cell["y"]}
        for cell in cells
        for _ in range(cell["w"])
    ]
    actual = fit_quietly(cells, weights="w", **options)
    expected = fit_quietly(rows, **options)
    assert (actual.l1, actual.l2) == approx((expected.l1, expected.l2))
    assert actual.coefficients == approx(expected.coefficients, abs=1e-6)
    assert (actual.std_errors or {}) == approx(expected.std_errors or {})
    for name in {"auc", "log_loss", "rmse"}.intersection(expected.cv or ()):
        assert actual.cv[name] == approx(expected.cv[name])


def test_counts_under_class_weights_are_tuned_as_their_repeated_rows():
    X = [[x] for x in TABLE["x"]]
    rows = [i for i, count in enumerate(TABLE["w"]) for _ in range(count)]
    parameters = {"l2": "auto", "class_weight": {0: 1, 1: 2.5}}
    expected = LogisticRegression(**parameters).fit([X[i] for i in rows], [i % 2 for i in rows])
    with pytest.warns(FitWarning):
        actual = LogisticRegression(**parameters).fit(X, TABLE["y"], TABLE["w"])
    assert get_note_codes(actual.model_) == ["frequency_weights"]
    assert actual.coef_[0] == approx(expected.coef_[0])


@pytest.mark.slow
@pytest.mark.parametrize("decimals", [0, 3], ids=["discrete", "continuous"])
def test_whole_survey_weights_keep_the_type_one_error(decimals):
    generator = random.Random(0)
    rejection_count = 0
    for _ in range(400):
        table = {
            "x": [round(generator.gauss(0, 1), decimals) for _ in range(200)],
            "w": [generator.randint(500, 2500) for _ in range(200)],
            "y": [generator.randint(0, 1) for _ in range(200)],
        }
        rejection_count += fit_quietly(table, weights="w").p_values["x"] < 0.05
    assert rejection_count / 400 == approx(0.05, abs=0.025)  # 2.3 standard errors
