"""Refitting nearly the same rows, as for a fold or a resample, without a Hessian of them all.

L-BFGS corrects the Hessian of the earlier fit, and reaches the minimum in a few passes. The proof
that the minimum exists needs no full Hessian either. In `existence`, a Newton step moves the
residuals until they are orthogonal to X. With the gradient of all the rows and the Hessian of a
subset, the step does that by moving the subset's residuals alone, so only they need the test. The
subset's Hessian must be nonsingular, so that no separating direction is zero in all its rows.
"""

from __future__ import annotations

from math import sqrt

from ..core.cholesky import Factorization
from ..core.newton import CONVERGED, NewtonResult, Point, Step, measure_step, solve_newton_step
from ..core.type_aliases import Vector
from ..linalg.kernels import scale_vector
from .basis import build_null_start
from .existence import (
    build_divergence_criteria,
    build_loss,
    find_unproven_pairs,
    is_well_determined,
)
from .lbfgs import Start, run_lbfgs
from .objective import Loss
from .solution import Minimum, PreparedProblem, Solution
from .tolerances import STRICT_PIVOT_RATIO

# A step of this size leaves an error of about 1e-6, even in the coefficient of a rare indicator,
# whose curvature changes most when rows are held out.
LAST_STEP_TOLERANCE = 1e-5
# The largest ratio of the step from the subset's Hessian to the step of L-BFGS. A larger one
# suggests that L-BFGS has missed a direction that lost its curvature, as with a held-out outlier.
MAX_STEP_RATIO = 4.0
ROWS_PER_SUBSET_ROW = 24
MIN_SUBSET_SIZE = 200
MIN_SUBSET_ROWS_PER_COLUMN = 10
MAX_SUBSET_FRACTION = 0.25  # the Hessians of a larger subset would save nothing


class _ScaledFactorization(Factorization):
    """The triangular solves of `scale` times the matrix that `factor` factorizes."""

    def __init__(self, factor: Factorization, scale: float) -> None:
        self._factor = factor
        self._inverse_root = 1 / sqrt(scale)

    def solve_lower(self, b: Vector) -> list[float]:
        """Return L⁻¹b."""
        return scale_vector(self._factor.solve_lower(b), self._inverse_root)

    def solve_upper(self, b: Vector) -> list[float]:
        """Return L⁻ᵀb."""
        return scale_vector(self._factor.solve_upper(b), self._inverse_root)


def build_warm_start(problem: PreparedProblem, solution: Solution) -> Start | None:
    """Return the end of the search for `solution`, if it had the working columns of `problem`."""
    minimum = solution.minimum
    if minimum is None or minimum.rows is not None:
        return None
    if minimum.basis.combinations != problem.basis.combinations:
        return None
    weight_ratio = problem.observations.total_weight / minimum.objective.observations.total_weight
    return Start(minimum.result.beta, _ScaledFactorization(minimum.result.factor, weight_ratio))


def try_refit(problem: PreparedProblem, start: Start) -> Minimum | None:
    """Return the minimum near `start`, or None unless a subset of the rows proves that it exists.

    Its factorization is of the subset's Hessian, so it gives no standard errors.
    """
    loss = build_loss(problem)
    subset = _take_subset(loss, start.beta)
    if subset is None:
        return None
    criteria = build_divergence_criteria(loss.observations, LAST_STEP_TOLERANCE)
    result = run_lbfgs(loss, start.beta, start.factor, criteria)
    proof = _take_subset_step(subset, result.point)
    if proof is None or find_unproven_pairs(subset, proof, 0.0):
        return None

    step_size = measure_step(loss.scales, result.point.beta, result.step)
    subset_fraction = subset.observations.total_weight / loss.observations.total_weight
    estimated_size = subset_fraction * measure_step(loss.scales, result.point.beta, proof.step)
    if not (step_size <= LAST_STEP_TOLERANCE and estimated_size <= MAX_STEP_RATIO * step_size):
        return None
    result = NewtonResult(CONVERGED, result.point, Step(result.step, proof.factor))
    null_beta = build_null_start(problem.basis, problem.null_point.beta)
    return Minimum(problem.basis, loss, result, null_beta)


def _take_subset(loss: Loss, beta: list[float]) -> Loss | None:
    """Return the loss of a small subset of the rows, if that determines every coefficient."""
    observations = loss.observations
    min_size = max(MIN_SUBSET_SIZE, MIN_SUBSET_ROWS_PER_COLUMN * observations.X.column_count)
    rows = observations.sample_rows(max(min_size, observations.row_count // ROWS_PER_SUBSET_ROW))
    if len(rows) > MAX_SUBSET_FRACTION * observations.row_count:
        return None
    subset = Loss(loss.family, observations.take_rows(rows), loss.scales)
    return subset if _take_subset_step(subset, subset.evaluate(beta)) else None


def _take_subset_step(subset: Loss, point: Point) -> NewtonResult | None:
    """Return the step for the gradient at `point`, unless the subset's Hessian is near singular."""
    result = NewtonResult(CONVERGED, point, solve_newton_step(subset, point))
    is_accurate = result.factor.min_pivot_ratio > STRICT_PIVOT_RATIO
    return result if is_accurate and is_well_determined(subset, result) else None
