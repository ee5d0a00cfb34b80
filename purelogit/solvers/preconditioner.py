"""An approximate inverse of a penalized Hessian, at the cost of about one pass over the rows.

Each linear predictor is treated alone. Its Hessian is XᵀWX + Λ, for the curvature W and the penalty
Λ. Eliminating the intercept centers the other columns on their means under W, which removes what
they have in common. Of what remains, the *block columns*, which may be nearly collinear, are
approximated by their covariance times ΣW, and the other columns by the diagonal.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import log2, sqrt, sumprod
from typing import NamedTuple

from ..core.cholesky import Cholesky
from ..core.newton import Point
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.column_groups import ColumnGroup
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import LowerTriangle, apply_weights, scale_vector, sum_vectors
from .approximate_loss import ApproximateLoss
from .families import Family
from .objective import RowBlock, split_by_predictor
from .tolerances import ROUNDING_BOUND

type LinearOperator = Callable[[Vector], list[float]]

MAX_BLOCK_COLUMNS = 1000  # numeric columns whose covariance is worth factorizing at every step
# With splines, which are well scaled and gain less, the covariance may have this many entries for
# each row and linear predictor.
MAX_SPLINE_BLOCK_ENTRIES = 30
# Of a diagonal entry. Centering would leave only rounding error of a nearly constant column.
MIN_CENTERED_FRACTION = 0.01


class CurvatureSums(NamedTuple):
    """Σw, and Σwx and Σwx² for each column x, where w is one linear predictor's curvature."""

    total: float
    sums: Vector
    squares: Vector


class ColumnCovariance:
    """The covariance of the block columns in the sample of `loss`, computed once for all steps.

    Without an intercept, the columns are not centered. `is_ridge` is False under an L1 penalty.
    """

    def __init__(self, loss: ApproximateLoss, is_ridge: bool) -> None:
        self.loss = loss
        self._is_ridge = is_ridge

    @cached_property
    def has_intercept(self) -> bool:
        """Whether column 0 is 1 in every row."""
        values = dict(self.loss.observations.X.dense_columns).get(0)
        return values is not None and values.count(1.0) == len(values)

    @cached_property
    def block(self) -> tuple[list[int], LowerTriangle]:
        """The block columns that are nonzero in the sample, and their covariance."""
        sample = self.loss.sample
        columns = [j for j in self._select_columns() if j or not self.has_intercept]
        X = sample.X.select_columns(columns)
        scale = 1 / sample.total_weight
        gram = X.gram(sample.weights)
        means = [0.0] * len(columns)
        if self.has_intercept:
            means = scale_vector(X.sum_columns(sample.weights), scale)
        positions = [m for m, row in enumerate(gram) if row[m]]
        lower = []
        for a in positions:
            row = [scale * gram[a][b] - means[a] * means[b] for b in positions if b <= a]
            row[-1] = abs(row[-1]) + ROUNDING_BOUND * means[a] * means[a]  # keeps it positive
            lower.append(row)
        return [columns[m] for m in positions], lower

    def _select_columns(self) -> Sequence[int]:
        """Return all of a ridge's columns if they are few, else the numeric ones unless too many.

        The levels of a factor sum to the intercept. A ridge curves that direction, but a lasso does
        not, and its steps along it would leave the orthant.
        """
        X = self.loss.observations.X
        if self._is_ridge and X.column_count * X.column_count <= X.row_count:
            return range(X.column_count)
        columns = X.numeric_columns
        max_count: float = MAX_BLOCK_COLUMNS
        if len(columns) > len(X.dense_columns):  # some are spline columns
            eta_count = X.row_count * self.loss.family.predictor_count
            max_count = sqrt(MAX_SPLINE_BLOCK_ENTRIES * eta_count)
        return columns if len(columns) <= max_count else []


class _PredictorInverse(NamedTuple):
    """One linear predictor's part. `reciprocals` is 0 where a coefficient is not free.

    `factor` is for the block `columns`, and its solutions must be multiplied by `factor_scale`.
    """

    means: Vector
    reciprocals: Vector
    columns: Sequence[int]
    factor: Cholesky
    factor_scale: float

    def multiply(self, r: Vector) -> list[float]:
        """Return the approximate H⁻¹r."""
        intercept_entry = r[0]
        centered = [r_j - mean * intercept_entry for r_j, mean in zip(r, self.means)]
        z = multiply_elementwise(self.reciprocals, centered)
        right_side = [centered[j] if self.reciprocals[j] else 0.0 for j in self.columns]
        for j, z_j in zip(self.columns, self.factor.solve(right_side)):
            z[j] = self.factor_scale * z_j if self.reciprocals[j] else 0.0
        z[0] -= sumprod(self.means, z)
        return z


def compute_curvature_sums(loss: ApproximateLoss, point: Point) -> list[CurvatureSums]:
    """Return the sums of each linear predictor at `point`, ignoring any coupling between rows."""
    p = loss.observations.X.column_count
    totals = loss.blocks.sum(_sum_block_curvature, loss.family, point.beta)
    return [
        CurvatureSums(row[0], row[1 : p + 1], row[p + 1 :])
        for row in split_by_predictor(totals, 2 * p + 1)
    ]


def build_preconditioner(
    covariance: ColumnCovariance,
    curvature_sums: Sequence[CurvatureSums],
    penalty_diagonal: Vector,
    is_free: Sequence[bool],
) -> LinearOperator:
    """Return an approximate H⁻¹ for the coefficients where `is_free`, and 0 for the others."""
    p = len(is_free) // len(curvature_sums)
    block_columns, lower = covariance.block
    positions = [m for m, j in enumerate(block_columns) if any(is_free[j::p])]
    columns = [block_columns[m] for m in positions]
    max_total = max([sums.total for sums in curvature_sums]) or 1.0
    factors: dict[float, Cholesky] = {}
    inverses = []
    for start, sums in zip(range(0, len(is_free), p), curvature_sums):
        penalties = penalty_diagonal[start : start + p]
        total = sums.total or max_total
        # Classes whose total curvatures round to the same power of 2 share one factorization.
        rounded_total = max_total * 2.0 ** round(log2(total) - log2(max_total))
        if rounded_total not in factors:
            block = [[rounded_total * lower[a][b] for b in positions if b <= a] for a in positions]
            for row, j in zip(block, columns):
                row[-1] += penalties[j]
            factors[rounded_total] = Cholesky(block)
        should_center = covariance.has_intercept and is_free[start]
        means, diagonal = _center_diagonal(sums) if should_center else ([0.0] * p, sums.squares)
        reciprocals = [
            1.0 / ((h + penalty) or 1.0) if free else 0.0
            for h, penalty, free in zip(diagonal, penalties, is_free[start : start + p])
        ]
        factor = factors[rounded_total]
        inverses.append(
            _PredictorInverse(means, reciprocals, columns, factor, rounded_total / total)
        )

    def precondition(r: Vector) -> list[float]:
        z = []
        for inverse, part in zip(inverses, split_by_predictor(r, p)):
            z += inverse.multiply(part)
        return z

    return precondition


def _center_diagonal(sums: CurvatureSums) -> tuple[Vector, Vector]:
    """Return each column's mean, and Σw(x − mean)². The intercept is not centered."""
    total = sums.total or 1.0
    means = [0.0] + [column_sum / total for column_sum in sums.sums[1:]]
    max_fraction = 1 - MIN_CENTERED_FRACTION
    return means, [
        square - max_fraction * mean * column_sum
        for square, mean, column_sum in zip(sums.squares, means, sums.sums)
    ]


def _sum_block_curvature(block: RowBlock, family: Family, beta: Vector) -> list[float]:
    """Return the fields of `CurvatureSums`, end to end, for each linear predictor in turn."""
    X = block.load_matrix(family.predictor_count)
    squares = X.map_values(lambda values: multiply_elementwise(values, values))
    # A group of indicators is its own square, so one product serves both of its sums.
    shared_groups = [group for group in X.compressed_groups if group in squares.compressed_groups]

    def build_matrix(groups: Sequence[ColumnGroup]) -> ColumnMatrix:
        return ColumnMatrix(X.row_count, X.column_count, groups)

    indicators = build_matrix(shared_groups)
    remainders = [
        build_matrix([group for group in matrix.groups if group not in shared_groups])
        for matrix in (X, squares)
    ]
    entries = []
    for row in block.compute_curvature(family, beta):
        w = apply_weights(row[-1], block.weights)
        entries.append(sum(w))
        indicator_sums = indicators.rmatvec(w)
        for remainder in remainders:
            entries += sum_vectors([indicator_sums, remainder.rmatvec(w)])
    return entries
