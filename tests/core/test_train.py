"""`train_model`: its agreement with the estimator, its errors, and the model that it returns."""

import io
import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import purelogit
from purelogit import DataError, LogisticRegression, Matrix, train_model
from purelogit.core.deferred_model import DeferredModel
from purelogit.core.train import solve_standardized
from purelogit.core.train_estimate import Estimate
from tests.support.diagnostics import (
    assert_raises_code,
    get_suggested_options,
    suppress_fit_warnings,
)
from tests.support.gestures import build_records, draw_classes

ROWS = [[0, 5], [0, 6], [0, 9], [1, 7], [1, 5], [1, 8]]
LABELS = [0, 1, 0, 1, 0, 0]


class Stream:
    """An iterable without `len` or indexing. Pass n yields `build_items(n)`."""

    def __init__(self, build_items):
        self.build_items = build_items
        self.pass_count = 0

    def __iter__(self):
        self.pass_count += 1
        yield from self.build_items(self.pass_count)


def fit_estimator(X, y, l2=0.0):
    with suppress_fit_warnings():
        return LogisticRegression(l2=l2, standardize=True).fit(X, y).model_


def save_and_load(model, **options):
    file = io.StringIO()
    model.save(file, **options)
    file.seek(0)
    return purelogit.load(file)


def assert_same_predictions(model, expected, X, tolerance=1e-8):
    records = build_records(X)
    rows = expected.predict_proba(records)
    assert model.predict_proba(records) == [approx(row, abs=tolerance) for row in rows]


def assert_equals_estimator(X, y, l2=0.0):
    model = train_model(X, y, l2)
    expected = fit_estimator(X, y, l2)
    assert (model.classes, model.terms, model.dropped) == (
        expected.classes,
        expected.terms,
        expected.dropped,
    )
    assert model.coefficients == approx(expected.coefficients, rel=1e-6, abs=1e-12)
    assert model.log_likelihood == approx(expected.log_likelihood, abs=1e-6)
    assert_same_predictions(model, expected, X)
    label = model.classes[1] if len(model.classes) > 2 else None
    assert model.average_score(label) == approx(expected.average_score(label), abs=1e-6)


@given(
    row_count=st.integers(8, 40),
    column_count=st.integers(1, 5),
    class_count=st.integers(2, 4),
    distance=st.sampled_from([0, 1, 3]),
    l2=st.sampled_from([0, 0, 1e-3, 1, 100]),
    seed=st.integers(0, 999),
)
def test_equals_the_estimator_or_both_find_separation(
    row_count, column_count, class_count, distance, l2, seed
):
    X, y = draw_classes(row_count, column_count, class_count, distance, seed)
    if fit_estimator(X, y, l2).method == "prior":
        with assert_raises_code("separated_classes"):
            train_model(X, y, l2)
    else:
        assert_equals_estimator(X, y, l2)


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("class_count", [2, 3])
def test_constant_and_collinear_columns_are_treated_as_by_the_estimator(class_count, l2):
    X, y = draw_classes(45, 2, class_count)
    X = [[0, a, 0.3, time, 2 * a + 1, time + 60 * a] for a, time in X]
    X[3][2] = 0.1 + 0.2
    assert_equals_estimator(X, y, l2)


def test_row_that_breaks_a_dependency_is_rejected_after_saving():
    model = save_and_load(train_model([[a, b, a + b] for a, b in ROWS], LABELS))
    assert model.dropped == ["x3"]
    assert 0 < model.probability({"x1": 0.3, "x2": 12.1, "x3": 12.4}) < 1
    with assert_raises_code("non_estimable_row"):
        model.probability({"x1": 1, "x2": 6, "x3": 7.1})


@pytest.mark.parametrize("outlier", [[1e9, 0], [-1e9, 0], [1e5, 1e5]])
def test_outlier_is_mistaken_for_neither_separation_nor_collinearity(outlier):
    X, y = draw_classes(40, 3, 2)
    assert_equals_estimator([outlier] + [[a, b / 1e6] for a, _, b in X], [0, *y])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_unit_whose_square_is_out_of_range(unit):
    model = train_model([[a * unit, b] for a, b in ROWS], LABELS, l2=1)
    expected = train_model(ROWS, LABELS, l2=1)
    assert model.coefficients["x1"] * unit == approx(expected.coefficients["x1"])


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1], [2], [3], [4]], "aabb"),
        ([[1], [2], [2], [3]], "aabb"),
        ([[0], [0], [0], [0], [1]], "ababb"),
        ([[0, 0], [1, 1], [2, 2], [3, 3], [1, 1], [1, 2]], "ababab"),
        ([[1], [2], [3], [4], [8], [9]], "ababcc"),
        ([[1, 5, 2], [4, 2, 7]], "ab"),
    ],
    ids=["complete", "tied", "indicator", "oblique", "one class", "wide"],
)
def test_separated_classes_need_a_penalty(X, y):
    with assert_raises_code("separated_classes") as caught:
        train_model(X, y)
    assert "l2" in get_suggested_options(caught.value.diagnostic)
    assert train_model(X, y, l2=1e-6).n_obs == len(X)


def test_overlap_with_saturated_probabilities_is_not_separation():
    X = [[-1000], [-500], [-0.002], [-0.001], [0.001], [0.002], [500], [1000], [3000], [5000]]
    y = [0, 0, 0, 1, 0, 1, 1, 1, 1, 1]
    assert train_model(X, y).coefficients["x1"] > 400
    assert_same_predictions(train_model(X, y), fit_estimator(X, y), X)


@pytest.mark.parametrize(
    "classes", [("B", "a", "b"), ("10", "9"), (9, 10), (-1.0, 0.5), (False, True), ("NA", "é")]
)
def test_classes_are_ordered_as_by_the_estimator(classes):
    y = [classes[-i % len(classes)] for i in range(1, 7)]
    assert_equals_estimator(ROWS, y, l2=1)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (Stream(lambda _: map(iter, ROWS)), Stream(lambda _: LABELS)),
        (Matrix(ROWS), Matrix.column(LABELS)),
        ([(bool(a), Fraction(b)) for a, b in ROWS], tuple(LABELS)),
    ],
    ids=["streams", "matrices", "other numbers"],
)
def test_other_containers_equal_lists(X, y):
    assert train_model(X, y).coefficients == approx(train_model(ROWS, LABELS).coefficients)


@pytest.mark.parametrize(
    ("code", "row_number", "X", "y"),
    [
        ("ragged_rows", 2, [[1, 2], [3]], [0, 1]),
        ("invalid_row_type", 1, [1, 2], [0, 1]),
        ("invalid_row_type", 1, ["1,2", "3,4"], [0, 1]),
        ("invalid_row_type", 1, [{0: 1}, {0: 2}], [0, 1]),
        ("invalid_row_type", 1, [[], []], [0, 1]),
        *[
            ("invalid_number", 2, [[1], [cell]], [0, 1])
            for cell in (math.nan, math.inf, None, "3", 1j, 10**400)
        ],
        *[("invalid_label", 2, [[1], [2]], [0, label]) for label in (None, math.nan, "", [1])],
        ("row_count_mismatch", 6, ROWS, LABELS[:-1]),
        ("row_count_mismatch", 6, ROWS[:-1], LABELS),
    ],
)
def test_invalid_row_is_located(code, row_number, X, y):
    with assert_raises_code(code) as caught:
        train_model(X, y, l2=1)
    assert caught.value.diagnostic.location.number == row_number


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("not_iterable", {"y": None}),
        ("not_iterable", {"X": 5}),
        ("single_class", {"y": [1] * 6}),
        ("single_class", {"X": [], "y": []}),
        ("unorderable_labels", {"y": [0, "a"] * 3}),
        ("continuous_target", {"y": [0.1, 0.2, 0.3, 0.4, 0.5, 0.5]}),
        ("continuous_target", {"X": [[1]] * 101, "y": range(101)}),
        ("too_many_coefficients", {"X": [[0] * 2000] * 6}),
        *[("invalid_option", {"l2": l2}) for l2 in (-1, math.nan, math.inf, "auto", None, True)],
        *[
            ("invalid_names", {"names": names})
            for names in ("ab", ["a"], ["a", "a"], ["a", ""], [1, 2], {"a", "b"}, 2)
        ],
        ("invalid_target", {"names": ["x", "y"]}),
        ("invalid_target", {"target": None}),
    ],
)
def test_invalid_argument_is_rejected(code, arguments):
    with assert_raises_code(code):
        train_model(**{"X": ROWS, "y": LABELS, **arguments})


@pytest.mark.parametrize(
    "build_arguments",
    [
        lambda: (iter(ROWS), LABELS),
        lambda: (ROWS, iter(LABELS)),
        lambda: (iter(ROWS), iter(LABELS)),
        lambda: (Stream(lambda n: ROWS[n // 5 :]), Stream(lambda n: LABELS[n // 5 :])),
        lambda: (list(map(iter, ROWS)), LABELS),
        lambda: (Stream(lambda n: [row[: 1 + (n == 1)] for row in ROWS]), LABELS),
        lambda: (ROWS, Stream(lambda n: [label * n for label in LABELS])),
    ],
)
def test_iterable_that_changes_between_passes_is_rejected(build_arguments):
    with assert_raises_code("data_changed"):
        train_model(*build_arguments())


def test_error_of_the_iterable_itself_is_not_replaced():
    with pytest.raises(ValueError) as caught:
        train_model(Stream(lambda _: [map(float, ["1", "two"])]), [0])
    assert not isinstance(caught.value, DataError)


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("class_count", [2, 3])
def test_learns_as_the_estimators_model_does(class_count, l2):
    X, y = draw_classes(90, 3, class_count)
    model = train_model(X, y, l2)
    expected = fit_estimator(X, y, l2)
    new_X, new_y = draw_classes(30, 3, class_count, seed=1)
    for record, label in zip(build_records(new_X), new_y):
        model = model.learn(record | {"y": label})
        expected = expected.learn(record | {"y": label})
    assert_same_predictions(model, expected, X, tolerance=1e-3)


def train_deferred_model(X, y, l2):
    return DeferredModel(Estimate(solve_standardized(X, y, l2, None, "y")))


@pytest.mark.parametrize("options", [{}, {"compact": True}, {"covariance": False}])
def test_deferred_model_saves_as_the_model_does(options):
    X, y = draw_classes(30, 2, 3)
    saved = save_and_load(train_deferred_model(X, y, 1.0), **options)
    expected = save_and_load(train_model(X, y, 1.0), **options)
    assert saved.to_dict() == expected.to_dict()
    assert saved.parameters.covariance_factor == expected.parameters.covariance_factor


@pytest.mark.parametrize("classes", [("1", "2"), (False, True), (0.5, 1.0, 2.0), "abc"])
def test_deferred_model_scores_and_learns_as_the_model_does(classes):
    X, y = draw_classes(30, 2, len(classes))
    y = [classes[k] for k in y]
    deferred = train_deferred_model(X, y, 1.0)
    model = train_model(X, y, 1.0)
    records = build_records(X)
    assert (deferred.classes, deferred.coefficients) == (model.classes, model.coefficients)
    assert deferred.predict(records) == model.predict(records)
    assert_same_predictions(deferred, model, X, tolerance=1e-12)

    as_text = {name: str(cell) for name, cell in records[0].items()}
    assert deferred.probabilities(as_text) == model.probabilities(as_text)
    assert deferred.predict([{}], errors="none") == [None]
    labeled_record = records[0] | {"y": y[0]}
    assert deferred.learn(labeled_record).coefficients == model.learn(labeled_record).coefficients
    assert save_and_load(deferred).to_dict() == save_and_load(model).to_dict()


@pytest.mark.parametrize(
    ("code", "cells"),
    [("non_estimable_row", [1, 6, 7.1]), ("missing_value", [math.nan, 6, 7])],
)
def test_deferred_model_rejects_what_the_model_does(code, cells):
    deferred = train_deferred_model([[a, b, a + b] for a, b in ROWS], LABELS, 0.0)
    with assert_raises_code(code):
        deferred.probability(build_records([cells])[0])
