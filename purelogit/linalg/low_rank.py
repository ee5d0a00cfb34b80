"""Rank-one changes to a factorization, applied in each solve instead of refactorizing."""

from __future__ import annotations

from collections.abc import Iterable
from math import sumprod
from typing import NamedTuple

from ..core.cholesky import Factorization
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from .kernels import build_unit_vector


class _RankOneUpdate(NamedTuple):
    """The matrix I + `coefficient`·vvᵀ."""

    coefficient: float
    v: Vector


class UpdatedFactorization(Factorization):
    """An immutable factorization whose L⁻¹ is that of `factor`, followed by rank-one updates.

    >>> from purelogit.core.cholesky import Cholesky
    >>> factor = UpdatedFactorization(Cholesky([[4.0], [0.0, 4.0]]))
    >>> factor.solve([4.0, 8.0]), factor.constrain([1.0, 0.0]).solve([4.0, 8.0])
    ([1.0, 2.0], [0.0, 2.0])
    """

    def __init__(self, factor: Factorization) -> None:
        self.diagonal = factor.diagonal
        self.min_pivot_ratio = factor.min_pivot_ratio
        self._base = factor
        self._updates: list[_RankOneUpdate] = []

    def constrain(self, t: Vector) -> UpdatedFactorization:
        """Return a factorization whose solutions x also satisfy t·x = 0."""
        v = self.solve_lower(t)
        return self._append_update(_RankOneUpdate(-1 / sumprod(v, v), v))

    def solve_lower(self, b: Vector) -> list[float]:
        """Return L⁻¹b."""
        return _apply_updates(self._base.solve_lower(b), self._updates)

    def solve_upper(self, b: Vector) -> list[float]:
        """Return L⁻ᵀb."""
        return self._base.solve_upper(_apply_updates(list(b), reversed(self._updates)))

    def compute_inverse_factor(self) -> list[dict[int, float]]:
        """Return vectors s with A⁻¹ = Σ ssᵀ. They do not reflect the constraints."""
        return self._base.compute_inverse_factor()

    def invert(self) -> list[list[float]]:
        """Return A⁻¹ as a list of full rows."""
        size = len(self.diagonal)
        return [self.solve(build_unit_vector(size, j)) for j in range(size)]

    def _append_update(self, update: _RankOneUpdate) -> UpdatedFactorization:
        updated = UpdatedFactorization(self._base)
        updated._updates = [*self._updates, update]
        return updated


def _apply_updates(x: list[float], updates: Iterable[_RankOneUpdate]) -> list[float]:
    for coefficient, v in updates:
        x = combine_columns([x, v], [1.0, coefficient * sumprod(v, x)])
    return x
