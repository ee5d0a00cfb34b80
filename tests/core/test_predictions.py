"""What a Trace predicts and scores, on weights that can be checked by hand."""

from math import exp, log

import pytest

from purelogit import ShapeError, sigmoid, textbook
from tests.support.diagnostics import assert_raises_code

X = [[1, -2], [1, 0], [1, 1], [1, 3]]


def test_binary_run_gives_probabilities_classes_accuracy_and_loss():
    trace = textbook.gradient_ascent(X, [0, 1, 0, 1], steps=0, start=[0, 1], l2=5)
    assert trace.predict_proba(X).flat == [sigmoid(-2), 0.5, sigmoid(1), sigmoid(3)]
    assert trace.predict(X).flat == [0, 1, 1, 1]
    assert trace.score(X, [0, 1, 0, 1]) == trace.score(X, [-1, 1, -1, 1]) == 0.75
    assert trace.loss_name == "cross-entropy"
    expected_loss = (log(1 + exp(-2)) + log(2)) / 2  # with no penalty
    assert trace.compute_loss(X[:2], [0, 1]) == pytest.approx(expected_loss)


def test_step_selects_earlier_weights():
    trace = textbook.gradient_ascent(X, [1, 1, 0, 0], alpha=1, steps=5)
    assert trace.score(X, trace.y, step=0) == 0.25
    assert trace.score(X, trace.y) == 1


def test_softmax_run_predicts_class_indices():
    trace = textbook.softmax_ascent(X, [0, 1, 2, 2], steps=0, start=[[0, 1, 0], [-1, 0, 0.5]])
    total = exp(2) + exp(1) + exp(-1)
    expected = [exp(2) / total, exp(1) / total, exp(-1) / total]
    assert trace.predict_proba(X)[0] == pytest.approx(expected)
    assert trace.predict(X).flat == [0, 1, 1, 2]
    assert trace.score(X, trace.y) == 0.75
    assert trace.score(X[:2], [0, 0]) == 0.5
    assert trace.compute_loss(X[:1], [1]) == pytest.approx(-log(expected[1]))


@pytest.mark.parametrize(
    ("labels", "start"), [([0, 0, 1, 1], [0.4, 0.2]), ([-1, -1, 1, 1], [-0.2, 0.4])]
)
def test_least_squares_classifier_splits_midway_between_its_labels(labels, start):
    trace = textbook.linear_descent(X, labels, steps=0, start=start)
    assert trace.predict(X).flat == labels
    assert trace.score(X, labels) == 1


def test_regression_predicts_numbers_and_scores_r_squared():
    y = [-2, 0, 2, 4]
    trace = textbook.linear_descent(X, y, steps=0, start=[0, 1])
    assert trace.predict(X).flat == [-2, 0, 1, 3]
    assert trace.score(X, y) == pytest.approx(1 - 2 / 20)
    assert (trace.loss_name, trace.compute_loss(X, y)) == ("half squared error", 0.25)
    with assert_raises_code("no_probabilities"):
        trace.predict_proba(X)
    with assert_raises_code("constant_target"):
        trace.score(X, [0.1] * 4)


def test_labels_of_another_kind_are_rejected():
    trace = textbook.gradient_ascent(X, [0, 1, 0, 1], steps=0)
    with assert_raises_code("label_out_of_range"):
        trace.score(X, [1, 2, 1, 2])
    with assert_raises_code("column_shape_mismatch", ShapeError):
        trace.score(X, [[0, 1]] * 4)


@pytest.mark.parametrize("method_name", ["predict", "predict_proba", "score", "compute_loss"])
def test_rows_without_the_constant_column_are_rejected(method_name):
    method = getattr(textbook.gradient_ascent(X, [0, 1, 0, 1], steps=0), method_name)
    labels = [] if method_name.startswith("predict") else [[0, 1]]
    with assert_raises_code("column_count_mismatch", ShapeError):
        method([[2], [3]], *labels)
