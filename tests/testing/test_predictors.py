"""The predictor suite passes correct predictors, and names the property that each bug breaks."""

from math import exp, log1p, sumprod, tanh

import pytest

from purelogit import Matrix, sigmoid
from purelogit.testing import PropertyError, check_predictor, list_predictor_checks
from tests.support.parameters import mark_slow_except_first
from tests.support.planted_bugs import round_to_float32
from tests.support.trainers import add_constant, compute_sigmoid


def build_predictor(link):
    return lambda X, coefficients: [link(sumprod(row, coefficients)) for row in add_constant(X)]


predict_correctly = build_predictor(compute_sigmoid)


def predict_with_matrices(X, coefficients):
    return sigmoid(Matrix(add_constant(X)) @ Matrix.column(coefficients))


def predict_after_popping_intercept(X, coefficients):
    intercept = coefficients.pop(0)
    return predict_correctly(X, [intercept, *coefficients])


def predict_whole_batches(X, coefficients):
    count = len(X) - len(X) % 64 or len(X)
    return predict_correctly(X[:count], coefficients) + [0.0] * (len(X) - count)


def compute_sigmoid_with_wrong_guard(z):
    return 1 / (1 + exp(-z)) if abs(z) < 700 else 1.0


@pytest.mark.parametrize(
    "predict",
    mark_slow_except_first(
        [
            predict_correctly,
            predict_with_matrices,
            build_predictor(lambda z: exp(min(z, 0) - log1p(exp(-abs(z))))),
            build_predictor(lambda z: 1 / (1 + exp(min(-z, 709)))),
        ]
    ),
)
def test_correct_predictor_passes(predict):
    check_predictor(predict)


@pytest.mark.parametrize(
    ("predict", "property_name", "cause"),
    mark_slow_except_first(
        [
            (build_predictor(lambda z: compute_sigmoid(-z)), "accuracy", "wrong_sign"),
            (lambda X, b: predict_correctly(X, [0.0, *b[1:]]), "accuracy", "no_intercept"),
            (lambda X, b: predict_correctly(X, b[-1:] + b[:-1]), "accuracy", "intercept_last"),
            (build_predictor(lambda z: z), "accuracy", None),
            (build_predictor(lambda z: z > 0), "accuracy", None),
            (build_predictor(lambda z: round_to_float32(compute_sigmoid(z))), "accuracy", None),
            (lambda X, b: sorted(predict_correctly(X, b)), "accuracy", None),
            (lambda X, b: [[1 - p, p] for p in predict_correctly(X, b)], "accuracy", None),
            (predict_after_popping_intercept, "accuracy", None),
            (predict_whole_batches, "table_sizes", None),
            (build_predictor(lambda z: 1 / (1 + exp(-z))), "finite", "exp_overflow"),
            (build_predictor(lambda z: exp(z) / (1 + exp(z))), "finite", "exp_overflow"),
            (build_predictor(compute_sigmoid_with_wrong_guard), "finite", None),
            (build_predictor(lambda z: (1 + tanh(z / 2)) / 2), "lower_tail", None),
            (build_predictor(lambda z: compute_sigmoid(max(z, -35))), "lower_tail", "clipped"),
            (build_predictor(lambda z: max(compute_sigmoid(z), 1e-15)), "lower_tail", "clipped"),
            (build_predictor(lambda z: compute_sigmoid(z) * (z > -40)), "lower_tail", None),
            (
                build_predictor(lambda z: min(compute_sigmoid(z), 1 - 1e-12)),
                "upper_tail",
                "clipped",
            ),
        ]
    ),
)
def test_planted_bug_fails(predict, property_name, cause):
    with pytest.raises(PropertyError) as caught:
        check_predictor(predict)
    error = caught.value
    assert (error.property_name, error.cause and error.cause.code) == (property_name, cause)


@pytest.mark.slow
def test_step_down_between_two_formulas_is_not_monotone():
    predict = build_predictor(lambda z: compute_sigmoid(z) if z < 5 else 1 - 1.001 * exp(-z))
    with pytest.raises(PropertyError) as caught:
        check_predictor(predict, properties="monotone")
    assert [5.0] in caught.value.arguments["X"]


@pytest.mark.slow
def test_tolerance_and_exclusions_admit_single_precision():
    predict = build_predictor(lambda z: round_to_float32(compute_sigmoid(z)))
    checks = list_predictor_checks(predict, tolerance=1e-3, exclude=["lower_tail", "upper_tail"])
    assert [check.name for check in checks] == ["accuracy", "table_sizes", "finite", "monotone"]
    for check in checks:
        check()
