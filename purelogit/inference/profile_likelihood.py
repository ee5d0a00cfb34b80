"""The profile likelihood: how far the minimum rises when some coefficients are held fixed.

A coefficient of a raw column is t·β, where β holds the working coefficients and t is a contrast
vector. The signed root of the likelihood ratio, z = √(2·rise), is nearly linear in t·β.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, sqrt, sumprod
from typing import NamedTuple

from ..core.compat import EPS
from ..core.newton import NewtonResult, build_convergence_error
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.kernels import scale_vector
from ..linalg.low_rank import UpdatedFactorization
from ..solvers.lbfgs import find_approximate_minimum
from ..solvers.leverage import compute_max_eta_variance
from ..solvers.penalties import Constrained, constrain_contrasts
from ..solvers.solution import Minimum
from .distributions import Z_95

# 3e-7. The squared Newton decrement at a point of the profile. The value's error is far smaller.
DECREMENT_TOLERANCE = EPS**0.42
# 4e-4. The error in z at which a limit is accepted, before a last Newton step that squares it.
Z_TOLERANCE = EPS**0.22
MAX_SQUARED_ETA_ERROR = 1e-4  # in any one row, at a point of the profile
EXPLORATORY_TOLERANCE_FACTOR = 1e4  # relaxes the tolerance of a point that only guides the next
MAX_MIRRORED_SKEW = 0.5  # in standard errors: a larger skew does not predict the opposite limit
MAX_DISTANCE_RATIO = 4  # the most by which one step multiplies the distance from the optimum
MAX_PROJECTED_CONTRASTS = 30  # with more, a new Hessian is faster than projecting the old one
MAX_LIMIT_ITERATIONS = 300


class _ProfilePoint(NamedTuple):
    """A point of a profile, `distance` standard errors from the optimum.

    Its coefficients are near optimum + distance·tangent + distance²·curvature.
    """

    distance: float
    curvature: Vector


class ProfileLikelihood:
    """The objective of an unpenalized fit around its `minimum`.

    Calls are independent of each other, and the object can be pickled to run them in parallel.
    """

    def __init__(self, minimum: Minimum) -> None:
        self._objective = minimum.objective
        self._optimum = minimum.result
        self._null_beta = minimum.null_beta
        # An outlying row can hide a long descent behind a small decrement, so the decrement must
        # also be small enough that no row's η is still moving.
        max_eta_variance = compute_max_eta_variance(self._objective, self._optimum.factor)
        self._max_tolerance = MAX_SQUARED_ETA_ERROR / max_eta_variance
        self._tolerance = min(DECREMENT_TOLERANCE, self._max_tolerance)

    def compute_test_statistic(self, contrasts: Sequence[Vector]) -> float:
        """Return the likelihood-ratio statistic for t·β = 0, for every t of `contrasts`."""
        constrained = constrain_contrasts(self._objective, self._optimum.factor, contrasts)
        # A projection leaves rounding error in t·β, which an extreme outlier would magnify.
        if len(contrasts) <= MAX_PROJECTED_CONTRASTS and self._tolerance > EPS:
            result = self._minimize_from_projection(constrained, contrasts)
            if result.converged:
                return self._compute_likelihood_ratio(result)
        start = self._null_beta
        if any(sumprod(contrast, start) for contrast in contrasts):  # an intercept is tested
            start = [0.0] * len(start)
        result = find_approximate_minimum(constrained, start, None, self._tolerance)
        return self._compute_likelihood_ratio(result.require_convergence())

    def compute_interval(self, contrast: Vector) -> tuple[float, float]:
        """Return the 95% interval of contrast·β: the two values at which |z| is Z_95."""
        direction = self._optimum.factor.solve(contrast)
        estimate = sumprod(contrast, self._optimum.beta)
        std_error = sqrt(sumprod(contrast, direction))
        unit_contrast = [x / std_error for x in contrast]
        tangent = [x / std_error for x in direction]

        wald_limit = _ProfilePoint(Z_95, [0.0] * len(contrast))
        upper = self._find_limit(unit_contrast, tangent, wald_limit)
        guess = wald_limit
        if abs(upper.distance - Z_95) < MAX_MIRRORED_SKEW:
            guess = _ProfilePoint(2 * Z_95 - upper.distance, upper.curvature)
        lower = self._find_limit(unit_contrast, scale_vector(tangent, -1.0), guess)
        return estimate - lower.distance * std_error, estimate + upper.distance * std_error

    def _minimize_from_projection(
        self, constrained: Constrained, contrasts: Sequence[Vector]
    ) -> NewtonResult:
        """Return the constrained minimum, starting from that of the quadratic approximation."""
        start = self._optimum.beta
        factor = UpdatedFactorization(self._optimum.factor)
        wald_statistic = 0.0
        for contrast in contrasts:
            direction = factor.solve(contrast)
            estimate = sumprod(contrast, start)
            variance = sumprod(contrast, direction)
            wald_statistic += estimate**2 / variance
            start = combine_columns([start, direction], [1.0, -estimate / variance])
            factor = factor.constrain(contrast)
        # A large statistic needs no more relative accuracy than a small one.
        tolerance = min(DECREMENT_TOLERANCE * max(1.0, wald_statistic / 10), self._max_tolerance)
        return find_approximate_minimum(constrained, start, factor, tolerance)

    def _find_limit(self, contrast: Vector, tangent: Vector, guess: _ProfilePoint) -> _ProfilePoint:
        """Return the point in the direction of `tangent` at which z is Z_95.

        Newton's method finds its distance d, and bisection of a bracket safeguards it.
        """
        constrained = Constrained(self._objective, [contrast])
        factor = UpdatedFactorization(self._optimum.factor).constrain(contrast)
        optimum = self._optimum.beta
        d, curvature = guess
        inner = _ProfilePoint(0.0, [0.0] * len(contrast))  # the end of the bracket with z < Z_95
        outer_distance = inf
        previous_error = inf
        is_exploratory = not any(curvature)  # a first point with no prediction need not be accurate

        for _ in range(MAX_LIMIT_ITERATIONS):
            start = combine_columns([optimum, tangent, curvature], [1.0, d, d * d])
            tolerance = self._tolerance
            if is_exploratory:
                tolerance *= EXPLORATORY_TOLERANCE_FACTOR
            result = find_approximate_minimum(constrained, start, factor, tolerance)
            if result.point.value == inf:
                # The start has unordered thresholds, which does not show that d is too far.
                d = (inner.distance + d) / 2
                curvature = scale_vector(inner.curvature, inner.distance / d)
                is_exploratory = False
                continue
            z = sqrt(self._compute_likelihood_ratio(result))
            error = abs(z - Z_95)
            curvature = combine_columns(
                [result.beta, optimum, tangent], [1 / (d * d), -1 / (d * d), -1 / d]
            )
            next_d = _take_newton_step(d, z, sumprod(tangent, result.point.gradient))

            if not is_exploratory:
                if result.converged and error < Z_TOLERANCE:
                    return _ProfilePoint(next_d, curvature)
                if z < Z_95:  # valid even without convergence, which could only lower z
                    inner = _ProfilePoint(d, curvature)
                else:
                    outer_distance = d
                if outer_distance - inner.distance < 4 * EPS * inner.distance:
                    result.require_convergence()
                    return _ProfilePoint(d, curvature)

            is_progressing = result.converged and error < previous_error / 2
            if not (is_progressing and inner.distance < next_d < outer_distance):
                # The profile is far from quadratic, as where an outlier makes it rise steeply.
                # Bisect, and start on the straight line from the optimum through `inner`.
                if outer_distance < inf or z < Z_95:
                    next_d = min(MAX_DISTANCE_RATIO * d, (inner.distance + outer_distance) / 2)
                else:
                    next_d = d / 2
                curvature = scale_vector(inner.curvature, inner.distance / next_d)
            d = next_d
            previous_error = error
            is_exploratory = False
        raise build_convergence_error()

    def _compute_likelihood_ratio(self, result: NewtonResult) -> float:
        """Return twice the rise of the objective from the optimum to a constrained minimum."""
        value = result.point.value
        if result.converged:  # add the predicted change of the last step, which was not evaluated
            value += sumprod(result.step, result.point.gradient) / 2
        return max(0.0, 2 * (value - self._optimum.point.value))


def _take_newton_step(distance: float, z: float, derivative: float) -> float:
    """Return the next distance, limited by MAX_DISTANCE_RATIO. `derivative` is that of z²/2."""
    if z > 0 and derivative > 0:
        return distance + min((Z_95 - z) * z / derivative, (MAX_DISTANCE_RATIO - 1) * distance)
    return MAX_DISTANCE_RATIO * distance
