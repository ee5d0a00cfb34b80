"""Checking a gradient, a Hessian or an update step against finite differences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import isclose, sqrt

from ..core.arguments import to_matrices
from ..core.compat import EPS
from ..core.conversion import to_finite_floats
from ..core.direction import is_cost
from ..core.matrix import Matrix, build_matrix
from ..core.objectives import is_builtin_objective
from ..core.type_aliases import DuckTyped, Vector
from .arrays import (
    UserFunction,
    extract_scalar,
    filter_runtime_warnings,
    flatten_entries,
    wrap_point_function,
    wrap_problem_function,
)
from .assertions import require_shape
from .finite_differences import DOMAIN_ERRORS, RELATIVE_TOLERANCE, Mismatch, find_mismatches

__tracebackhide__ = True  # makes pytest report the caller's line

CANCELLATION_TOLERANCE = 1e-10  # a difference this small relative to the terms of a sum passes
OTHER_LEARNING_RATES = (0.3, 0.001, 2.5)


@filter_runtime_warnings()
def check_gradient(f: UserFunction, gradient: UserFunction, at: Iterable[float] | Matrix) -> None:
    """Raise AssertionError, naming the coordinate, unless `gradient(at)` is the gradient of `f`.

    Both functions receive a list of floats, or a Matrix or an array if `at` is one. An error that
    is smaller than the rounding of f's own values passes.

    >>> check_gradient(lambda w: w[0] * w[1] ** 2, lambda w: [w[1] ** 2, 2 * w[0] * w[1]], [1, 3])
    >>> check_gradient(lambda w: w[0] * w[1] ** 2, lambda w: [w[1] ** 2, w[0] * w[1]], [1, 3])
    Traceback (most recent call last):
    AssertionError: wrong gradient at [1.0, 3.0]: coordinate 1 is 3, but f's derivative is 6
    """
    point = to_finite_floats(flatten_entries(at), "the point `at`")
    mismatches = find_mismatches(
        wrap_point_function(f, at, point, result_size=1),
        wrap_point_function(gradient, at, point, result_size=len(point)),
        point,
        abs_tolerances=[0.0] * len(point),
    )
    if mismatches:
        descriptions = [
            f"coordinate {j} is {analytic:.5g}, but f's derivative is {numerical:.5g}"
            for j, analytic, numerical in mismatches
        ]
        raise AssertionError(f"wrong gradient at {point}: " + "; ".join(descriptions))


@filter_runtime_warnings()
def check_step(
    step: UserFunction,
    objective: UserFunction,
    problem: Sequence[DuckTyped],
    *,
    minimize: bool | None = None,
    l2: float = 0.0,
) -> None:
    """Raise AssertionError unless `step(X, y, w, α)` is a gradient step for every learning rate α.

    That is w − α∇objective if `minimize`, and otherwise w + α∇objective. By default a positive
    objective is a cost and is minimized. `problem` is (X, y, w), the arguments of `objective`. As
    in `textbook.run`, a nonzero `l2` is passed to the step, and to a built-in objective.
    """
    if isinstance(problem, Matrix) or len(problem) != 3:
        raise TypeError("problem must have 3 items: write check_step(step, objective, (X, y, w))")
    X, y, w = to_matrices(*problem)
    is_direction_inferred = minimize is None and not is_builtin_objective(objective)
    if l2:
        step = partial(step, l2=l2)
        objective = partial(objective, l2=l2) if is_builtin_objective(objective) else objective
    call_step = wrap_problem_function(step, problem, 1.0, result_size=len(w.flat))
    call_objective = wrap_problem_function(objective, problem, result_size=1)

    def compute_objective(X: Matrix, y: Matrix, weights: Matrix) -> float:
        return float(extract_scalar(call_objective(X, y, weights)))

    is_minimized = is_cost(compute_objective, X, y, w) if minimize is None else minimize
    sign = -1.0 if is_minimized else 1.0

    def compute_signed_objective(entries: list[float]) -> float:
        return sign * compute_objective(X, y, build_matrix(entries, w.shape))

    def compute_update(entries: list[float], alpha: float = 1.0) -> Matrix:
        weights = build_matrix(entries, w.shape)
        result = call_step(X, y, weights, alpha)
        return require_shape(result, w.shape, "the step's result") - weights

    abs_tolerances = _compute_update_tolerances(X, w, compute_signed_objective(w.flat))
    mismatches = find_mismatches(compute_signed_objective, compute_update, w.flat, abs_tolerances)
    if mismatches:
        error = _build_step_error(w, 1.0, mismatches[0], is_minimized)
        inferred_minimize = is_minimized if is_direction_inferred else None
        for note in _explain_mismatches(mismatches, len(X), inferred_minimize):
            error.add_note(note)
        raise error

    # The update at α = 1 is right, so any other update must be α times that one.
    for alpha in OTHER_LEARNING_RATES:
        actual_update = compute_update(w.flat, alpha)
        expected_update = alpha * compute_update(w.flat)
        for j, (actual, expected) in enumerate(zip(actual_update.flat, expected_update.flat)):
            abs_tolerance = 3 * abs_tolerances[j]
            if not isclose(actual, expected, rel_tol=RELATIVE_TOLERANCE, abs_tol=abs_tolerance):
                raise _build_step_error(w, alpha, Mismatch(j, actual, expected), is_minimized)


@filter_runtime_warnings()
def check_hessian(
    gradient: UserFunction, hessian: UserFunction, at: Iterable[float] | Matrix
) -> None:
    """Raise AssertionError, naming the entry, unless `hessian(at)` is the gradient's Jacobian."""
    point = to_finite_floats(flatten_entries(at), "the point `at`")
    size = len(point)
    call_gradient = wrap_point_function(gradient, at, point, result_size=size)
    call_hessian = wrap_point_function(hessian, at, point, result_size=size * size)

    def compute_hessian(x: list[float]) -> Matrix:
        return require_shape(call_hessian(x), (size, size), "the Hessian")

    def compute_hessian_row(i: int, x: list[float]) -> Vector:
        return compute_hessian(x).tolist()[i]

    def compute_gradient_entry(i: int, x: list[float]) -> object:
        return flatten_entries(call_gradient(x))[i]

    # Where σ saturates the curvature vanishes, but its rounding error does not. The curvature at
    # the origin gives the scale of that error, if the Hessian is defined there.
    try:
        origin_hessian = compute_hessian([0.0] * size)
    except DOMAIN_ERRORS:
        origin_hessian = Matrix.zeros(size, size)
    scales = [sqrt(CANCELLATION_TOLERANCE * abs(origin_hessian[j, j])) for j in range(size)]

    for i in range(size):
        abs_tolerances = [scales[i] * scale for scale in scales]
        # A score that cancels keeps the rounding error of its terms, as noise in the gradient.
        noise = EPS * sum(abs(h * x) for h, x in zip(compute_hessian_row(i, point), point))
        mismatches = find_mismatches(
            partial(compute_gradient_entry, i),
            partial(compute_hessian_row, i),
            point,
            abs_tolerances,
            noise,
        )
        if mismatches:
            j, analytic, numerical = mismatches[0]
            raise AssertionError(
                f"wrong Hessian at {point}: entry ({i}, {j}) is {analytic:.5g}, "
                f"but the gradient's derivative is {numerical:.5g}"
            )


def _build_step_error(
    w: Matrix, alpha: float, mismatch: Mismatch, is_minimized: bool
) -> AssertionError:
    """Return the error for a weight whose update is not the one that the objective requires."""
    is_column = w.shape[1] == 1
    index = mismatch.coordinate if is_column else divmod(mismatch.coordinate, w.shape[1])
    product = "minus alpha times the cost's" if is_minimized else "alpha times the objective's"
    return AssertionError(
        f"wrong step at w = {w.flat if is_column else w.tolist()}: with alpha = {alpha}, weight "
        f"{index} moves by {mismatch.analytic:.5g}, but {product} derivative is "
        f"{mismatch.numerical:.5g}"
    )


def _explain_mismatches(
    mismatches: list[Mismatch], row_count: int, inferred_minimize: bool | None
) -> Iterator[str]:
    """Yield the causes of an update that is a multiple of the right one: its sign, or 1/n.

    `inferred_minimize` is the direction that was read from a user's objective. It is None where
    the direction is certain, so that no note suggests the argument that would pass a wrong sign.
    """

    def has_ratio(ratio: float) -> bool:
        return all(
            isclose(analytic, ratio * numerical, rel_tol=10 * RELATIVE_TOLERANCE)
            for _, analytic, numerical in mismatches
        )

    if any(has_ratio(-ratio) for ratio in (1, row_count, 1 / row_count)):
        yield "The step has the wrong sign."
        if inferred_minimize is not None:
            role = "a cost to minimize" if inferred_minimize else "one to maximize"
            yield (
                f"The objective was taken as {role}: if it is not, pass "
                f"minimize={not inferred_minimize}."
            )
    if row_count > 1 and (has_ratio(row_count) or has_ratio(-row_count)):
        yield f"The step is {row_count} times too long: is it a sum, and the objective a mean?"
    if row_count > 1 and (has_ratio(1 / row_count) or has_ratio(-1 / row_count)):
        yield f"The step is {row_count} times too short: is it a mean, and the objective a sum?"


def _compute_update_tolerances(X: Matrix, w: Matrix, objective_value: float) -> list[float]:
    """Return, for each weight, the error that rounding can cause in a correct update."""
    # A residual is rounded at 1e-16 where σ saturates, and more coarsely if its square is huge.
    residual_error = CANCELLATION_TOLERANCE + 16 * EPS * sqrt(abs(objective_value))
    gradient_errors = X.T.map(abs) @ (residual_error * Matrix.ones(len(X), w.shape[1]))
    return (gradient_errors + 16 * EPS * w.map(abs)).flat
