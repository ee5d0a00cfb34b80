"""The bounded memory of a streaming fit: a quadratic summary of past rows, and buffers of rows."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from math import sumprod
from typing import NamedTuple

from ..core.cholesky import expand_symmetric
from ..core.newton import Point
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    apply_weights,
    build_selector,
    subtract_vectors,
    to_array,
)
from .objective import Loss, Observations, RegressionObjective
from .penalties import Penalty

# The quadratic is stale once the squared move of β in its metric exceeds this fraction of the
# loss. The scores of its rows have then moved by about 0.25 in log-odds.
STALE_LOSS_FRACTION = 0.02


class QuadraticSummary(NamedTuple):
    """The second-order expansion, about `beta`, of the loss of rows that are no longer stored.

    `mean_beta` is the weighted mean of the coefficients at which those rows were expanded.
    """

    beta: list[float]
    loss: float
    gradient: list[float]
    hessian: Sequence[Vector]
    total_weight: float
    mean_beta: list[float]

    def multiply_hessian(self, vector: Vector) -> list[float]:
        """Return the Hessian times `vector`."""
        return [sumprod(row, vector) for row in self.hessian]

    def is_stale_at(self, beta: Vector) -> bool:
        """Return True if `beta` is too far from where the rows were expanded."""
        beta_change = subtract_vectors(beta, self.mean_beta)
        quadratic_form = sumprod(self.multiply_hessian(beta_change), beta_change)
        return quadratic_form > STALE_LOSS_FRACTION * self.loss


def summarize_loss(
    loss: Loss, sampled_loss: Loss, beta: list[float], earlier: QuadraticSummary | None
) -> QuadraticSummary:
    """Return `earlier` plus the expansion of `loss` about `beta`.

    The Hessian comes from `sampled_loss`, which may have a weighted sample of the same rows.
    """
    point = SummarizedLoss(loss, earlier).evaluate(beta)
    hessian = expand_symmetric(SummarizedLoss(sampled_loss, earlier).compute_hessian(point))
    total_weight = loss.observations.total_weight
    mean_beta = beta
    if earlier is not None:
        total_weight += earlier.total_weight
        fraction = earlier.total_weight / total_weight
        mean_beta = combine_columns([earlier.mean_beta, beta], [fraction, 1.0 - fraction])
    return QuadraticSummary(beta, point.loss, point.gradient, hessian, total_weight, mean_beta)


class SummarizedLoss(Penalty):
    """The loss of the stored rows, plus the `summary` of the earlier ones if there is one."""

    def __init__(self, inner: RegressionObjective, summary: QuadraticSummary | None) -> None:
        super().__init__(inner)
        self.summary = summary

    def penalize(self, point: Point) -> Point:
        """Return `point` with the summary added. It counts as loss, not as a penalty."""
        summary = self.summary
        if summary is None:
            return point
        beta_change = subtract_vectors(point.beta, summary.beta)
        gradient_change = summary.multiply_hessian(beta_change)
        loss = (
            summary.loss
            + sumprod(summary.gradient, beta_change)
            + sumprod(gradient_change, beta_change) / 2
        )
        gradient = [a + b + c for a, b, c in zip(point.gradient, summary.gradient, gradient_change)]
        return Point(point.beta, point.value + loss, gradient, point.loss + loss, point.hessian)

    def add_curvature(self, lower: LowerTriangle, indices: Sequence[int] | None) -> None:
        """Add the summary's Hessian, or its submatrix at `indices`, to `lower`."""
        if self.summary is None:
            return
        if indices is None:
            indices = range(len(lower))
        for row, j in zip(lower, indices):
            summary_row = self.summary.hessian[j]
            row[:] = [entry + summary_row[k] for entry, k in zip(row, indices)]


class RowBuffer:
    """Weighted rows of a design matrix, stored by column."""

    def __init__(self, column_count: int) -> None:
        self.columns = [array("d") for _ in range(column_count)]
        self.y: list[float] = []
        self.weights = array("d")

    def __len__(self) -> int:
        return len(self.y)

    def extend(self, columns: Sequence[Vector], y: Vector, weights: Vector) -> None:
        """Append the rows whose values are in `columns`."""
        for stored, values in zip(self.columns, columns):
            stored.extend(values if isinstance(values, array) else to_array(values))
        self.y.extend(y)
        self.weights.extend(to_array(weights))

    def concatenate(self, other: RowBuffer) -> RowBuffer:
        """Return a new buffer of these rows, followed by those of `other`."""
        result = RowBuffer(len(self.columns))
        for part in (self, other):
            result.extend(part.columns, part.y, part.weights)
        return result

    def replace_weights(self, weights: array[float]) -> RowBuffer:
        """Return a buffer of the same columns, which it shares, and of these `weights`."""
        result = copy(self)
        result.weights = weights
        return result

    def to_observations(self, centers: Vector) -> Observations:
        """Return the rows, with `centers` subtracted from the columns."""
        # The solver's inner loops are much faster on lists than on arrays.
        X = ColumnMatrix.from_columns(len(self), [values.tolist() for values in self.columns])
        return Observations(X.subtract_centers(centers), self.y, self.weights)

    def take_rows(self, indices: Sequence[int], weights: Vector | None = None) -> RowBuffer:
        """Return a new buffer of the rows at `indices`. If given, `weights` replaces theirs."""
        result = RowBuffer(len(self.columns))
        select = build_selector(indices)
        columns = [select(values) for values in self.columns]
        result.extend(columns, select(self.y), select(self.weights) if weights is None else weights)
        return result


class RowSampler:
    """A systematic sample of each class, drawn in proportion to the rows' masses.

    A row's mass is its weight times its `importance`. Each selected row is reweighted, so that the
    loss of the sample is an unbiased estimate of the whole loss. The sampling rate is that which
    leaves `rows_per_class` rows of `buffer`.
    """

    def __init__(self, buffer: RowBuffer, importance: Vector | None, rows_per_class: int) -> None:
        masses = apply_weights(buffer.weights, importance)
        self._intervals: dict[float, float] = defaultdict(float)  # an unseen class keeps every row
        self._accumulated: dict[float, float] = defaultdict(float)
        for k in set(buffer.y):
            class_masses = [mass for y, mass in zip(buffer.y, masses) if y == k]
            self._intervals[k] = _compute_sampling_interval(class_masses, rows_per_class)
            self._accumulated[k] = self._intervals[k] / 2

    def sample_rows(self, buffer: RowBuffer, importance: Vector | None) -> RowBuffer:
        """Return the sample of `buffer`, which continues that of any earlier call."""
        intervals = self._intervals
        accumulated = self._accumulated
        indices = []
        weights = []
        for row, (k, mass) in enumerate(zip(buffer.y, apply_weights(buffer.weights, importance))):
            accumulated[k] += mass
            if mass and accumulated[k] >= intervals[k]:
                represented_mass = max(mass, intervals[k])
                accumulated[k] -= represented_mass
                indices.append(row)
                weights.append(represented_mass / (importance[row] if importance else 1.0))
        return buffer.take_rows(indices, weights)


def _compute_sampling_interval(masses: list[float], sample_size: int) -> float:
    """Return the mass that each sampled row represents, or 0 if every row can be kept.

    A row of over twice that mass is always selected and represents only itself.
    """
    while len(masses) > sample_size > 0:
        interval = sum(masses) / sample_size
        small_masses = [mass for mass in masses if mass <= 2 * interval]
        if len(small_masses) == len(masses):
            return interval
        sample_size -= len(masses) - len(small_masses)
        masses = small_masses
    return 0.0
