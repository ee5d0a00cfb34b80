"""The reference optimum of a textbook run's objective, or the reason that there is none."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .core.class_labels import to_probabilities
from .core.errors import DataError, Diagnostic
from .core.matrix import Matrix
from .core.objectives import build_penalty_matrix, find_constant_column, sigmoid_squared_error
from .core.trace import Trace
from .linalg.column_matrix import ColumnMatrix
from .linalg.kernels import check_magnitude
from .local_minimum import LocalMinimum, minimize_custom_loss, minimize_sigmoid_error
from .reporting.runs import Loss
from .solvers.objective import Observations
from .solvers.solution import Solution, SolverSettings
from .solvers.solve import solve

MAX_WEIGHT_COUNT = 5000  # the time of an exact fit is cubic in the number of weights
# Of rows × weights², beyond which finite differences of a user's objective take too long.
MAX_FINITE_DIFFERENCE_COST = 200_000


class Optimum(NamedTuple):
    """`weights` is None unless the optimum is unique, and `objective` is None if there is none.

    Softmax weights are in row-major order. Adding one number to a row of them changes no
    probability, so of the equivalent optima these are the nearest to the run's final weights.
    """

    weights: list[float] | None
    objective: float | None
    note: Diagnostic | None = None


def find_optimum(trace: Trace) -> Optimum:
    """Return the optimum of the objective of `trace`, on its own X and y."""
    loss = Loss(trace)
    if loss.is_builtin:
        return _find_builtin_optimum(trace, loss)
    if len(trace.y) * len(trace.weights.flat) ** 2 > MAX_FINITE_DIFFERENCE_COST:
        return _describe_no_optimum(
            "problem_too_large", "The problem is too large to search for an optimum."
        )
    starts = [trace.weights, Matrix.zeros(*trace.weights.shape)]
    return _to_optimum(minimize_custom_loss(loss, starts), loss)


def _describe_no_optimum(code: str, template: str, **details: object) -> Optimum:
    return Optimum(None, None, Diagnostic(code, template, location=None, **details))


def _to_optimum(minimum: LocalMinimum, loss: Loss) -> Optimum:
    if not minimum.is_strict:
        return _describe_no_optimum(
            "no_strict_minimum",
            "No unique optimum was found: other weights reduce the loss to {min_loss:.6g}, but "
            "they do not converge.",
            min_loss=minimum.loss,
        )
    note = Diagnostic(
        "local_optimum",
        "This objective is not convex: the optimum given is the best local minimum found.",
    )
    return Optimum(minimum.weights, loss.sign * minimum.loss, note)


def _find_builtin_optimum(trace: Trace, loss: Loss) -> Optimum:
    """Return the optimum by way of the main solver, which detects separation and collinearity."""
    if not trace.is_linear and _has_absent_class(trace.y):
        if trace.y.shape[1] > 2:
            return _describe_no_optimum(
                "absent_class", "A class has no rows, so there is no optimum."
            )
        return _describe_no_optimum(
            "single_class", "There is only one class, so there is no optimum."
        )
    try:
        weights, solution = _fit_weights(trace)
    except (DataError, OverflowError) as error:
        cause = error.diagnostic if isinstance(error, DataError) else str(error)
        return _describe_no_optimum(
            "reference_fit_failed", "No optimum was found: {cause}", cause=cause
        )
    if solution.separation.infinite_coefficients:
        return _describe_no_optimum(
            "separated_classes",
            "There is no optimum: the classes are separated, so some larger weights are always "
            "better. purelogit fit names the cause.",
        )
    if trace.measure is sigmoid_squared_error:
        starts = [trace.weights, Matrix.column(weights)]
        return _to_optimum(minimize_sigmoid_error(loss, starts), loss)

    objective = loss.sign * loss(weights)
    if solution.dependencies:
        note = Diagnostic(
            "optimum_not_unique",
            "The optimum is not unique, because a column is a linear combination of the others.",
        )
        return Optimum(None, objective, note)
    return Optimum(weights, objective)


def _has_absent_class(y: Matrix) -> bool:
    return not all(map(any, zip(*_list_class_probabilities(y))))


def _list_class_probabilities(y: Matrix) -> list[list[float]]:
    """Return each row's probability of each class. A single column of labels has two classes."""
    rows = to_probabilities(y).tolist()
    return rows if y.shape[1] > 1 else [[1.0 - p, p] for (p,) in rows]


def _fit_weights(trace: Trace) -> tuple[list[float], Solution]:
    """Return the weights of least squares or maximum likelihood, with the run's penalty.

    The solver's result comes with them.
    """
    columns = trace.X.T.tolist()
    constant_index = find_constant_column(trace.X)
    if constant_index is not None:  # the solver's intercept is a first column of ones
        del columns[constant_index]
        columns.insert(0, [1.0] * len(trace.X))
    design_matrix = ColumnMatrix.from_columns(len(trace.X), columns)
    # The solver fits two classes by the difference d of their weights. The softmax weights of
    # least penalty are then ±d/2, whose squares sum to half of d².
    is_two_class_softmax = not trace.is_linear and trace.y.shape[1] == 2
    settings = SolverSettings(
        class_count=0 if trace.is_linear else max(trace.y.shape[1], 2),
        has_intercept=constant_index is not None,
        column_names=[f"w{j}" for j in range(len(columns))],
        is_penalized=trace.l2 > 0,
        l2=trace.l2 / 2 if is_two_class_softmax else trace.l2,
    )
    solutions = []
    for observations in _iter_observations(design_matrix, trace):
        _check_size(observations, trace)
        solutions.append(solve(observations, settings))

    class_weights = [list(row) for solution in solutions for row in solution.coefficient_rows]
    if constant_index is not None:
        for weights in class_weights:
            weights.insert(constant_index, weights.pop(0) / trace.X[0, constant_index])
    if not trace.is_linear and trace.y.shape[1] > 1:
        return _align_softmax_weights(class_weights, trace).flat, solutions[0]
    return Matrix(class_weights).T.flat, solutions[0]


def _iter_observations(X: ColumnMatrix, trace: Trace) -> Iterator[Observations]:
    """Yield the observations of the classes, or those of each column of y for least squares."""
    if trace.is_linear:
        for column in trace.y.columns():
            check_magnitude("y", column.flat)
            yield Observations(X, column.flat)
        return
    # y = ¾ is a 1 of weight ¾ and a 0 of weight ¼.
    entries = [
        (i, k, probability)
        for i, row in enumerate(_list_class_probabilities(trace.y))
        for k, probability in enumerate(row)
        if probability > 0.0
    ]
    rows, classes, weights = map(list, zip(*entries))
    if len(rows) == X.row_count:
        yield Observations(X, classes)
    else:
        yield Observations(X.take_rows(rows), classes, weights)


def _align_softmax_weights(class_weights: list[list[float]], trace: Trace) -> Matrix:
    """Return the p×K weights that are equivalent to `class_weights` and nearest to the run's."""
    column_count, class_count = trace.weights.shape
    if trace.l2 and class_count == 2:
        class_weights = [[-w / 2 for w in class_weights[0]], [w / 2 for w in class_weights[0]]]
    elif len(class_weights) < class_count:  # the solver omits the zeros of its baseline class
        class_weights = [[0.0] * column_count, *class_weights]
    penalty = build_penalty_matrix(trace.X, trace.l2)
    rows = []
    for j, (row, run_row) in enumerate(zip(zip(*class_weights), trace.weights)):
        shift = 0.0 if penalty[j, j] else (sum(run_row) - sum(row)) / class_count
        rows.append([w + shift for w in row])
    return Matrix(rows)


def _check_size(observations: Observations, trace: Trace) -> None:
    weight_count = len(trace.weights.flat)
    is_underdetermined = len(trace.weights) > observations.row_count and not trace.l2
    if is_underdetermined or weight_count > MAX_WEIGHT_COUNT:
        raise DataError(
            "too_many_weights",
            "there are {weight_count:,} weights, and the limit is {limit:,}, or without a penalty "
            "the number of rows ({row_count:,}) if that is smaller.",
            weight_count=weight_count,
            row_count=observations.row_count,
            limit=MAX_WEIGHT_COUNT,
        )
