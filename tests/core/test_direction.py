"""A wrong sign never looks right in `run` or `check_step`, however the objective is written."""

from math import log

import pytest

from purelogit import ConvergenceError, Matrix, sigmoid, textbook
from purelogit.examples import two_classes
from purelogit.testing import check_step
from tests.support.diagnostics import assert_raises_code

X, y = two_classes()
SMALL_PROBLEM = (X[:4], y[5:9], Matrix.column([0.5, -1, 0.25]))


def compute_cost(X, y, w, epsilon=0.0):
    """Return the cross-entropy as it is usually written, which is undefined where σ is 0 or 1."""
    pairs = zip(y.flat, sigmoid(X @ w).flat)
    return -sum(t * log(p + epsilon) + (1 - t) * log(1 - p + epsilon) for t, p in pairs)


def compute_cost_gradient(X, y, w):
    return X.T @ (sigmoid(X @ w) - y)


def compute_perceptron_cost(X, y, w):
    return sum(max(0, (1 - 2 * t) * z) for t, z in zip(y.flat, (X @ w).flat))


def compute_perceptron_gradient(X, y, w):
    return X.T @ ((X @ w).map(lambda z: z >= 0) - y)


# Each cost, with its gradient.
COSTS = {
    "sum": (compute_cost, compute_cost_gradient),
    "mean": (
        lambda X, y, w: compute_cost(X, y, w) / len(X),
        lambda X, y, w: compute_cost_gradient(X, y, w) / len(X),
    ),
    "penalized": (
        lambda X, y, w: compute_cost(X, y, w) + w.dot(w),
        lambda X, y, w: compute_cost_gradient(X, y, w) + 2 * w,
    ),
    "1x1 matrix": (
        lambda X, y, w: (y - X @ w).T @ (y - X @ w) / 200,
        lambda X, y, w: X.T @ (X @ w - y) / 100,
    ),
    "perceptron": (compute_perceptron_cost, compute_perceptron_gradient),
}


@pytest.fixture(params=COSTS)
def cost_and_gradient(request):
    return COSTS[request.param]


def build_step(gradient, sign):
    return lambda X, y, w, alpha: w + sign * alpha * gradient(X, y, w)


@pytest.mark.parametrize("start", [[0, 0, 0], [1, 1, 1], [9, 9, 9]])
@pytest.mark.parametrize("step_sign", [1, -1])
@pytest.mark.parametrize("objective_sign", [1, -1])
def test_direction_depends_only_on_the_objective(
    cost_and_gradient, objective_sign, step_sign, start
):
    cost, gradient = cost_and_gradient
    trace = textbook.run(
        build_step(gradient, step_sign),
        X,
        y,
        steps=1,
        start=start,
        objective=lambda X, y, w: objective_sign * cost(X, y, w),
    )
    assert trace.climbs == (objective_sign < 0)


@pytest.mark.parametrize("objective_sign", [1, -1])
def test_check_step_passes_only_descent_on_the_cost(cost_and_gradient, objective_sign):
    cost, gradient = cost_and_gradient

    def compute_objective(X, y, w):
        return objective_sign * cost(X, y, w)

    check_step(build_step(gradient, -1), compute_objective, SMALL_PROBLEM)
    with pytest.raises(AssertionError, match="wrong sign"):
        check_step(build_step(gradient, 1), compute_objective, SMALL_PROBLEM)


@pytest.mark.parametrize(
    "objective", [None, compute_cost, lambda X, y, w: -textbook.log_likelihood(X, y, w) / 100]
)
def test_diverging_run_with_a_wrong_sign_is_not_blamed_on_the_learning_rate(objective):
    with assert_raises_code("wrong_step_sign", ConvergenceError):
        textbook.run(build_step(compute_cost_gradient, 1), X, y, steps=300, objective=objective)


def test_overshooting_epoch_is_not_called_a_wrong_sign():
    def take_epoch(X, y, w, alpha):
        return textbook.stochastic_step(X, y, w, alpha, range(len(X)))

    start = Matrix.column([8, 2, -1.3])
    assert compute_cost_gradient(X, y, start).dot(take_epoch(X, y, start, 1e3) - start) > 0
    with assert_raises_code("run_diverged", ConvergenceError):
        textbook.run(take_epoch, X, y, alpha=1e3, steps=2, start=start)


def test_cost_that_is_zero_at_the_start_has_not_diverged():
    step = build_step(compute_perceptron_gradient, -1)
    trace = textbook.run(step, X, y, steps=5, start=[0, 0, 0], objective=compute_perceptron_cost)
    assert trace.objective(0) == 0 < trace.objective()


def test_cost_that_is_undefined_at_a_perfect_fit_has_not_diverged():
    step = build_step(compute_cost_gradient, -1)
    trace = textbook.run(step, [[1, -1], [1, 1]], [0, 1], 500, steps=2, objective=compute_cost)
    assert trace.predict_proba([[1, 1]]).flat == [1]


def test_cost_that_dips_below_zero_by_its_epsilon_is_minimized():
    def compute_clipped_cost(X, y, w):
        return compute_cost(X, y, w, epsilon=1e-5)

    trace = textbook.gradient_ascent(
        [[1]], [1], steps=0, start=[20], objective=compute_clipped_cost
    )
    assert trace.objective() < 0
    assert not trace.climbs


def test_objective_of_both_signs_needs_minimize():
    def compute_shifted_likelihood(X, y, w):
        return textbook.log_likelihood(X, y, w) - textbook.log_likelihood(X, y, 0 * w)

    settings = {"steps": 1, "start": [8, 1, -1], "objective": compute_shifted_likelihood}
    with assert_raises_code("ambiguous_direction"):
        textbook.gradient_ascent(X, y, **settings)
    assert textbook.gradient_ascent(X, y, minimize=False, **settings).climbs
    assert not textbook.gradient_ascent(X, y, minimize=True, **settings).climbs


def test_minimize_overrides_the_sign_in_check_step():
    def compute_positive_objective(X, y, w):
        return 1000 + textbook.log_likelihood(X, y, w)

    check_step(textbook.ascent_step, compute_positive_objective, SMALL_PROBLEM, minimize=False)
    with pytest.raises(AssertionError, match="minimize=False"):
        check_step(textbook.ascent_step, compute_positive_objective, SMALL_PROBLEM)


@pytest.mark.parametrize(
    ("objective", "minimize"),
    [(textbook.log_likelihood, None), (lambda *problem: textbook.log_likelihood(*problem), False)],
)
def test_minimize_is_not_suggested_where_the_direction_is_certain(objective, minimize):
    def take_reversed_step(X, y, w, alpha):
        return textbook.ascent_step(X, y, w, -alpha)

    with pytest.raises(AssertionError, match="wrong sign") as error:
        check_step(take_reversed_step, objective, SMALL_PROBLEM, minimize=minimize)
    assert not any("minimize=" in note for note in error.value.__notes__)


def test_minimize_cannot_reverse_the_default_objective():
    assert textbook.gradient_ascent(X, y, steps=1, minimize=True).climbs


def test_error_in_the_objective_is_not_hidden():
    with pytest.raises(ValueError, match="cannot multiply"):
        textbook.gradient_ascent(X, y, objective=lambda X, y, w: (w @ X).sum())


@pytest.mark.parametrize(
    ("step_name", "cost_name", "phrase"),
    [("sum", "mean", "4 times too long"), ("mean", "sum", "4 times too short")],
)
def test_check_step_names_a_mixed_sum_and_mean(step_name, cost_name, phrase):
    with pytest.raises(AssertionError) as caught:
        check_step(build_step(COSTS[step_name][1], -1), COSTS[cost_name][0], SMALL_PROBLEM)
    assert [phrase in note for note in caught.value.__notes__] == [True]


def test_check_step_names_the_entry_of_matrix_weights():
    def take_step(X, Y, W, alpha):
        return textbook.softmax_step(X, Y, W, alpha) + Matrix([[0, 0], [alpha, 0]])

    with pytest.raises(AssertionError, match=r"weight \(1, 0\) moves by 0, but .* is -1"):
        check_step(take_step, textbook.log_likelihood, ([[1, 2]], [[0, 1]], Matrix.zeros(2, 2)))
