"""Each textbook step, against its formula written entry by entry and against finite differences."""

import ast
import inspect
from functools import partial
from itertools import batched
from math import exp

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Diagonal, Matrix, ShapeError, sigmoid, textbook
from purelogit.examples import two_classes
from purelogit.strategies import logistic_problems, softmax_problems
from purelogit.testing import assert_close, check_gradient, check_step
from tests.support.diagnostics import assert_raises_code

# Each batch step, its objective, and +1 if it maximizes that or −1 if it minimizes it.
BATCH_STEPS = [
    (textbook.ascent_step, textbook.log_likelihood, 1),
    (textbook.linear_step, textbook.squared_error, -1),
    (textbook.diagonal_v_step, textbook.sigmoid_squared_error, -1),
]
penalties = st.sampled_from([0, 0.5, 3])


def compute_logistic(z):
    return 1 / (1 + exp(-z))


def compute_logistic_derivative(z):
    return compute_logistic(z) * compute_logistic(-z)


# Each batch step is w + α Σᵢ r(yᵢ, zᵢ) xᵢ, for its function r, less the penalty's gradient.
RESIDUAL_FUNCTIONS = {
    "ascent_step": lambda y, z: y - compute_logistic(z),
    "linear_step": lambda y, z: y - z,
    "diagonal_v_step": lambda y, z: (y - compute_logistic(z)) * compute_logistic_derivative(z),
}


def sum_products(a, b):
    return sum(a_i * b_i for a_i, b_i in zip(a, b))


def apply_residuals(rows, residuals, w, alpha, l2):
    return [
        w_j + alpha * (sum_products(column, residuals) - (l2 * w_j if j else 0))
        for j, (w_j, column) in enumerate(zip(w, zip(*rows)))
    ]


def take_reference_step(name, rows, y, w, alpha, l2):
    """Return the batch step `name`, computed with no Matrix operator."""
    residuals = [RESIDUAL_FUNCTIONS[name](y_i, sum_products(x, w)) for x, y_i in zip(rows, y)]
    return apply_residuals(rows, residuals, w, alpha, l2)


def take_reference_softmax_step(rows, labels, class_weights, alpha, l2):
    """Return the new weights of each class, computed with no Matrix operator."""
    totals = [sum(exp(sum_products(x, w)) for w in class_weights) for x in rows]
    results = []
    for k, w in enumerate(class_weights):
        residuals = [y[k] - exp(sum_products(x, w)) / t for x, y, t in zip(rows, labels, totals)]
        results.append(apply_residuals(rows, residuals, w, alpha, l2))
    return results


def assert_batch_step(step, X, y, w, l2):
    expected = take_reference_step(step.__name__, X.tolist(), y.flat, w.flat, 0.3, l2)
    assert step(X, y, w, 0.3, l2=l2).flat == pytest.approx(expected, abs=1e-11)


def assert_softmax_step(step, X, Y, W, l2):
    expected = take_reference_softmax_step(X.tolist(), Y.tolist(), W.T.tolist(), 0.3, l2)
    assert_close(step(X, Y, W, 0.3, l2=l2).T, expected)


def assert_stochastic_step(step, X, y, w, l2):
    order = range(len(X))[::-1]
    expected = w.flat
    for i in order:
        expected = take_reference_step("ascent_step", [X[i]], y[i], expected, 0.1, l2 / len(X))
    assert step(X, y, w, 0.1, order, l2=l2).flat == pytest.approx(expected, abs=1e-11)


def split_rows(row_count):
    """Return the row indices in reverse, in batches of three and a shorter last one."""
    return [list(batch) for batch in batched(reversed(range(row_count)), 3)]


def assert_minibatch_step(step, X, y, w, l2):
    batches = split_rows(len(X))
    expected = w.flat
    for batch in batches:
        rows = [X[i] for i in batch]
        labels = [y[i, 0] for i in batch]
        batch_l2 = l2 * len(batch) / len(X)
        expected = take_reference_step("ascent_step", rows, labels, expected, 0.1, batch_l2)
    assert step(X, y, w, 0.1, batches, l2=l2).flat == pytest.approx(expected, abs=1e-11)


def assert_newton_step(step, X, y, w, l2):
    """Assert that the step, doubled as often as it was halved, solves Hessian · step = gradient."""
    change = (step(X, y, w, l2=l2) - w).flat
    rows = X.tolist()
    ascended = take_reference_step("ascent_step", rows, y.flat, w.flat, 1, l2)
    gradient = [after - before for after, before in zip(ascended, w.flat)]
    weighted_changes = [
        compute_logistic_derivative(sum_products(x, w.flat)) * sum_products(x, change) for x in rows
    ]
    hessian_product = [
        sum_products(column, weighted_changes) + (l2 * change[j] if j else 0)
        for j, column in enumerate(zip(*rows))
    ]
    assert any(
        [2**k * entry for entry in hessian_product] == pytest.approx(gradient, abs=1e-8)
        for k in range(30)
    )


@pytest.mark.parametrize("name", RESIDUAL_FUNCTIONS)
@given(logistic_problems(), penalties)
def test_batch_step_equals_explicit_sum(name, problem, l2):
    assert_batch_step(getattr(textbook, name), *problem, l2)


@given(softmax_problems(), penalties)
def test_softmax_step_equals_explicit_sum(problem, l2):
    assert_softmax_step(textbook.softmax_step, *problem, l2)


@given(logistic_problems(), penalties)
def test_stochastic_step_equals_ascent_on_one_row_at_a_time(problem, l2):
    assert_stochastic_step(textbook.stochastic_step, *problem, l2)


@given(logistic_problems(), penalties)
def test_minibatch_step_equals_ascent_on_one_batch_at_a_time(problem, l2):
    assert_minibatch_step(textbook.minibatch_step, *problem, l2)


@given(logistic_problems("overlapping", max_abs=1.5), penalties)
def test_newton_step_solves_explicit_newton_equations(problem, l2):
    assert_newton_step(textbook.newton_step, *problem, l2)


@pytest.mark.slow
@pytest.mark.parametrize(("step", "objective", "sign"), BATCH_STEPS)
@given(logistic_problems(), penalties)
def test_batch_step_matches_finite_differences(step, objective, sign, problem, l2):
    X, y, w = problem
    check_gradient(
        lambda v: sign * objective(X, y, v, l2=l2), lambda v: step(X, y, v, 1.0, l2=l2) - v, w
    )


@pytest.mark.slow
@given(softmax_problems(), penalties)
def test_softmax_step_matches_finite_differences(problem, l2):
    check_step(textbook.softmax_step, textbook.log_likelihood, problem, l2=l2)


@pytest.mark.slow
@given(logistic_problems() | softmax_problems(), penalties)
def test_minibatch_update_matches_finite_differences(problem, l2):
    X, y, w = problem
    batch = split_rows(len(X))[0]
    batch_l2 = l2 * len(batch) / len(X)
    check_step(
        lambda _X, _y, v, alpha: textbook.minibatch_step(X, y, v, alpha, [batch], l2=l2),
        partial(textbook.log_likelihood, l2=batch_l2),
        (X[batch], y[batch], w),
    )


@pytest.mark.slow
@given(logistic_problems(), penalties)
def test_stochastic_update_matches_finite_differences(problem, l2):
    X, y, w = problem
    check_gradient(
        lambda v: textbook.log_likelihood(X[:1], y[:1], v, l2=l2 / len(X)),
        lambda v: textbook.stochastic_step(X, y, v, 1.0, [0], l2=l2) - v,
        w,
    )


@pytest.mark.slow
@pytest.mark.parametrize(("step", "objective", "sign"), BATCH_STEPS)
@given(logistic_problems())
def test_small_step_satisfies_descent_lemma(step, objective, sign, problem):
    X, y, w = problem
    alpha = 1 / X.entrywise(X).sum()  # ‖X‖² bounds the curvature of each objective
    change = step(X, y, w, alpha) - w
    improvement = sign * (objective(X, y, w + change) - objective(X, y, w))
    assert improvement >= change.dot(change) / (2 * alpha) - 1e-11


@pytest.mark.slow
@given(logistic_problems())
def test_row_vector_form_is_the_transpose(problem):
    X, y, w = problem
    W = w.T
    Y = y.T
    alpha = 0.05
    L = (W @ X.T).map(sigmoid)
    V = Diagonal(L.map(lambda p: p * (p - 1)))
    row_forms = {
        textbook.linear_step: W + alpha * (Y - W @ X.T) @ X,
        textbook.diagonal_v_step: W - alpha * (Y - L) @ V @ X,
    }
    for step, row_form in row_forms.items():
        assert row_form.shape == W.shape
        assert row_form.flat == pytest.approx(step(X, y, w, alpha).flat, abs=1e-12)


def generate_sign_mutants(step):
    """Yield `step` recompiled from its source with one + or − flipped, for each that it has."""
    tree = ast.parse(inspect.getsource(step))
    flipped_operators = {ast.Add: ast.Sub, ast.Sub: ast.Add}
    for node in ast.walk(tree):
        if not isinstance(node, ast.BinOp | ast.AugAssign):
            continue
        # A term in EPS is a rounding tolerance, and no part of the formula.
        if type(node.op) in flipped_operators and "EPS" not in ast.unparse(node):
            original_operator = node.op
            node.op = flipped_operators[type(node.op)]()
            namespace = dict(step.__globals__)
            exec(compile(tree, step.__name__, "exec"), namespace)
            yield namespace[step.__name__]
            node.op = original_operator


@pytest.mark.parametrize(
    ("step", "assert_step"),
    [
        (textbook.ascent_step, assert_batch_step),
        (textbook.linear_step, assert_batch_step),
        (textbook.diagonal_v_step, assert_batch_step),
        (textbook.stochastic_step, assert_stochastic_step),
        (textbook.minibatch_step, assert_minibatch_step),
        (textbook.newton_step, assert_newton_step),
        (textbook.softmax_step, assert_softmax_step),
    ],
)
def test_reference_checks_detect_every_flipped_sign(step, assert_step):
    X = Matrix([[1, 0.5], [1, -1], [1, 2], [1, 0.25]])
    y = Matrix.column([1, 0, 0, 1])
    w = Matrix.column([0.25, -0.5])
    if step is textbook.newton_step:  # only a long step is tested against the objective
        w = Matrix.column([0.25, 1.0])
    if step is textbook.softmax_step:
        y = Matrix([[1, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0]])
        w = Matrix([[0.25, 0, 1], [-0.5, 1, 0.5]])
    assert_step(step, X, y, w, l2=2)
    mutants = list(generate_sign_mutants(step))
    assert len(mutants) >= 2
    for mutant in mutants:
        with pytest.raises(AssertionError):
            assert_step(mutant, X, y, w, l2=2)


@pytest.mark.parametrize(
    ("function", "extra_arguments"),
    [
        (textbook.log_likelihood, ()),
        (textbook.squared_error, ()),
        (textbook.sigmoid_squared_error, ()),
        (textbook.ascent_step, (0.1,)),
        (textbook.linear_step, (0.1,)),
        (textbook.diagonal_v_step, (0.1,)),
        (textbook.stochastic_step, (0.1, [1, 0])),
        (textbook.minibatch_step, (0.1, [[1, 0], [2]])),
        (textbook.newton_step, ()),
    ],
)
def test_steps_and_objectives_accept_lists_and_check_shapes(function, extra_arguments):
    X, y = two_classes()
    w = [1, 0.5, -0.25]
    expected = function(X, y, Matrix.column(w), *extra_arguments)
    assert function(X.tolist(), y.flat, w, *extra_arguments) == expected
    if function not in (textbook.squared_error, textbook.linear_step):
        signed_labels = y.map(lambda label: 2 * label - 1)
        assert function(X, signed_labels, w, *extra_arguments) == expected
    invalid_cases = [
        ((X, y[:10], w), {"name": "y", "expected": "100x1", "shape": "10x1"}),
        ((X, y, w[:2]), {"name": "w", "expected": "3x1", "shape": "2x1"}),
    ]
    for arguments, details in invalid_cases:
        with assert_raises_code("column_shape_mismatch", ShapeError) as caught:
            function(*arguments, *extra_arguments)
        assert caught.value.diagnostic.details == {"data_shape": "100x3", **details}


@pytest.mark.parametrize("y", [[-1, 0], [1, 2], [[1, 1], [0, 1]]])
def test_log_likelihood_rejects_labels_that_are_not_classes(y):
    w = [[0] * len(y[0])] if isinstance(y[0], list) else [0]
    with assert_raises_code("label_out_of_range"):
        textbook.log_likelihood([[1], [2]], y, w)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[2, 5], [2, 6]], [1, 0.5]),
        ([[5, 1], [6, 1]], [0.5, 1]),
        ([[0, 1, 1], [0, 1, 1]], [0.5, 1, 0.5]),
        ([[5, 1], [6, 2]], [0.5, 0.5]),
    ],
)
def test_penalty_spares_only_the_first_constant_column(rows, expected):
    w = Matrix.ones(len(expected), 1)
    exact_y = Matrix(rows) @ w
    assert textbook.linear_step(rows, exact_y, w, 0.25, l2=2).flat == expected


def test_objectives_do_not_overflow_at_extreme_scores():
    assert textbook.log_likelihood([[1e4]], [[0, 1, 0]], [[1, -1, 0]]) == -2e4
    assert textbook.log_likelihood([[1e4], [-1e4]], [0, 0], [1]) == -1e4
    assert textbook.sigmoid_squared_error([[1e4], [-1e4]], [0, 0], [1]) == 0.5
    assert textbook.log_likelihood([[50]], [1], [1]) == -exp(-50)


@pytest.mark.parametrize("start", [-6.0, -2.0, -0.5, 0.5, 2.0, 2.4, 6.0])
def test_newton_step_improves_from_any_start(start):
    """The optimum is 0. Beyond |w| = 2.18, the full step to w − sinh(w) overshoots it by more."""
    X, y = [[1], [1]], [0, 1]
    w = textbook.newton_step(X, y, [start])
    assert textbook.log_likelihood(X, y, w) > textbook.log_likelihood(X, y, [start])
