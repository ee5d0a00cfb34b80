"""L-BFGS and a sampled start, which leave Newton's method about one step from the minimum.

A Hessian costs as much as many gradients. So a stale or approximate one is kept for as long as
L-BFGS corrections make good progress with it, and a tall table is first fitted on a sample.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.penalties"]

from collections import deque
from itertools import cycle
from math import inf, log, sqrt, sumprod
from typing import NamedTuple

from ..core.cholesky import Factorization, expand_symmetric
from ..core.newton import (
    CONVERGED,
    MAX_ITERATIONS,
    NOISE_TOLERANCE,
    STALLED,
    UNRESOLVED_TOLERANCE,
    NewtonResult,
    Point,
    Step,
    StoppingCriteria,
    measure_step,
    minimize,
    search_line,
)
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.kernels import scale_vector, subtract_vectors
from .objective import Loss, RegressionObjective, factorize
from .penalties import ElasticNet
from .solution import PreparedProblem

HISTORY_LENGTH = 60
MAX_STAGNANT_STEPS = 5  # consecutive steps that are rounding error and no shorter than before
ROWS_PER_SAMPLED_ROW = 8
MIN_SAMPLE_SIZE = 500
MIN_SAMPLED_ROWS_PER_COEFFICIENT = 30
# The ridge on a column of unit scale, as a fraction of one sampled row's weight. A level may have
# only a few rows in the sample, and would otherwise start far out, where it has no curvature.
SAMPLE_RIDGE = 1 / 64
LEVEL_SAMPLE_RIDGE = 1 / 8
# A quasi-Newton step may be shorter than Newton's, so the criteria see it lengthened this much.
STEP_MARGIN = 1.5
INEXACT_STEP_MARGIN = 5.0  # if the objective's Hessian is itself an approximation
LARGE_DECREMENT = 10.0  # above this, the curvature changes too fast for corrections to estimate it


class Start(NamedTuple):
    """Initial coefficients, and the factorization of an approximate Hessian if one is known."""

    beta: list[float]
    factor: Factorization | None = None


def find_minimum(
    objective: RegressionObjective,
    start: list[float],
    factor: Factorization | None = None,
    criteria: StoppingCriteria | None = None,
) -> NewtonResult:
    """Return the result of L-BFGS and then Newton's method. `factor` approximates the Hessian."""
    if criteria is None:
        criteria = StoppingCriteria()
    lbfgs_result = run_lbfgs(objective, start, factor, criteria)
    return minimize(objective, lbfgs_result.point, criteria=criteria)


def find_approximate_minimum(
    objective: RegressionObjective,
    start: list[float],
    factor: Factorization | None,
    decrement_tolerance: float,
) -> NewtonResult:
    """Return a result whose decrement is within `decrement_tolerance`.

    The decrement may be the estimate of L-BFGS, which saves the final Hessian.
    """
    criteria = StoppingCriteria(decrement_tolerance=decrement_tolerance)
    lbfgs_result = run_lbfgs(objective, start, factor, criteria)
    if lbfgs_result.converged:
        return lbfgs_result
    return minimize(objective, lbfgs_result.point, criteria=criteria)


def factorize_null_hessian(problem: PreparedProblem) -> Factorization | None:
    """Return the Hessian at the null model if the basis's moments give it, and otherwise None.

    Without an offset or groups, every row has the same curvature there.
    """
    is_uniform = problem.observations.offset is None and not problem.settings.grouped_kind
    if not (problem.basis.moments and is_uniform):
        return None
    total_weight = problem.observations.total_weight
    moments = expand_symmetric(problem.basis.moments)
    curvature = problem.family.compute_curvature([[b] for b in problem.null_point.beta])
    hessian: list[Vector] = []
    for k, entries in enumerate(curvature):
        # `Curvature` stores the entries off the diagonal negated.
        weights = [total_weight * (w if m == k else -w) for m, (w,) in enumerate(entries)]
        hessian.extend([w * moment for w in weights for moment in row] for row in moments)
    return factorize(hessian)


def refine_start(loss: Loss, start: Start) -> Start:
    """Return a start from an approximate fit to a sample of the rows, or `start` if too few."""
    row_count = loss.observations.row_count
    coefficient_count = len(start.beta)
    rows = loss.observations.sample_rows(max(1, row_count // ROWS_PER_SAMPLED_ROW))
    min_size = max(MIN_SAMPLE_SIZE, MIN_SAMPLED_ROWS_PER_COEFFICIENT * coefficient_count)
    if not min_size <= len(rows) < row_count / 2:
        return start
    row_weight = loss.observations.total_weight / len(rows)
    # The sample may be separated or lack a level even if the table is not, so add a weak ridge.
    X = loss.observations.X
    ridges = [LEVEL_SAMPLE_RIDGE] * X.column_count
    for j in X.numeric_columns:
        ridges[j] = SAMPLE_RIDGE
    l2 = [ridge * row_weight * scale * scale for ridge, scale in zip(cycle(ridges), loss.scales)]
    objective = ElasticNet(loss.take_sample(rows), (), l2)
    # The sampling error alone amounts to a decrement of about row_weight × coefficient_count.
    tolerance = row_weight * coefficient_count / 4
    result = find_approximate_minimum(objective, start.beta, start.factor, tolerance)
    return Start(result.beta, objective.factorize_hessian(result.point))


class _InverseHessian:
    """The inverse of `factor`, corrected to agree with the recent steps (Nocedal 1980).

    `is_exact` says whether `factor` is of the objective's true Hessian, at some earlier point.
    """

    def __init__(self, factor: Factorization, is_exact: bool) -> None:
        self.factor = factor
        self.is_exact = is_exact
        # Each correction is a step s, the change y in the gradient along it, and s·y.
        self.history: deque[tuple[Vector, Vector, float]] = deque(maxlen=HISTORY_LENGTH)

    def replace_factor(self, factor: Factorization) -> None:
        """Switch to a new Hessian."""
        self.factor = factor
        if self.is_exact:  # otherwise the history still holds the curvature that it omits
            self.history.clear()

    def record_step(self, old: Point, new: Point) -> None:
        """Add the correction for the step from `old` to `new`."""
        s = subtract_vectors(new.beta, old.beta)
        y = subtract_vectors(new.gradient, old.gradient)
        curvature = sumprod(s, y)
        if curvature > 0.0:  # otherwise the result would not be positive definite
            self.history.append((s, y, curvature))

    def multiply(self, v: list[float]) -> list[float]:
        """Return H⁻¹v, by the two-loop recursion."""
        alphas = []
        for s, y, curvature in reversed(self.history):
            alpha = sumprod(s, v) / curvature
            alphas.append(alpha)
            v = combine_columns([v, y], [1.0, -alpha])
        v = scale_vector(self.factor.solve(v), self._compute_initial_scale())
        for (s, y, curvature), alpha in zip(self.history, reversed(alphas)):
            v = combine_columns([v, s], [1.0, alpha - sumprod(y, v) / curvature])
        return v

    def _compute_initial_scale(self) -> float:
        """Return the factor by which the Hessian overestimated the last step's curvature."""
        if not (self.history and self.is_exact):
            return 1.0
        _, y, curvature = self.history[-1]
        whitened = self.factor.solve_lower(y)
        return curvature / (sumprod(whitened, whitened) or curvature)


def run_lbfgs(
    objective: RegressionObjective,
    start: list[float],
    factor: Factorization | None,
    criteria: StoppingCriteria,
) -> NewtonResult:
    """Return the point at which `criteria` seem about to be met.

    The status is CONVERGED only for the decrement tolerance. Newton's method decides the rest.
    """
    point = objective.evaluate(start)
    hessian_age = 1  # in steps
    if factor is None:
        factor = objective.factorize_hessian(point)
        hessian_age = 0
    inverse = _InverseHessian(factor, objective.has_exact_hessian)
    hessian_cost = estimate_hessian_cost(objective)
    margin = STEP_MARGIN if objective.has_exact_hessian else INEXACT_STEP_MARGIN
    step_sizes: list[float] = []
    stagnant_count = 0
    for _ in range(MAX_ITERATIONS):
        direction = inverse.multiply([-g for g in point.gradient])
        decrement = -sumprod(direction, point.gradient)
        step_size = measure_step(objective.scales, point.beta, direction)
        if 0.0 <= decrement <= criteria.decrement_tolerance:
            return NewtonResult(CONVERGED, point, Step(direction, inverse.factor))
        status = criteria.get_status(point.value, margin * margin * decrement, margin * step_size)
        if status is not None or stagnant_count > MAX_STAGNANT_STEPS:
            break

        recent_sizes = [*step_sizes[-2:], step_size]
        if _should_refresh_hessian(hessian_cost, hessian_age, recent_sizes, decrement, criteria):
            inverse.replace_factor(objective.factorize_hessian(point))
            hessian_age = 0
            continue

        accepted = search_line(objective, point, direction, decrement)
        if accepted is None:
            if not inverse.history:
                break
            inverse.history.clear()  # the corrections gave a bad direction
        else:
            if decrement > LARGE_DECREMENT and not objective.has_exact_hessian:
                inverse.history.clear()
            inverse.record_step(point, accepted)
            point = accepted
            hessian_age += 1

        is_stagnant = min(step_sizes, default=inf) <= step_size <= NOISE_TOLERANCE
        stagnant_count = stagnant_count + 1 if is_stagnant else 0
        step_sizes.append(step_size)
    return NewtonResult(STALLED, point, Step(direction, inverse.factor))


def estimate_hessian_cost(objective: RegressionObjective) -> float:
    """Return the time to form and factorize a Hessian, in evaluations of `objective`.

    The constants are empirical, in multiplications per row, and affect only speed.
    """
    if not objective.has_exact_hessian:  # Firth's objective forms one in every evaluation
        return 0.0
    X = objective.observations.X
    predictor_count = objective.family.predictor_count
    gram_cost = 1.25 * X.estimate_gram_cost() * predictor_count * (predictor_count + 1) / 2
    factorization_cost = len(objective.scales) ** 3 / (10 * X.row_count)
    evaluation_cost = predictor_count * (2 * X.estimate_matvec_cost() + 25)
    extra_passes = objective.family.passes_per_hessian_column * X.column_count
    return (gram_cost + factorization_cost) / evaluation_cost + extra_passes


def _should_refresh_hessian(
    hessian_cost: float,
    hessian_age: int,
    recent_sizes: list[float],
    decrement: float,
    criteria: StoppingCriteria,
) -> bool:
    """Return whether a new Hessian, which costs `hessian_cost` steps, is likely to save time.

    The current one must have served that many steps, and twice as many must remain. The number
    that remain is extrapolated from the rate at which `recent_sizes` shrink.
    """
    if hessian_age == 0:
        return False
    if hessian_age < hessian_cost or len(recent_sizes) < 2:
        return hessian_cost == 0.0
    step_size = recent_sizes[-1]
    if not 0.0 < step_size < recent_sizes[0]:
        return True
    log_rate = log(step_size / recent_sizes[0]) / (len(recent_sizes) - 1)
    required_ratio = max(criteria.step_tolerance, UNRESOLVED_TOLERANCE) / step_size
    if 0.0 < criteria.decrement_tolerance < decrement:
        required_ratio = max(required_ratio, sqrt(criteria.decrement_tolerance / decrement))
    remaining_steps = log(required_ratio) / log_rate
    return remaining_steps > 2 * hessian_cost
