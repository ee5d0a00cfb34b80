"""A feature map, from rows [1, x1, x2] to a run's columns: applying, checking and inverting it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations

from ...core.divergence import compute_max_norm
from ...core.errors import DataError, Option
from ...core.matrix import Matrix, to_matrix

type FeatureMap = Callable[[Matrix], object]

# The first three rows determine an affine function, and the others test it. They are positive and
# below 1, where logarithms, roots and high powers are all defined.
PROBE_ROWS = Matrix([[1, 0.2, 0.3], [1, 0.9, 0.3], [1, 0.2, 0.8], [1, 0.55, 0.7], [1, 0.75, 0.1]])
AFFINE_TOLERANCE = 1e-4  # relative to the range of a column over the probe rows
MATCH_TOLERANCE = 1e-7  # relative to the largest magnitude in a column
MAX_REFINEMENTS = 4


def apply_feature_map(transform: FeatureMap, X: Matrix) -> Matrix:
    """Return `transform(X)` as a Matrix, which must have one row for each row of X."""
    result = to_matrix(transform(X))
    if len(result) != len(X):
        raise DataError(
            "transform_row_count_mismatch",
            "{transform} returned {count} rows for {expected_count}: it must map each row of its "
            "argument to one row",
            Option("transform"),
            count=len(result),
            expected_count=len(X),
        )
    return result


def check_row_independence(transform: FeatureMap, X: Matrix) -> None:
    """Raise DataError if `transform` maps the first rows of X differently without the others."""
    row_count = (len(X) + 1) // 2
    expected = apply_feature_map(transform, X)[:row_count]
    if not has_matching_entries(apply_feature_map(transform, X[:row_count]), expected):
        raise DataError(
            "transform_depends_on_rows",
            "the result of {transform} for a row depends on the other rows, so the points and the "
            "boundary would be on different scales: fit the scaler once, outside the function",
            Option("transform"),
        )


def has_matching_entries(A: Matrix, B: Matrix) -> bool:
    """Return True if A and B have the same shape and, apart from rounding, the same entries."""
    return A.shape == B.shape and all(
        compute_max_norm(a - b) <= MATCH_TOLERANCE * compute_max_norm(b)
        for a, b in zip(A.columns(), B.columns())
    )


def recover_raw_rows(transform: FeatureMap, X: Matrix) -> Matrix:
    """Return the rows [1, x1, x2] that `transform` maps to X, or raise DataError.

    Two columns of X must be independent affine functions of x1 and x2, such as the features
    themselves or their standardized values. That makes the solution unique.

    >>> def transform(X):
    ...     return [[x1 * x2, 2 * x1 + 1, x2 / 4] for _, x1, x2 in X]
    >>> [round(x, 9) for x in recover_raw_rows(transform, Matrix([[24, 7, 2]])).flat]
    [1.0, 3.0, 8.0]
    """
    try:
        probe_images = to_matrix(transform(PROBE_ROWS))
    except (ArithmeticError, ValueError) as error:
        raise _build_recovery_error() from error
    if probe_images.shape[1] != X.shape[1]:
        raise DataError(
            "transform_column_count_mismatch",
            "{transform} maps [1, x1, x2] to {count} columns, but the run has {expected_count}: "
            "pass the function that built the run's X. For one feature, also pass {points}",
            Option("transform"),
            Option("points"),
            count=probe_images.shape[1],
            expected_count=X.shape[1],
        )
    check_row_independence(transform, PROBE_ROWS)
    indices, jacobian = _select_affine_columns(probe_images)

    # One step solves the affine equations. The others remove its rounding error, which is large
    # if the data are far from the probe rows.
    raw_rows = Matrix([PROBE_ROWS[0]] * len(X))
    for _ in range(MAX_REFINEMENTS):
        images = apply_feature_map(transform, raw_rows)
        if has_matching_entries(images, X):
            return raw_rows
        steps = jacobian.solve((X[:, indices] - images[:, indices]).T).T
        raw_rows += Matrix.zeros(len(X), 1).hstack(steps)
    raise _build_recovery_error()


def _select_affine_columns(probe_images: Matrix) -> tuple[list[int], Matrix]:
    """Return the indices of two independent affine columns, and their derivatives by x1 and x2."""
    gradients = {}
    for index, column in enumerate(probe_images.columns()):
        coefficients = PROBE_ROWS[:3].solve(column[:3])
        value_range = max(column.flat) - min(column.flat)
        if compute_max_norm(PROBE_ROWS @ coefficients - column) < AFFINE_TOLERANCE * value_range:
            gradients[index] = _compute_gradient(column.flat)
    for first, second in combinations(gradients, 2):
        (a, b), (c, d) = gradients[first], gradients[second]
        if abs(a * d - b * c) > AFFINE_TOLERANCE * (abs(a * d) + abs(b * c)):
            return [first, second], Matrix([[a, b], [c, d]])
    raise _build_recovery_error()


def _compute_gradient(values: Sequence[float]) -> list[float]:
    """Return the derivatives by x1 and x2 of an affine function with `values` at the probe rows."""
    return [(values[j] - values[0]) / (PROBE_ROWS[j, j] - PROBE_ROWS[0, j]) for j in (1, 2)]


def _build_recovery_error() -> DataError:
    return DataError(
        "points_not_recoverable",
        "cannot find the rows [1, x1, x2] that {transform} maps to the run's X. Check that it is "
        "the function that built X, including any scaling, and pass the pair (X, y) from before "
        "the transform as {points}",
        Option("transform"),
        Option("points"),
    )
