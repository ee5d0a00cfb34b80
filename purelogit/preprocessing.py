"""Preparing X and y for the textbook runs: a train-test split, standardization and polynomials."""

from __future__ import annotations

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

from .core.arguments import to_integer, to_training_data
from .core.conversion import to_finite_float
from .core.errors import DataError, Option, ShapeError
from .core.matrix import Matrix, build_matrix, to_matrix
from .core.random_numbers import generate_permutations
from .core.textbook_types import ColumnLike, MatrixLike
from .core.vectors import multiply_elementwise

__all__ = ["Scaler", "expand_polynomial", "fit_scaler", "split_train_test"]

MAX_DEGREE = 100
MAX_ENTRIES = 20_000_000  # a Matrix takes 32 bytes for each


class Scaler(NamedTuple):
    """The mean and the scale of each column of the training rows: 0 and 1 for a constant one."""

    means: tuple[float, ...]
    scales: tuple[float, ...]

    def transform(self, X: MatrixLike) -> Matrix:
        """Return X with each entry x replaced by (x − mean) / scale, for its column."""
        X = to_matrix(X)
        if X.shape[1] != len(self.means):
            raise ShapeError(
                "column_count_mismatch",
                "X has {actual} columns, but the scaler was fitted to {expected}",
                actual=X.shape[1],
                expected=len(self.means),
            )
        entries = [
            (x - mean) / scale
            for row in X.tolist()
            for x, mean, scale in zip(row, self.means, self.scales)
        ]
        return build_matrix(entries, X.shape)


def split_train_test(
    X: MatrixLike, y: ColumnLike, test_fraction: float = 0.25, seed: int = 0
) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """Return X_train, X_test, y_train and y_test, each in a random order that `seed` determines.

    The split is stratified: the test set has `test_fraction` of each class, to within one row.

    >>> X_train, X_test, y_train, y_test = split_train_test([[1]] * 8, [0, 1] * 4)
    >>> len(X_train), sorted(y_test.flat)
    (6, [0.0, 1.0])
    """
    X, y = to_training_data(X, y)
    test_count = _count_test_rows(len(X), test_fraction)
    permutations = generate_permutations(len(X), to_integer(seed, "seed"))
    order = next(permutations)
    offset = next(permutations)[0]
    # Evenly spaced rows of the list sorted by y, from a random offset, take a part of each class.
    rows_by_label = sorted(order, key=y.tolist().__getitem__)
    test_rows = {rows_by_label[(k * len(X) + offset) // test_count] for k in range(test_count)}

    train = [row for row in order if row not in test_rows]
    test = [row for row in order if row in test_rows]
    return X[train], X[test], y[train], y[test]


def fit_scaler(X: MatrixLike) -> Scaler:
    """Return the Scaler that gives each column of X mean 0 and variance 1, unless it is constant.

    Fit it to the training rows only, and use it to transform both those and the test rows.

    >>> fit_scaler([[1, 10], [1, 30]]).transform([[1, 10], [1, 50]])
    Matrix([[1.0, -1.0], [1.0, 3.0]])
    """
    means = []
    scales = []
    for column in to_matrix(X).T.tolist():
        mean, scale = 0.0, 1.0
        if min(column) < max(column):
            mean = math.fsum(column) / len(column)
            scale = math.dist(column, [mean] * len(column)) / math.sqrt(len(column))
        means.append(mean)
        scales.append(scale)
    return Scaler(tuple(means), tuple(scales))


def expand_polynomial(X: MatrixLike, degree: int) -> Matrix:
    """Return a column of ones, then each product of up to `degree` features, by increasing degree.

    The features are the columns of X, apart from its own column of ones.

    >>> expand_polynomial([[1, 2, 3]], 2)
    Matrix([[1.0, 2.0, 3.0, 4.0, 6.0, 9.0]])
    """
    X = to_matrix(X)
    degree = to_integer(degree, "degree", minimum=1)
    ones = [1.0] * len(X)
    features = X.T.tolist()
    if ones in features:
        features.remove(ones)
    _check_expansion_size(len(X), len(features), degree)

    columns = [ones]
    previous: dict[tuple[int, ...], list[float]] = {(): ones}
    for power in range(1, degree + 1):
        # A monomial is the indices of its factors: (0, 0, 1) is x₁²x₂.
        previous = {
            monomial: multiply_elementwise(previous[monomial[:-1]], features[monomial[-1]])
            for monomial in combinations_with_replacement(range(len(features)), power)
        }
        columns += previous.values()
    entries = [x for row in zip(*columns) for x in row]
    return build_matrix(entries, (len(X), len(columns)))


def _count_test_rows(row_count: int, test_fraction: float) -> int:
    """Return the size of the test set, or raise DataError if either set would be empty."""
    test_count = round(to_finite_float(test_fraction, "test_fraction") * row_count)
    if not 0 < test_count < row_count:
        raise DataError(
            "invalid_test_fraction",
            "{test_fraction} leaves no {kind} rows among {row_count}: it must lie between 0 and 1, "
            "and leave a row on each side",
            Option("test_fraction", test_fraction),
            kind="test" if test_count <= 0 else "training",
            row_count=row_count,
        )
    return test_count


def _check_expansion_size(row_count: int, feature_count: int, degree: int) -> None:
    if degree > MAX_DEGREE or row_count * math.comb(feature_count + degree, degree) > MAX_ENTRIES:
        raise DataError(
            "polynomial_too_large",
            "degree {value} in {feature_count} features is past the limit of degree {max_degree} "
            "or of {max_entries:,} entries: use a lower {degree}, or fewer features",
            Option("degree"),
            feature_count=feature_count,
            value=degree,
            max_degree=MAX_DEGREE,
            max_entries=MAX_ENTRIES,
        )
