"""The profile likelihood of a coefficient that separated data do not determine.

With the coefficient held at c, the limit of the loss is a convex function of c that never rises in
one direction. If the other coefficients can separate the same rows alone, it is constant. Otherwise
it gives the interval one finite limit. Which rows overlap does not depend on c.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from ..core.compat import EPS
from ..core.errors import ConvergenceError
from ..core.newton import MAX_ITERATIONS, NewtonResult, build_convergence_error
from ..core.vectors import combine_columns
from ..linalg.kernels import build_unit_vector
from ..solvers.lbfgs import find_minimum
from ..solvers.objective import Loss
from ..solvers.solution import CoefficientIndex, Minimum, Solution
from ..solvers.solve import fit_submodel
from .distributions import Z_95, compute_chi_squared_tail

LOSS_TOLERANCE = EPS**0.3  # 2e-5. A last Newton step squares the error.
MAX_DOUBLINGS = 60
MAX_HALVINGS = 60


class OneSidedProfile(NamedTuple):
    """A 95% interval, with None for an infinite limit, and the likelihood-ratio p-value of 0."""

    conf_low: float | None
    conf_high: float | None
    p_value: float | None


def compute_one_sided_profile(solution: Solution, coefficient: CoefficientIndex) -> OneSidedProfile:
    """Return the interval and the test of a `coefficient` of `solution` that is not estimable.

    It has neither if rounding defeats the search, which must not cost the fit its other results.
    That can happen to an intercept beside timestamps, since 0 is then far from the data.
    """
    try:
        return _compute_profile(solution, coefficient)
    except ConvergenceError:
        return OneSidedProfile(None, None, None)


def _compute_profile(solution: Solution, coefficient: CoefficientIndex) -> OneSidedProfile:
    predictor, column = coefficient
    columns = [*(j for j in solution.kept_columns if j != column), column]
    separation, minimum = fit_submodel(solution, columns, [coefficient])
    is_constant = separation.excluded_pairs >= solution.separation.excluded_pairs
    if minimum is None or is_constant or minimum.basis.kept_columns[-1] != column:
        return OneSidedProfile(None, None, 1.0)

    statistic = max(0.0, 2 * (minimum.result.point.loss - solution.loss))
    p_value = compute_chi_squared_tail(statistic, 1)
    profile = _Profile(minimum, (predictor + 1) * minimum.basis.X.column_count - 1)
    target_loss = solution.loss + Z_95 * Z_95 / 2
    outer_result = profile.find_point_above(target_loss)
    limit = profile.find_limit(target_loss, outer_result)
    if outer_result.point.gradient[profile.index] > 0:
        return OneSidedProfile(None, limit, p_value)
    return OneSidedProfile(limit, None, p_value)


class _Profile:
    """The minimum of the loss as a function of the fixed coefficient at `index`, starting at 0."""

    def __init__(self, minimum: Minimum, index: int) -> None:
        self.index = index
        self._objective = minimum.objective
        self._loss = Loss(minimum.objective.family, minimum.objective.observations)
        self._start = minimum.result

    def find_point_above(self, target_loss: float) -> NewtonResult:
        """Return a minimum whose loss exceeds `target_loss`, by doubling steps.

        The derivative at the start may be rounding error, so the steps go both ways.
        """
        results = [self._start, self._start]
        step = 1 / self._objective.scales[self.index]
        for _ in range(MAX_DOUBLINGS):
            highest = max(results, key=lambda result: result.point.loss)
            if highest.point.loss > target_loss:
                return highest
            results = [self._move(result, sign * step) for result, sign in zip(results, (-1, 1))]
            step *= 2
        raise build_convergence_error()

    def find_limit(self, target_loss: float, result: NewtonResult) -> float:
        """Return the coefficient at `target_loss`. From above, Newton's method never overshoots."""
        for _ in range(MAX_ITERATIONS):
            error = result.point.loss - target_loss
            step = -error / result.point.gradient[self.index]
            if abs(error) <= LOSS_TOLERANCE:
                return result.beta[self.index] + step
            result = self._move(result, step)
        raise build_convergence_error()

    def _move(self, result: NewtonResult, step: float) -> NewtonResult:
        """Return the minimum `step` beyond `result`, starting along the tangent of the profile.

        The step is shortened if that start would have unordered thresholds.
        """
        unit_vector = build_unit_vector(len(result.beta), self.index)
        compensation = result.factor.solve(self._loss.multiply_hessian(result.point, unit_vector))
        for _ in range(MAX_HALVINGS):
            start = combine_columns([result.beta, unit_vector, compensation], [1.0, step, -step])
            moved = find_minimum(self._objective, start, result.factor)
            if moved.point.value != inf:
                return moved
            step /= 2
        raise build_convergence_error()
