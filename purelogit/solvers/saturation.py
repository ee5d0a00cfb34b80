"""A loss whose Hessian skips the saturated rows, which in a tall separated table are nearly all.

A row whose margin exceeds m has a curvature below K·exp(−m). Skipping such rows is accurate if
their total is rounding error beside every diagonal entry. Otherwise a larger m is used.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import exp

from ..core.compat import EPS
from ..core.newton import Point
from ..linalg.kernels import LowerTriangle
from .existence import compute_margins
from .objective import Loss

# In log odds. The last is a curvature of 1e-47, with which even a row that is 1e15 times the others
# adds nothing to a Hessian, so it needs no test.
MAX_MARGINS = (45.0, 108.0)
MAX_ACTIVE_FRACTION = 0.5  # of the rows: with more, selecting them saves little
# 4e-10. On the bound of a diagonal entry's relative error, which is about 1e5 times that error.
SKIPPED_CURVATURE_TOLERANCE: float = EPS**0.6


class SaturatedLoss(Loss):
    """A loss whose Hessian comes from the active rows alone, once most rows are saturated."""

    _selection: tuple[Sequence[int], Loss] | None = None  # None for all the rows

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return a new copy of the whole Hessian at `point`."""
        etas = self.blocks.compute_etas(point.beta)
        margins = compute_margins(self.family, self.observations.y, etas)
        for max_margin in MAX_MARGINS:
            rows = [i for i, margin in enumerate(margins) if margin < max_margin]
            if len(rows) >= MAX_ACTIVE_FRACTION * len(margins):
                break
            if rows:
                loss = Loss(self.family, self.observations.take_rows(rows), self.scales)
                hessian = loss.compute_hessian(point)
                if max_margin == MAX_MARGINS[-1] or self._is_accurate(hessian, max_margin):
                    self._selection = (rows, loss)
                    return hessian
        self._selection = None
        return super().compute_hessian(point)

    def get_active_rows(self) -> tuple[Sequence[int], Loss]:
        """Return the rows that gave the last Hessian, and their loss."""
        return self._selection or (range(self.observations.row_count), self)

    def _is_accurate(self, hessian: LowerTriangle, max_margin: float) -> bool:
        """Return whether the rows beyond `max_margin` add only rounding error to `hessian`."""
        curvature = self.family.class_count * exp(-max_margin)
        return all(
            curvature * square <= SKIPPED_CURVATURE_TOLERANCE * row[-1]
            for row, square in zip(hessian, self._column_squares * self.family.predictor_count)
        )

    @cached_property
    def _column_squares(self) -> list[float]:
        return self.observations.X.sum_column_squares(self.observations.weights)
