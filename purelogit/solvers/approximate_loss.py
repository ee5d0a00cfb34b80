"""The exact loss with a cheap Hessian, for preconditioning and for approximate fits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import sumprod

from ..core.cholesky import expand_symmetric
from ..core.newton import VALUE_ROUNDING, Point
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.kernels import LowerTriangle, apply_weights, subtract_vectors
from .families import Family
from .objective import Loss, Observations, RegressionObjective, RowBlock

MIN_SAMPLE_SIZE = 2000
ROWS_PER_SAMPLED_ROW = 10


class ApproximateLoss(RegressionObjective):
    """`loss`, with its last point and Hessian cached so that the next penalty starts at no cost.

    With `should_cache_hessian`, the whole Hessian is formed, from a sample if the table is tall,
    and serves any working set until the loss has changed by half. Meanwhile, each new gradient
    corrects the sampling error of a sample's Hessian.
    """

    def __init__(self, loss: Loss, should_cache_hessian: bool) -> None:
        super().__init__(loss.family, loss.blocks, loss.scales)
        self.loss = loss
        self._should_cache_hessian = should_cache_hessian
        self._last_point: Point | None = None
        self._hessian: LowerTriangle = []
        self._loss_at_hessian = 0.0

    def evaluate(self, beta: list[float]) -> Point:
        """Return the exact loss and its gradient at `beta`."""
        if self._last_point is None or self._last_point.beta != beta:
            point = self.loss.evaluate(beta)
            if self._last_point is not None and self._hessian and self.is_sampled:
                self._hessian = _update_by_bfgs(self._hessian, self._last_point, point)
            self._last_point = point
        return self._last_point

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return an approximate Hessian at `point`, or its part for ascending `indices`."""
        if not self._should_cache_hessian:
            return self.loss.compute_hessian(point, indices)
        is_stale = abs(point.loss - self._loss_at_hessian) > point.loss / 2
        if not self._hessian or (is_stale and self.family.is_classifier):
            self._hessian = self._estimate_hessian(point)
            self._loss_at_hessian = point.loss
        if indices is None:
            return [row[:] for row in self._hessian]
        return [[self._hessian[j][k] for k in indices[: m + 1]] for m, j in enumerate(indices)]

    def compute_trusted_fraction(self, point: Point, trial: Point) -> float:
        """Return the loss's trusted fraction of the step from `point` to `trial`."""
        return self.loss.compute_trusted_fraction(point, trial)

    def multiply_hessian(self, point: Point, v: Vector) -> list[float]:
        """Return Hv for the exact Hessian at `point`."""
        return self.loss.multiply_hessian(point, v)

    def compute_hessian_diagonal(self, point: Point) -> list[float]:
        """Return the diagonal of the Hessian at `point`, ignoring any coupling between rows."""
        return _compute_diagonal(self.loss, point)

    @property
    def is_sampled(self) -> bool:
        """Whether the table is tall enough for `sample` to omit rows."""
        return self._sample_loss is not self.loss

    @property
    def sample(self) -> Observations:
        """A reweighted sample of a tall table's rows, or else all the rows."""
        return self._sample_loss.observations

    @cached_property
    def _sample_loss(self) -> Loss:
        """An estimate of the loss from a sample of a tall table's rows, or else the loss itself."""
        row_count = self.observations.row_count
        sample_size = max(row_count // ROWS_PER_SAMPLED_ROW, MIN_SAMPLE_SIZE)
        rows = self.observations.sample_rows(sample_size)
        return self.loss.take_sample(rows) if 2 * len(rows) < row_count else self.loss

    def _estimate_hessian(self, point: Point) -> LowerTriangle:
        hessian = self._sample_loss.compute_hessian(point)
        if self.is_sampled:  # the sample can miss a rare level
            estimates = _compute_diagonal(self._sample_loss, point)
            for row, estimate, entry in zip(
                hessian, estimates, _compute_diagonal(self.loss, point)
            ):
                if not 2 * estimate > entry:
                    row[-1] += entry - estimate
        return hessian


def _update_by_bfgs(lower: LowerTriangle, old: Point, new: Point) -> LowerTriangle:
    """Return the Hessian `lower`, corrected to agree with the gradients at `old` and `new`.

    For the step s and the change y in the gradient, that is H + yyᵀ/(s·y) − (Hs)(Hs)ᵀ/(s·Hs).
    """
    s = subtract_vectors(new.beta, old.beta)
    y = subtract_vectors(new.gradient, old.gradient)
    Hs = [sumprod(row, s) for row in expand_symmetric(lower)]
    actual, predicted = sumprod(s, y), sumprod(s, Hs)
    if not min(actual, predicted) > VALUE_ROUNDING * new.loss:
        return lower
    return [
        combine_columns([row, y, Hs], [1.0, y_j / actual, -Hs_j / predicted])
        for row, y_j, Hs_j in zip(lower, y, Hs)
    ]


def _compute_diagonal(loss: Loss, point: Point) -> list[float]:
    return loss.blocks.sum(_compute_block_diagonal, loss.family, point.beta)


def _compute_block_diagonal(block: RowBlock, family: Family, beta: Vector) -> list[float]:
    X = block.load_matrix()
    diagonal = []
    for row in block.compute_curvature(family, beta):
        diagonal.extend(X.sum_column_squares(apply_weights(row[-1], block.weights)))
    return diagonal
