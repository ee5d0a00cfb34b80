"""Penalties and constraints. Each wraps an objective, and adds to its value and derivatives."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.linalg.low_rank"]

from collections.abc import Iterable, Sequence
from math import sqrt, sumprod

from ..core.cholesky import Factorization
from ..core.compat import MAX_EXP_VALUE
from ..core.newton import Point
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.kernels import LowerTriangle, scale_vector
from ..linalg.low_rank import UpdatedFactorization
from .objective import RegressionObjective


class Penalty(RegressionObjective):
    """The objective `inner` plus a term, which `penalize` and `add_curvature` define."""

    def __init__(self, inner: RegressionObjective) -> None:
        super().__init__(inner.family, inner.blocks, inner.scales)
        self.inner = inner
        self.has_exact_hessian = inner.has_exact_hessian

    def penalize(self, point: Point) -> Point:
        """Return the inner objective's `point` with this term's value and gradient added."""
        return point

    def add_curvature(self, lower: LowerTriangle, indices: Sequence[int] | None) -> None:
        """Add this term's Hessian, or its part for `indices`, to `lower`."""

    def evaluate(self, beta: list[float]) -> Point:
        """Return the penalized value and gradient at `beta`."""
        return self.penalize(self.inner.evaluate(beta))

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return the penalized Hessian at `point`, or its part for ascending `indices`."""
        lower = self.inner.compute_hessian(point, indices)
        self.add_curvature(lower, indices)
        return lower

    def compute_trusted_fraction(self, point: Point, trial: Point) -> float:
        """Return the inner objective's trusted fraction of the step from `point` to `trial`."""
        return self.inner.compute_trusted_fraction(point, trial)


class ElasticNet(Penalty):
    """Σⱼ l1ⱼ|βⱼ| + ½Σⱼ l2ⱼβⱼ². The gradient and Hessian omit the L1 term, and `l1` may be empty."""

    def __init__(self, inner: RegressionObjective, l1: Vector, l2: Vector) -> None:
        super().__init__(inner)
        self.l1 = l1
        self.l2 = l2

    def penalize(self, point: Point) -> Point:
        """Return `point` with both terms added to its value, and the L2 term to its gradient."""
        l1_value = sum([strength * abs(b) for strength, b in zip(self.l1, point.beta)])
        l2_gradient = multiply_elementwise(self.l2, point.beta)
        return point.add_penalty(l1_value + sumprod(l2_gradient, point.beta) / 2, l2_gradient)

    def add_curvature(self, lower: LowerTriangle, indices: Sequence[int] | None) -> None:
        """Add `l2` to the diagonal of `lower`."""
        if indices is None:
            indices = range(len(lower))
        for row, index in zip(lower, indices):
            row[-1] += self.l2[index]
        if self.family.predictor_count == self.family.class_count:
            self._add_shift_curvature(lower, indices)

    def _add_shift_curvature(self, lower: LowerTriangle, indices: Sequence[int]) -> None:
        """Add curvature along each shift of a column's coefficient in all the classes at once.

        Without a baseline class such a shift changes no probability, so steps would drift along it.
        """
        column_count = self.observations.X.column_count
        positions_by_column: dict[int, list[int]] = {}
        for position, index in enumerate(indices):
            if not (self.l1 and self.l1[index]):  # an L1 penalty determines the shift itself
                positions_by_column.setdefault(index % column_count, []).append(position)
        for positions in positions_by_column.values():
            curvature = min([lower[m][m] for m in positions])
            for count, m in enumerate(positions, 1):
                for k in positions[:count]:
                    lower[m][k] += curvature


class Constrained(Penalty):
    """Newton steps keep t·β constant for each t in `contrasts`, and βⱼ for j in `fixed_indices`.

    Each contrast must be scaled so that t·β has a standard error of 1.
    """

    def __init__(
        self,
        inner: RegressionObjective,
        contrasts: Sequence[Vector],
        fixed_indices: Sequence[int] = (),
    ) -> None:
        super().__init__(inner)
        self.contrasts = contrasts
        self.fixed_indices = fixed_indices

    def add_curvature(self, lower: LowerTriangle, indices: Sequence[int] | None) -> None:
        """Make the curvature of each fixed coefficient huge, and add ttᵀ for each contrast."""
        for j in self.fixed_indices:
            lower[j][j] = sqrt(MAX_EXP_VALUE)
        for t in self.contrasts:  # this changes no step, but H may be singular along t
            for row, t_j in zip(lower, t):
                if t_j:
                    row[:] = [entry + t_j * t_k for entry, t_k in zip(row, t)]

    def factorize_hessian(self, point: Point) -> Factorization:
        """Return a factorization at `point` whose solutions satisfy the constraints."""
        factor = UpdatedFactorization(super().factorize_hessian(point))
        for t in self.contrasts:
            factor = factor.constrain(t)
        return factor


def constrain_contrasts(
    objective: RegressionObjective, factor: Factorization, contrasts: Iterable[Vector]
) -> Constrained:
    """Return `objective` with each t·β held constant. `factor` is the Hessian's at the minimum."""
    scaled_contrasts = []
    fixed_indices = []
    for t in contrasts:
        if len(t) - t.count(0.0) == 1:  # fixing a single coefficient is cheaper
            fixed_indices.append(t.index(1.0))
        else:
            standard_error = sqrt(sumprod(t, factor.solve(t)))
            scaled_contrasts.append(scale_vector(t, 1 / standard_error))
    return Constrained(objective, scaled_contrasts, fixed_indices)
