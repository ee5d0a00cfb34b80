"""`textbook.run` with a user's step function and objective."""

import math
from dataclasses import dataclass
from functools import partial

import pytest

from purelogit import ConvergenceError, Matrix, ShapeError, sigmoid, softmax, textbook
from purelogit.examples import line, two_classes
from tests.support.diagnostics import assert_raises_code, get_suggested_options

X, y = two_classes()


def take_ridge_step(X, y, w, alpha):
    return (textbook.ascent_step(X, y, w, alpha) - alpha * w).flat


def compute_penalized_likelihood(X, y, w):
    return textbook.log_likelihood(X, y, w) - w.dot(w) / 2


@pytest.mark.parametrize(
    ("step", "objective", "train"),
    [
        (textbook.ascent_step, textbook.log_likelihood, textbook.gradient_ascent),
        (textbook.linear_step, textbook.squared_error, textbook.linear_descent),
        (textbook.diagonal_v_step, textbook.sigmoid_squared_error, textbook.diagonal_v_descent),
    ],
)
def test_built_in_step_selects_its_objective(step, objective, train):
    trace = textbook.run(step, *line(), 0.01, 9)
    assert trace.history == train(*line(), 0.01, 9).history
    assert trace.measure is objective
    assert trace.climbs == (objective is textbook.log_likelihood)


def test_trace_records_custom_step_and_objective():
    trace = textbook.run(
        take_ridge_step, X, y, steps=2, start=[1, 0, 0], objective=compute_penalized_likelihood
    )
    assert trace.weights.flat == take_ridge_step(X, y, Matrix.column(trace.history[1]), 0.001)
    assert trace.objectives() == [compute_penalized_likelihood(X, y, w) for w in trace.history]
    assert trace.name == "take ridge step"
    assert trace.objective_name == "compute penalized likelihood"


def test_default_objective_depends_on_range_of_y():
    assert textbook.run(take_ridge_step, X, y, steps=1).measure is textbook.log_likelihood
    trace = textbook.run(lambda X, y, w, alpha: w, X, 3 * y, steps=1)
    assert trace.measure is textbook.squared_error


@pytest.mark.parametrize("sign", [1, -1])
def test_hundredfold_improvement_is_not_divergence(sign):
    trace = textbook.run(
        lambda X, y, w, alpha: 2 * w,
        X,
        y,
        steps=9,
        objective=lambda X, y, w: sign * w.sum(),
        minimize=sign < 0,
    )
    assert trace.objective() == sign * 3 * 2**9


def test_divergence_error_suspects_sign_of_custom_step_only():
    unscaled_data = [[1, 10], [1, 20]], [3, 5]
    with assert_raises_code("run_diverged", ConvergenceError) as caught:
        textbook.run(lambda X, y, w, alpha: w + X.T @ (y - X @ w), *unscaled_data)
    assert caught.value.diagnostic.details["sign_hint"]
    with assert_raises_code("run_diverged", ConvergenceError) as caught:
        textbook.linear_descent(*unscaled_data, alpha=1)
    assert not caught.value.diagnostic.details["sign_hint"]


@dataclass
class AscentStep:
    """A callable object, which is not hashable."""

    factor: float

    def __call__(self, X, y, w, alpha):
        return textbook.ascent_step(X, y, w, self.factor * alpha)

    def take_newton_step(self, X, y, w):
        return textbook.newton_step(X, y, w)


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (AscentStep(1), "AscentStep"),
        (AscentStep(1).__call__, "call"),
        (partial(AscentStep.__call__, AscentStep(1)), "call"),
        (lambda *arguments: textbook.ascent_step(*arguments), "run"),
        (lambda X, y, w, *rest: textbook.ascent_step(X, y, w, *rest), "run"),
    ],
)
def test_any_callable_is_a_step(step, name):
    trace = textbook.run(step, X, y, steps=3)
    assert trace.history == textbook.gradient_ascent(X, y, steps=3).history
    assert trace.name == name


@pytest.mark.parametrize(
    "step",
    [
        textbook.newton_step,
        partial(textbook.newton_step, l2=0),
        AscentStep(1).take_newton_step,
        lambda X, y, w: textbook.newton_step(X, y, w),
    ],
)
def test_step_without_a_learning_rate_runs_like_newton(step):
    assert textbook.run(step, X, y, steps=4).history == textbook.newton(X, y, steps=4).history


def test_overshooting_step_without_a_learning_rate_suggests_another_start():
    with assert_raises_code("run_diverged", ConvergenceError) as caught:
        textbook.run(lambda X, y, w: textbook.linear_step(X, y, w, 1), X, 3 * y)
    assert get_suggested_options(caught.value.diagnostic) == {"start": None}


def test_l2_reaches_the_step_and_the_objective_by_keyword_or_partial():
    expected = textbook.linear_descent(*line(), steps=3, l2=2).objectives()
    assert textbook.run(partial(textbook.linear_step, l2=2), *line(), steps=3).objectives() == (
        expected
    )
    trace = textbook.run(
        lambda X, y, w, alpha, l2: textbook.linear_step(X, y, w, alpha, l2=l2),
        *line(),
        steps=3,
        l2=2,
        objective=partial(textbook.squared_error, l2=2),  # which is not penalized again
    )
    assert trace.objectives() == expected


def test_custom_step_receives_signed_labels_and_is_a_classifier():
    def take_signed_step(X, y, w, alpha):
        return w + alpha * (X.T @ y.entrywise(sigmoid(-y.entrywise(X @ w))))

    separated = Matrix([[1, -2], [1, -1], [1, 1], [1, 3]])
    trace = textbook.run(take_signed_step, separated, [-1, -1, 1, 1], alpha=20, steps=50)
    assert trace.measure is textbook.log_likelihood
    assert trace.objective(0) < -0.5 < -1e-5 < trace.objective()
    assert trace.predict(separated).flat == [-1, -1, 1, 1]


def test_custom_step_takes_matrix_weights():
    def take_softmax_step(X, Y, W, alpha):
        return W + alpha * (X.T @ (Y - softmax(X @ W)))

    Y = y.hstack(y.map(lambda label: 1 - label))
    trace = textbook.run(take_softmax_step, X, Y, steps=3)
    assert trace.objectives() == textbook.softmax_ascent(X, Y, steps=3).objectives()
    assert trace.objective(0) == pytest.approx(-100 * math.log(2))


def test_step_must_be_callable():
    with pytest.raises(TypeError, match=r"run\(my_step, X, y\)"):
        textbook.run(X, X, y)


def test_step_that_returns_none_is_reported_as_missing_return():
    with assert_raises_code("not_a_sequence") as caught:
        textbook.run(lambda X, y, w, alpha: None, X, y)
    details = caught.value.diagnostic.details
    assert details["name"] == "the step's result"
    assert details["cause"].details["type_name"] == "NoneType"
    assert "`return`" in details["cause"].details["hint"]


def test_step_must_return_a_column():
    with assert_raises_code("column_shape_mismatch", ShapeError) as caught:
        textbook.run(lambda X, y, w, alpha: w.T, X, y)
    expected = {
        "name": "the step's result",
        "data_shape": "100x3",
        "expected": "3x1",
        "shape": "1x3",
    }
    assert caught.value.diagnostic.details == expected


@pytest.mark.parametrize("l2", [0, 2])
def test_fourth_parameter_named_l2_does_not_receive_the_learning_rate(l2):
    def take_newton_step(X, y, w, l2=0):
        return textbook.newton_step(X, y, w, l2=l2)

    trace = textbook.run(take_newton_step, X, y, steps=3, l2=l2)
    assert trace.history == textbook.newton(X, y, steps=3, l2=l2).history
