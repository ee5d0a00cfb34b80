"""`fit`, prediction and input validation of the two estimators, on plain Python containers."""

import copy
import pickle
import random
from fractions import Fraction
from math import exp, log

import pytest
from pytest import approx

from purelogit import (
    DataError,
    FitWarning,
    LinearRegression,
    LogisticRegression,
    Matrix,
    ShapeError,
    fit,
    load,
)
from purelogit.estimators.arrays import locate_row
from tests.support.diagnostics import assert_raises_code, get_note, get_note_codes
from tests.support.synthetic_arrays import flatten, generate_unscaled_rows, to_columns, to_records

X, Y = generate_unscaled_rows(150)
_, Y_MULTICLASS = generate_unscaled_rows(150, class_count=3)
COUNTS = [i % 3 for i in range(150)]


def expand_counts(counts):
    rows = [i for i, count in enumerate(counts) for _ in range(count)]
    return [X[i] for i in rows], [Y[i] for i in rows]


@pytest.mark.parametrize("y", [Y, Y_MULTICLASS], ids=["binary", "multinomial"])
@pytest.mark.parametrize(
    "parameters", [{}, {"firth": True}, {"l2": 2}, {"l1": 1, "standardize": True}, {"l2": "auto"}]
)
def test_classifier_equals_the_fit_of_the_same_table(y, parameters):
    classifier = LogisticRegression(**parameters).fit(X, y)
    model = fit(to_columns(X, y), "y", **parameters)
    assert classifier.summary() == model.summary()

    rows = [[intercept, *row] for intercept, row in zip(classifier.intercept_, classifier.coef_)]
    assert flatten(rows)[-len(model.terms) :] == [model.coefficients[term] for term in model.terms]
    records = to_records(to_columns(X, y))
    assert flatten(classifier.predict_proba(X)) == approx(flatten(model.predict_proba(records)))
    assert classifier.predict(X) == model.predict(records)


def test_two_by_two_table_has_the_closed_form_solution():
    classifier = LogisticRegression(weights_are="counts")
    classifier.fit([[0], [0], [1], [1]], list("nyny"), [6, 3, 2, 8])
    assert classifier.coef_ == [[approx(log(8))]]
    assert classifier.intercept_ == [approx(-log(2))]
    assert classifier.decision_function([[1]]) == [approx(log(4))]
    assert classifier.predict_log_proba([[1000]]) == [[approx(log(2) - 1000 * log(8)), 0]]
    assert classifier.score([[0], [1]], ["y", "y"], sample_weight=[1, 3]) == 0.75


def test_multinomial_fit_has_a_coefficient_row_for_each_class():
    classifier = LogisticRegression().fit(X, Y_MULTICLASS)
    assert [len(row) for row in classifier.coef_] == [3, 3, 3]
    assert classifier.coef_[0] == [0, 0, 0]
    (scores,) = classifier.decision_function(X[:1])
    (probabilities,) = classifier.predict_proba(X[:1])
    assert probabilities == approx([exp(score) / sum(map(exp, scores)) for score in scores])


def test_least_squares_line_has_the_closed_form_solution():
    line = LinearRegression().fit([[0], [1], [2]], [0, 1, 5])
    assert line.coef_ == [approx(2.5)]
    assert line.intercept_ == approx(-0.5)
    assert line.predict([[4]]) == [approx(9.5)]
    assert line.score([[0], [1], [2]], [0, 1, 5]) == approx(1 - 1.5 / 14)
    assert line.score([[0], [1]], [3, 3]) == 0

    through_origin = LinearRegression(fit_intercept=False, l2=1).fit([[1], [2]], [1, 4])
    assert through_origin.coef_ == [approx(9 / 6)]
    assert through_origin.intercept_ == 0


@pytest.mark.parametrize(
    "labels",
    [
        (False, True),
        (-1, 1),
        (0.0, 1.0),
        (0.5, 1.5),
        (9, 10),
        ("10", "9"),
        ("B", "a"),
        ("Yes", "yes"),
        ("1", "1.0"),
        ("", " "),
        ("EU", "NA"),
        (2**60, 2**60 + 1),
        (Fraction(1, 3), Fraction(1, 2)),
    ],
)
def test_labels_keep_their_type_and_value(labels):
    weights = [0] + [1] * 149  # dropping a row rebuilds the target column
    classifier = LogisticRegression().fit(X, [labels[k] for k in Y], weights)
    assert classifier.classes_ == list(labels)
    assert list(map(type, classifier.classes_)) == list(map(type, labels))

    expected = LogisticRegression().fit(X[1:], Y[1:])
    assert classifier.coef_[0] == approx(expected.coef_[0])
    assert classifier.predict(X) == [labels[k] for k in expected.predict(X)]


def test_every_container_gives_the_same_fit():
    expected = LogisticRegression().fit(X, Y).coef_
    columns = {name: column for name, column in to_columns(X, Y).items() if name != "y"}
    for container in (Matrix(X), tuple(map(tuple, X)), iter(X), columns):
        assert LogisticRegression().fit(container, Matrix.column(Y)).coef_ == expected


def test_named_columns_are_matched_by_name():
    columns = {"y": [0, 1, 2, 4], "intercept": [1, 0, 1, 3]}
    line = LinearRegression().fit(columns, [8, 9, 12, 20])
    assert line.feature_names_in_ == ["y", "intercept"]
    assert line.predict(dict(reversed(columns.items()))) == line.predict(columns)
    assert line.predict(columns) == approx(line.model_.predict(to_records(columns)))
    with assert_raises_code("column_name_mismatch", ShapeError) as caught:
        line.predict({"y": [1], "z": [1]})
    assert caught.value.diagnostic.details["actual"] == "y, z"


def test_counts_equal_repeated_rows():
    weighted = LogisticRegression(weights_are="counts").fit(X, Y, COUNTS).model_
    repeated = LogisticRegression().fit(*expand_counts(COUNTS)).model_
    assert weighted.std_errors == approx(repeated.std_errors)


@pytest.mark.parametrize(("weights_are", "scale"), [(None, 999.3), ("sampling", 50)])
def test_sampling_weights_give_sandwich_errors_at_any_scale(weights_are, scale):
    expected = fit({**to_columns(X, Y), "w": COUNTS}, "y", weights="w", weights_are="sampling")
    weights = [scale * count for count in COUNTS]
    model = LogisticRegression(weights_are=weights_are).fit(X, Y, weights).model_
    assert model.std_errors == approx(expected.std_errors)
    assert model.aic is None


def test_class_weights_change_the_fit_but_add_no_observations():
    rows, y = expand_counts(COUNTS)
    table = {**to_columns(rows, y), "w": [1 + 9 * k for k in y]}
    expected = fit(table, "y", weights="w", weights_are="sampling")
    for scale, arguments in [(1, (X, Y, COUNTS)), (1, (rows, y)), (100, (rows, y))]:
        classifier = LogisticRegression(
            class_weight={0: scale, 1: 10 * scale}, weights_are="counts"
        )
        model = classifier.fit(*arguments).model_
        assert model.coefficients == approx(expected.coefficients)
        assert model.std_errors == approx(expected.std_errors)
        assert model.aic is None
        assert model.lr_p_value is None
        assert "observations" not in model.summary()


@pytest.mark.slow
@pytest.mark.parametrize("weights", [None, [7] * 300], ids=["unweighted", "weighted"])
def test_class_weights_do_not_make_a_tuned_lasso_select_noise(weights):
    selected_counts = []
    for seed in range(6):
        rng = random.Random(seed)
        noise = [[rng.gauss(0, 1) for _ in range(30)] for _ in range(300)]
        lasso = LogisticRegression(l1="auto", class_weight={0: 1, 1: 10}, weights_are="sampling")
        lasso.fit(noise, [int(rng.random() < 0.2) for _ in noise], weights)
        selected_counts.append(sum(map(bool, lasso.coef_[0])))
    # These are the bounds that hold without class weights.
    assert max(selected_counts) <= 10
    assert sum(selected_counts) <= 3 * len(selected_counts)


def test_identifier_and_mostly_missing_columns_are_used():
    rng = random.Random(0)
    columns = {
        "user_id": list(range(400)),
        "x": [rng.random() if i % 3 == 0 else None for i in range(400)],
    }
    with pytest.warns(FitWarning, match=r"266 of 400.*Only purelogit.fit takes auto, impute"):
        line = LinearRegression().fit(columns, [3 * i + rng.random() for i in range(400)])
    assert line.coef_[0] == approx(3, abs=0.01)


def test_many_numeric_labels_are_classes():
    rng = random.Random(0)
    rows = [[rng.random()] for _ in range(90)]
    assert LogisticRegression(l2=1).fit(rows, list(range(30)) * 3).classes_ == list(range(30))


def test_balanced_class_weights_give_every_class_the_same_total():
    y = [0] * 14 + [1] * 4 + [2] * 2
    classifier = LogisticRegression(class_weight="balanced").fit([[0], [1]] * 10, y)
    assert classifier.predict_proba([[0]])[0] == approx([1 / 3] * 3)
    assert classifier.model_.total_weight == approx(20)


def test_class_with_zero_weight_is_absent():
    classifier = LogisticRegression().fit(X, Y_MULTICLASS, [k != 1 for k in Y_MULTICLASS])
    assert classifier.classes_ == [0, 2]
    assert set(classifier.predict(X)) == {0, 2}


def test_notes_are_one_warning_at_the_callers_line():
    rows = [[None, 1, 1, 2]] + [[*row, 2 * row[0]] for row in X[1:]]
    with pytest.warns(FitWarning, match=r"(?s)1 of 150.*x4") as caught:
        classifier = LogisticRegression().fit(rows, Y)
    assert [warning.filename for warning in caught] == [__file__]
    assert len(get_note_codes(classifier.model_)) == 2
    assert get_note(classifier.model_, "dropped_rows").details["dropped_count"] == 1
    assert classifier.coef_[0] == approx([*LogisticRegression().fit(X[1:], Y[1:]).coef_[0], 0])

    with assert_raises_code("missing_value") as error:
        classifier.predict(rows)
    assert str(error.value.diagnostic.location) == "row 1, column x1"


@pytest.mark.filterwarnings("ignore::purelogit.FitWarning")
def test_estimator_scores_a_row_that_depends_on_a_dropped_column():
    line = LinearRegression().fit([[0, 0], [1, 2], [2, 4], [3, 6]], [1, 3, 5, 8])
    assert line.predict([[1, 5]]) == line.predict([[1, 2]])
    with assert_raises_code("non_estimable_row"):
        line.model_.predict([{"x1": 1, "x2": 5}])


@pytest.mark.parametrize(
    ("rows", "y", "code", "details"),
    [
        ([1, 2], [0, 1], "not_nested", {"value": "1"}),
        ([{"a": 1}], [0], "not_nested", {"value": "{'a': 1}"}),
        ([], [], "empty_sequence", {"name": "X"}),
        ([[], []], [0, 1], "no_columns", {"row_count": 2}),
        ([[1, 2], [3]], [0, 1], "ragged_rows", {"row": 2, "actual": 1}),
        ({"a": [1, 2], "b": [1]}, [0, 1], "ragged_columns", {}),
        ([[1], [2]], [0], "row_count_mismatch", {"expected": 2, "actual": 1}),
        ([[1], [2]], [[0, 1], [1, 0]], "not_a_vector", {"name": "y"}),
    ],
)
def test_invalid_shape_is_rejected(rows, y, code, details):
    with assert_raises_code(code, ShapeError) as caught:
        LogisticRegression().fit(rows, y)
    assert details.items() <= caught.value.diagnostic.details.items()


@pytest.mark.parametrize(
    ("rows", "y", "parameters", "code", "details"),
    [
        ([[1], ["2"]], [0, 1], {}, "not_a_number", {"name": "row 2, column x1"}),
        ([[1], [float("inf")]], [0, 1], {}, "not_finite", {"name": "row 2, column x1"}),
        ([[1], [2j]], [0, 1], {}, "complex_number", {"name": "row 2, column x1", "value": 2j}),
        ([[1], [2]], [1, "1"], {}, "unorderable_labels", {"types": "int, str"}),
        ([[1], [2]], [1, 1], {}, "single_class", {"name": "y"}),
        ([[1], [2], [3]], [0.1, 0.2, 0.3], {}, "continuous_target", {"count": 3}),
        (X, None, {}, "missing_argument", {"name": "y"}),
        (X, Y, {"class_weight": {"1": 2}}, "unknown_class", {"label": "1"}),
        (X, Y, {"class_weight": {1: -2}}, "negative_weight", {"weight": -2}),
        (X, Y, {"class_weight": "even"}, "invalid_option", {"value": "even"}),
        (X, Y, {"class_weight": {0: 0, 1: 0}}, "all_weights_zero", {}),
        (X, Y, {"l2": -1}, "invalid_option", {"value": "-1"}),
    ],
)
def test_invalid_value_is_rejected(rows, y, parameters, code, details):
    with assert_raises_code(code) as caught:
        LogisticRegression(**parameters).fit(rows, y)
    assert details.items() <= caught.value.diagnostic.details.items()


def test_pipeline_error_names_the_options_that_only_fit_takes():
    with assert_raises_code("more_terms_than_rows") as caught:
        LogisticRegression().fit(X[:3], [0, 1, 0])
    assert caught.value.diagnostic.details["cause"].details["names"] == "features"


def test_invalid_input_after_a_fit_is_rejected():
    classifier = LogisticRegression().fit(X, Y)
    with pytest.raises(ShapeError, match="X has 2 features, but LogisticRegression is expecting 3"):
        classifier.predict_proba([[1, 2]])  # scikit-learn's checks search for this wording
    with assert_raises_code("unorderable_labels"):
        classifier.score(X, list(map(str, Y)))

    for code, row_number, call in [
        ("score_overflow", 2, lambda: classifier.predict([[0, 0, 0], [1e308, 0, 0]])),
        ("missing_target", 1, lambda: classifier.score(X, [None, *Y[1:]])),
        ("negative_weight", 1, lambda: classifier.fit(X, Y, [-1] * 150)),
    ]:
        with assert_raises_code(code, DataError) as caught:
            call()
        assert caught.value.diagnostic.location.number == row_number


@pytest.mark.parametrize("estimator_class", [LogisticRegression, LinearRegression])
def test_unfitted_estimator_has_no_fitted_attributes(estimator_class):
    estimator = estimator_class()
    assert not any(hasattr(estimator, name) for name in ("coef_", "intercept_", "n_features_in_"))
    with assert_raises_code("not_fitted"):
        estimator.predict(X)
    with assert_raises_code("not_fitted"):
        estimator.summary()


def test_parameters_can_be_read_and_set():
    classifier = LogisticRegression(l2=1.5)
    assert classifier.set_params(firth=True) is classifier
    assert repr(classifier) == "LogisticRegression(l2=1.5, firth=True)"
    assert LogisticRegression(**classifier.get_params()).get_params() == classifier.get_params()
    with assert_raises_code("unknown_parameter") as caught:
        classifier.set_params(C=1)
    assert caught.value.diagnostic.details["name"] == "C"


@pytest.mark.parametrize("estimator_class", [LogisticRegression, LinearRegression])
def test_copy_predicts_the_same_and_holds_no_training_rows(estimator_class, tmp_path):
    estimator = estimator_class().fit(X * 20, Y * 20)
    assert len(pickle.dumps(estimator)) < 5000
    for other in (pickle.loads(pickle.dumps(estimator)), copy.deepcopy(estimator)):
        assert other.predict(X) == estimator.predict(X)
        assert other.n_features_in_ == 3
    estimator.model_.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").summary() == estimator.summary()


@pytest.mark.parametrize(
    ("cell", "code"),
    [(None, "missing_value"), (float("nan"), "missing_value"), ("1", "not_a_number")],
)
def test_invalid_cell_between_valid_blocks_of_rows_is_located(cell, code):
    rows = [[1.0, 2.0, 3.0]] * 2500
    rows[1500] = [1.0, cell, 3.0]
    with assert_raises_code(code) as caught:
        LogisticRegression().fit(X, Y).predict_proba(rows)
    assert str(locate_row(1500, "x2")) in str(caught.value)
