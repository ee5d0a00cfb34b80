"""The finite-difference checks accept every correct derivative, and name each wrong one."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from purelogit import Diagonal, Matrix, sigmoid, textbook
from purelogit.core.matrix import to_matrix
from purelogit.special import log_sigmoid
from purelogit.strategies import logistic_problems
from purelogit.testing import assert_close, check_gradient, check_hessian, check_step
from tests.support.diagnostics import assert_raises_code
from tests.support.parameters import mark_slow_except_first

# A function of one number, its derivative, and points at which the derivative is not small.
FUNCTIONS = {
    "sin": (math.sin, math.cos, [0.0, 1e-17, 1.0, 1e6]),
    "exp": (math.exp, math.exp, [0.0, -2.0, 3.0]),
    "log": (math.log, lambda x: 1 / x, [0.01, 1.0, 10.0]),
    "sqrt": (lambda x: x**0.5, lambda x: 0.5 / x**0.5, [0.01, 4.0]),
    "kink": (lambda x: x * x + abs(x), lambda x: 2 * x + 1, [0.01, 1.0]),
    "oscillation": (lambda x: x + math.sin(x), lambda x: 1 + math.cos(x), [0.0, 1.0]),
    "cancellation": (lambda x: (1e7 + math.sin(x)) - 1e7, math.cos, [0.0, 0.5]),
}
SATURATED_PROBLEM = Matrix([[1, 7]]), Matrix([[1]]), Matrix.column([0, 6])
SMALL_PROBLEM = (
    Matrix([[1, 2], [1, -1], [1, 0.5]]),
    Matrix.column([1, 1, 0]),
    Matrix.column([0.5, -0.25]),
)
CANCELING_PROBLEM = (  # two of its scores are 2 and 1
    [[1, 2, -999999], [1, -1e6, 1], [1, -1, 999999], [1, -999999, -999999]],
    [1, 0, 1, 1],
    [-999999, -1, 1],
)

scales = st.integers(-12, 12).map(lambda exponent: 10.0**exponent)
problems_at_any_scale = st.sampled_from([0.01, 2, 10, 100, 1e6, 1e60]).flatmap(
    lambda max_abs: logistic_problems(max_rows=5, max_cols=3, max_abs=max_abs)
)


def compute_gradient(X, y, w):
    return X.T @ (y - sigmoid(X @ w))


def compute_hessian(X, w):
    return X.T @ Diagonal(p * (p - 1) for p in sigmoid(X @ w).flat) @ X


def take_linear_step_with_scaled_matrix(X, y, w, alpha):
    """Return a correct step whose rounding differs for each alpha."""
    return (w + (alpha * X.T) @ (y - X @ w)).flat


@pytest.mark.parametrize("name", mark_slow_except_first(FUNCTIONS))
@given(st.data(), scales, st.tuples(scales, scales), st.sampled_from([0, 1e3, 1e8]))
def test_gradient_error_of_one_percent_is_detected_at_any_scale(
    name, data, output_scale, input_scales, constant
):
    function, derivative, points = FUNCTIONS[name]
    point = [data.draw(st.sampled_from(points)) * scale for scale in input_scales]
    wrong_index = data.draw(st.integers(0, 1))
    error_factor = data.draw(st.sampled_from([0.99, 1.01, -1]))

    def compute_value(w):
        total = sum(function(x / scale) for x, scale in zip(w, input_scales))
        return output_scale * (constant + total)

    def compute_correct_gradient(w):
        return [output_scale * derivative(x / scale) / scale for x, scale in zip(w, input_scales)]

    def compute_wrong_gradient(w):
        gradient = compute_correct_gradient(w)
        gradient[wrong_index] *= error_factor
        return gradient

    check_gradient(compute_value, compute_correct_gradient, point)
    with pytest.raises(AssertionError, match=f"coordinate {wrong_index} ") as failure:
        check_gradient(compute_value, compute_wrong_gradient, point)
    assert f"coordinate {1 - wrong_index} " not in str(failure.value)


@pytest.mark.slow
@given(scales, scales, st.sampled_from([0.0, 1e-17, 0.3]), st.sampled_from([0, 1, 1e9]))
def test_gradient_passes_at_a_minimum(loss_scale, y_scale, intercept, constant):
    points = [(0.1 * i, y_scale * (intercept + 0.2 * i)) for i in range(1, 9)]

    def compute_loss(w):
        return loss_scale * (constant + sum((w[0] + w[1] * x - y) ** 2 for x, y in points) / 2)

    def compute_loss_gradient(w):
        return [loss_scale * sum((w[0] + w[1] * x - y) * x**k for x, y in points) for k in (0, 1)]

    check_gradient(compute_loss, compute_loss_gradient, [intercept * y_scale, 2 * y_scale])


@pytest.mark.parametrize(
    ("f", "correct", "wrong", "x"),
    [
        (lambda x: (x - 1) ** 2, 0, 1e-6, 1),
        (lambda x: x**3, 0, 1e-6, 0),
        (lambda x: 5, 0, 1e-6, 1),
        (lambda x: max(x, 0), 0, 0.5, -1),
        (lambda x: x - max(-1, min(x, 1)), 0, 0.5, 0.5),
        (lambda x: math.exp(x) - 1, 1, 0, 0),
        (lambda x: x + math.sin(x), 2, 1, 0),
        (lambda x: x * x + abs(x), 2, 1, 0.5),
        (lambda x: math.log(1 - x), -(2**30), -(2**29), 1 - 2**-30),
    ],
)
def test_gradient_in_flat_regions_with_missing_terms_and_near_a_boundary(f, correct, wrong, x):
    check_gradient(lambda w: f(w[0]), lambda w: [correct], [x])
    with pytest.raises(AssertionError, match="coordinate 0"):
        check_gradient(lambda w: f(w[0]), lambda w: [wrong], [x])


def test_gradient_that_lost_digits_to_cancellation_passes():
    check_gradient(lambda w: log_sigmoid(w[0]), lambda w: [1 - sigmoid(w[0])], [33.0])
    with pytest.raises(AssertionError):
        check_gradient(lambda w: log_sigmoid(w[0]), lambda w: [sigmoid(w[0]) - 1], [33.0])


def test_gradient_that_rounds_to_zero_in_saturation_passes():
    X, y, w = SATURATED_PROBLEM
    check_gradient(
        lambda v: textbook.log_likelihood(X, y, v), lambda v: compute_gradient(X, y, v), w
    )


def test_functions_receive_matrices_if_the_point_is_a_matrix():
    A = Matrix([[1, 2], [3, 4], [5, 6]])
    check_gradient(lambda B: B.entrywise(B).sum(), lambda B: 2 * B, A)
    check_gradient(lambda v: v.T @ v, lambda v: 2 * v, A[:, 0])
    with pytest.raises(AssertionError, match="coordinate 5 is 6, but f's derivative is 12"):
        check_gradient(lambda B: B.entrywise(B).sum(), lambda B: B, A)


def test_functions_may_mutate_their_argument():
    point = [3.0]
    check_gradient(lambda w: w.pop() ** 2, lambda w: [2 * w.pop()], point)
    assert point == [3.0]


@pytest.mark.parametrize(
    ("f", "gradient", "message"),
    [
        (sum, lambda w: [1, 1], "2 coordinates, expected 1"),
        (sum, lambda w: [math.nan], "coordinate 0 is nan"),
        (lambda w: math.inf, lambda w: [1], "f is inf"),
    ],
)
def test_invalid_result_fails_the_check(f, gradient, message):
    with pytest.raises(AssertionError, match=message):
        check_gradient(f, gradient, [0.0])


def test_point_on_boundary_of_domain_is_rejected():
    with assert_raises_code("point_on_domain_boundary"):
        check_gradient(lambda w: math.sqrt(w[0]), lambda w: [1], [0.0])


@pytest.mark.parametrize(
    ("step", "objective", "sign"),
    mark_slow_except_first(
        [
            (textbook.ascent_step, textbook.log_likelihood, 1),
            (textbook.linear_step, textbook.squared_error, -1),
            (take_linear_step_with_scaled_matrix, textbook.squared_error, -1),
            (textbook.diagonal_v_step, textbook.sigmoid_squared_error, -1),
        ]
    ),
)
@given(problems_at_any_scale)
@example(SATURATED_PROBLEM)
@example(([[1, 7], [1, -7.5]], [1, 0], [0, 6]))
@example(([[1, 1e6], [1, -1e6 + 1e-9]], [0, 0], [0, 1e6 / 3]))
@example(([[1, 1e59]], [0], [0, 0]))
@example(([[1, 8e8], [1, -1e15], [1, 5e14]], [0, 0, 1], [-1e15, -1]))
def test_correct_step_passes(step, objective, sign, problem):
    check_step(step, lambda X, y, w: sign * objective(X, y, w), problem)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda w, g, alpha: w + g, "alpha = 0.3"),
        (lambda w, g, alpha: alpha * (w + g), "alpha = 0.3"),
        (lambda w, g, alpha: w + g / alpha, "alpha = 0.3"),
        (lambda w, g, alpha: w + min(alpha, 1) * g, "alpha = 2.5"),
        (lambda w, g, alpha: w + max(alpha, 0.1) * g, "alpha = 0.001"),
        (lambda w, g, alpha: w - alpha * g, "alpha = 1.0, weight 0"),
        (lambda w, g, alpha: w + 1.001 * alpha * g, "alpha = 1.0"),
        (lambda w, g, alpha: (w + alpha * g).T, "is 1x2, not 2x1"),
        (lambda w, g, alpha: None, "NoneType"),
    ],
)
def test_wrong_step_fails(update, message, scale):
    def take_step(X, y, w, alpha):
        return update(w, compute_gradient(X, y, w), alpha)

    X, y, w = SMALL_PROBLEM
    problem = X @ Diagonal([1, scale]), y, Diagonal([1, 1 / scale]) @ w
    with pytest.raises(AssertionError, match=message):
        check_step(take_step, textbook.log_likelihood, problem)


@pytest.mark.parametrize("problem", [Matrix.ones(3, 3), SMALL_PROBLEM[:2]])
def test_problem_that_is_not_a_triple_is_rejected(problem):
    with pytest.raises(TypeError, match=r"\(X, y, w\)"):
        check_step(textbook.ascent_step, textbook.log_likelihood, problem)


@pytest.mark.slow
@given(problems_at_any_scale)
@example(SATURATED_PROBLEM)
@example(([[1, -10, 10], [1, -10, -10], [1, 9, 1]], [0, 1, 0], [9, 2, 0]))
@example(CANCELING_PROBLEM)
def test_correct_hessian_passes_at_any_scale(problem):
    X, y, w = map(to_matrix, problem)
    check_hessian(lambda v: compute_gradient(X, y, v), lambda v: compute_hessian(X, v), w)


@pytest.mark.parametrize(("i", "j"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_wrong_hessian_entry_is_named(i, j):
    X, y, w = SMALL_PROBLEM

    def compute_wrong_hessian(v):
        rows = compute_hessian(X, v).tolist()
        rows[i][j] *= 1.01
        return rows

    with pytest.raises(AssertionError, match=rf"entry \({i}, {j}\)"):
        check_hessian(lambda v: compute_gradient(X, y, v), compute_wrong_hessian, w)


def test_hessian_may_be_undefined_at_the_origin():
    check_hessian(lambda w: [math.log(w[0]), w[1]], lambda w: [[1 / w[0], 0], [0, 1]], [2, 3])


def test_hessian_of_wrong_shape_fails():
    with pytest.raises(AssertionError, match="is 2x1, not 2x2"):
        check_hessian(lambda w: w, lambda w: [1, 1], [2, 3])


def test_assert_close_accepts_numbers_lists_and_matrices():
    assert_close(0.1 + 0.2, 0.3)
    assert_close([0.1 + 0.2, 1e-17], Matrix.column([0.3, 0]))
    assert_close(Diagonal([1, 2]), [[1, 0], [0, 2.01]], rel_tol=0.01)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        ([[1e12, 1]], [[1e12, 1.001]], r"entry \(0, 1\) is 1.0, which is not near 1.001"),
        ([[1, 2]], [1, 2], "is 1x2, not 2x1"),
        ([math.nan], [1], "nan"),
        (None, 1, "NoneType"),
    ],
)
def test_assert_close_names_the_difference(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_close(actual, expected)
