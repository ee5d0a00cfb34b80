"""Newton's method with a line search:  β ← β − t·H⁻¹g,  where t = 1 unless that overshoots.

`minimize` is the only Newton loop. An `Objective` supplies the value, the gradient g and the
Hessian H, and a step solver turns them into a step. A result is accepted only on a step that was
computed at that result.
"""

from math import sqrt

from .cholesky import Cholesky, Factorization
from .compat import EPS, INF, dot
from .errors import ConvergenceError, Option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from .type_aliases import Vector

    SomeObjective = TypeVar("SomeObjective", bound="Objective")

CONVERGED = "converged"
DIVERGING = "diverging"  # the objective keeps falling as some coefficients go to infinity
STALLED = "stalled"

MAX_ITERATIONS = 300
ARMIJO_FRACTION = 1e-4  # of the decrease that the gradient predicts, which a step must achieve

# Tolerances are written in EPS so that they suit single precision too. Each comment starts with
# the value in double precision, then in single. Step sizes are those of `measure_step`.

# 4e-9, 9e-5. Convergence is quadratic, so the step after one of this size is rounding error.
STEP_TOLERANCE = sqrt(EPS) / 4
# 6e-6, 5e-3. Accepted once rounding stops the steps from shrinking: five digits are still right.
NOISE_TOLERANCE: float = EPS ** (1 / 3)
# 6e-8, 1e-3. Accepted if the predicted decrease is below the rounding error of the value.
UNRESOLVED_TOLERANCE = 4 * sqrt(EPS)
# 1e-3, 5e-2. A step of this size that gains almost nothing indicates divergence.
LONG_STEP = max(1e-3, 10 * NOISE_TOLERANCE)
# 1e-14, 8e-6. The relative rounding error of a loss that is summed over many rows.
VALUE_ROUNDING = 64 * EPS


class Point:
    """The value and gradient of an objective at `beta`. It is never modified.

    `loss` is the value without penalties. `hessian` is the Hessian of the loss, if evaluating the
    objective produced it as a by-product.
    """

    def __init__(
        self,
        beta: list[float],
        value: float,
        gradient: list[float],
        loss: "float | None" = None,
        hessian: "list[list[float]] | None" = None,
    ) -> None:
        self.beta = beta
        self.value = value
        self.gradient = gradient
        self.loss = value if loss is None else loss
        self.hessian = hessian

    def add_penalty(self, value: float, gradient: "Vector") -> "Point":
        """Return a new point with a penalty's `value` and `gradient` added."""
        total_gradient = [a + b for a, b in zip(self.gradient, gradient)]
        return Point(self.beta, self.value + value, total_gradient, self.loss, self.hessian)


class Objective:
    """A function of β to minimize. A subclass defines `scales`, `evaluate` and `compute_hessian`.

    `scales[j]` is how far a unit change in βⱼ typically moves the linear predictor η = Xβ.
    """

    scales: "Vector"

    def evaluate(self, beta: list[float]) -> Point:
        """Return the value and gradient at `beta`."""
        raise NotImplementedError

    def compute_hessian(self, point: Point) -> list[list[float]]:
        """Return the lower triangle of the Hessian at `point`."""
        raise NotImplementedError

    def factorize_hessian(self, point: Point) -> Factorization:
        """Return a factorization of the Hessian at `point`."""
        return Cholesky(self.compute_hessian(point))

    def compute_trusted_fraction(self, point: Point, trial: Point) -> float:
        """Return the fraction of the step from `point` to `trial` that is safe to take."""
        return 1.0


class Step:
    """A step solver's result: the change in β, and the Hessian's factorization if it formed one."""

    def __init__(self, direction: list[float], factor: "Factorization | None" = None) -> None:
        self.direction = direction
        self.factor = factor


class StoppingCriteria:
    """When to stop. The decrement of a step s is −gᵀs, twice the decrease that it predicts.

    The search has converged once the step size is within `step_tolerance`, or the decrement within
    `decrement_tolerance`. It is diverging once the value is below `divergence_value`, or a long
    step's decrement is within `divergence_decrement`. The last three are off by default.
    """

    def __init__(
        self,
        step_tolerance: float = STEP_TOLERANCE,
        decrement_tolerance: float = -1.0,
        divergence_decrement: float = -1.0,
        divergence_value: float = -INF,
    ) -> None:
        self.step_tolerance = step_tolerance
        self.decrement_tolerance = decrement_tolerance
        self.divergence_decrement = divergence_decrement
        self.divergence_value = divergence_value

    def get_status(self, value: float, decrement: float, step_size: float) -> "str | None":
        """Return the final status, or None if the search should continue."""
        if not value < INF:
            return STALLED
        if step_size <= self.step_tolerance or 0.0 <= decrement <= self.decrement_tolerance:
            return CONVERGED
        if decrement <= VALUE_ROUNDING * abs(value) and step_size <= UNRESOLVED_TOLERANCE:
            return CONVERGED
        if value < self.divergence_value:
            return DIVERGING
        if decrement <= self.divergence_decrement and step_size > LONG_STEP:
            return DIVERGING
        return None


class NewtonResult:
    """The `status` of a search, its last `point`, and the `step` that was computed there.

    `beta` includes that step if the search converged, which squares the remaining error.
    """

    def __init__(self, status: str, point: Point, step: Step) -> None:
        self.status = status
        self.converged = status == CONVERGED
        self.point = point
        self.step = step.direction
        self._factor = step.factor
        self.beta = point.beta
        if self.converged:
            self.beta = [b + s for b, s in zip(point.beta, step.direction)]

    @property
    def factor(self) -> Factorization:
        """The factorization behind `step`. It is an error to ask if the step solver formed none."""
        assert self._factor is not None
        return self._factor

    def require_convergence(self) -> "NewtonResult":
        """Return this result, or raise ConvergenceError if the search did not converge."""
        if not self.converged:
            raise build_convergence_error()
        return self


def solve_newton_step(objective: Objective, point: Point) -> Step:
    """Return the step s that solves Hs = −g at `point`. This is the default step solver."""
    factor = objective.factorize_hessian(point)
    return Step(factor.solve([-g for g in point.gradient]), factor)


def minimize(
    objective: "SomeObjective",
    start: Point,
    step_solver: "Callable[[SomeObjective, Point], Step]" = solve_newton_step,
    criteria: "StoppingCriteria | None" = None,
) -> NewtonResult:
    """Return the result of Newton's method from `start`, which is `objective.evaluate(beta)`.

    >>> class Parabola(Objective):
    ...     scales = [1.0]
    ...     def evaluate(self, beta):
    ...         return Point(beta, 2 * (beta[0] - 3) ** 2, [4 * (beta[0] - 3)])
    ...     def compute_hessian(self, point):
    ...         return [[4.0]]
    >>> result = minimize(Parabola(), Parabola().evaluate([0.0]))
    >>> result.status, result.beta
    ('converged', [3.0])
    """
    if criteria is None:
        criteria = StoppingCriteria()
    point = start
    previous_size = INF
    iteration_count = 0
    while True:
        iteration_count += 1
        step = step_solver(objective, point)
        decrement = -dot(step.direction, point.gradient)
        step_size = measure_step(objective.scales, point.beta, step.direction)

        status = criteria.get_status(point.value, decrement, step_size)
        if status is not None:
            return NewtonResult(status, point, step)
        if previous_size <= step_size <= NOISE_TOLERANCE:  # the steps are rounding error
            return NewtonResult(CONVERGED, point, step)

        accepted = search_line(objective, point, step.direction, decrement)
        if accepted is None:
            status = CONVERGED if step_size <= NOISE_TOLERANCE else STALLED
            return NewtonResult(status, point, step)
        if iteration_count >= MAX_ITERATIONS:
            return NewtonResult(STALLED, point, step)
        point = accepted
        previous_size = step_size
        del step  # a small heap has no room for two factorizations


def search_line(
    objective: Objective, point: Point, direction: "Vector", decrement: float
) -> "Point | None":
    """Return the first point β + t·direction that satisfies the Armijo condition, or None.

    The search backtracks from t = 1, until the step or its predicted decrease is rounding error.
    """
    if not 0.0 < decrement < INF:
        return None
    value_error = VALUE_ROUNDING * abs(point.value)
    step_size = measure_step(objective.scales, point.beta, direction)
    t = 1.0
    while True:
        trial = objective.evaluate([b + t * s for b, s in zip(point.beta, direction)])
        change = trial.value - point.value
        if abs(change) <= value_error:
            # The values cannot resolve the change, so integrate the directional derivative.
            derivative_change = dot(trial.gradient, direction) - dot(point.gradient, direction)
            change = t * (derivative_change / 2 - decrement)
        trusted_fraction = objective.compute_trusted_fraction(point, trial)
        if trusted_fraction == 1.0 and change <= -ARMIJO_FRACTION * t * decrement:
            return trial
        # The factor 0.9 keeps the next trial strictly inside the trusted range.
        t *= min(0.9 * trusted_fraction, _compute_backtracking_factor(change, t * decrement))
        if t * decrement <= EPS * value_error or t * step_size < EPS:
            return None


def _compute_backtracking_factor(change: float, decrement: float) -> float:
    """Return the factor that shortens a step which changed the value by `change`."""
    if not change < INF:
        return 0.1
    if change <= 0.0:
        return 0.5
    # The minimum of the parabola that has the values at both ends and the initial derivative.
    return max(0.1, decrement / (2 * (change + decrement)))


def measure_step(scales: "Vector", beta: "Vector", step: "Vector") -> float:
    """Return the most that one coefficient's step moves η, relative to η where that is large."""
    return max([abs(s) * scale / (1.0 + abs(b) * scale) for b, s, scale in zip(beta, step, scales)])


def build_convergence_error() -> ConvergenceError:
    """Return the error for a fit that did not converge."""
    return ConvergenceError(
        "no_convergence",
        "the fit did not converge, so there is no result. Check the columns, weights and offsets "
        "for extreme values, or regularize the fit with a penalty such as {l2}",
        Option("l2", 1),
    )
