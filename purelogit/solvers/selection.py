"""The size rules that choose how a penalized fit solves for its Newton steps.

An unpenalized fit has no choice: its standard errors need the exact Hessian.
"""

from __future__ import annotations

from enum import Enum, auto

from ..linalg.column_matrix import ColumnMatrix

# Limits on the number of coefficients.
MAX_CHOLESKY_SIZE = 200  # with more, conjugate gradients are faster
MAX_TALL_CHOLESKY_SIZE = 300  # for a tall X, a Hessian saves the many passes of a weak ridge
MAX_CHOLESKY_FALLBACK = 3000  # up to this, Cholesky takes over if conjugate gradients fail

# A Hessian costs the square of the number of linear predictors, and a product Hv does not. With
# more than this many, a ridge does not use the higher limit for a tall X.
MAX_TALL_RIDGE_PREDICTORS = 10
MIN_ROWS_PER_COEFFICIENT = 5  # for X to count as tall
MIN_DENSE_FRACTION = 0.25  # of the columns that are numeric, for X to count as dense
MIN_EXCESS_COLUMNS = 20  # over the number of rows, for the rotation into the row space to pay


class Solver(Enum):
    """A way to minimize a penalized loss."""

    EXACT_HESSIAN = auto()  # Cholesky; for a lasso, on the Hessian of a working set
    APPROXIMATE_HESSIAN = auto()  # the same, with a stale or sampled Hessian
    CONJUGATE_GRADIENT = auto()  # only products Hv, with no p × p matrix
    ROW_SPACE = auto()  # a ridge, as an equivalent problem with at most n columns


def is_hessian_small(X: ColumnMatrix, predictor_count: int) -> bool:
    """Return whether forming and factorizing the whole Hessian is the faster method."""
    tall_limit = min(MAX_TALL_CHOLESKY_SIZE, X.row_count // MIN_ROWS_PER_COEFFICIENT)
    return X.column_count * predictor_count <= max(MAX_CHOLESKY_SIZE, tall_limit)


def select_solver(
    X: ColumnMatrix, predictor_count: int, *, has_l1: bool, is_approximate: bool
) -> list[Solver]:
    """Return the cheapest solver for the problem, followed by the fallbacks if it fails.

    `is_approximate` says that an approximate minimum is enough, as it is for choosing a penalty.
    """
    is_dense = len(X.numeric_columns) > MIN_DENSE_FRACTION * X.column_count
    if is_dense and not has_l1 and X.column_count > X.row_count + MIN_EXCESS_COLUMNS:
        return [Solver.ROW_SPACE]

    is_small = is_hessian_small(X, predictor_count)
    if not has_l1 and predictor_count > MAX_TALL_RIDGE_PREDICTORS:
        is_small = X.column_count * predictor_count <= MAX_CHOLESKY_SIZE
    solvers = []
    # A lasso on dense columns forms only the Hessian of its working set, however wide X is.
    if not (is_small or (has_l1 and is_dense)):
        solvers.append(Solver.CONJUGATE_GRADIENT)
    elif is_approximate:
        solvers.append(Solver.APPROXIMATE_HESSIAN)
    if is_dense or X.column_count * predictor_count <= MAX_CHOLESKY_FALLBACK:
        solvers.append(Solver.EXACT_HESSIAN)
        if not has_l1:  # the rotation also resolves nearly identical columns
            solvers.append(Solver.ROW_SPACE)
    return solvers
