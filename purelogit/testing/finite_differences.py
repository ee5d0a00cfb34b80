"""Comparing a derivative with finite differences, without a step size from the caller.

Too short a step measures rounding error, and too long a step measures curvature, so each coordinate
is differenced over a geometric sequence of steps, from the shortest that floats allow. Each step
gives an estimate of the derivative and a bound on its error, and the estimate with the smallest
bound decides.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import isfinite
from typing import NamedTuple

from ..core.compat import EPS
from ..core.conversion import to_finite_floats, to_float, to_list
from ..core.errors import DataError
from ..core.type_aliases import DuckTyped, Vector
from .arrays import extract_scalar, flatten_entries
from .assertions import require_finite

__tracebackhide__ = True  # makes pytest report the caller's line

type ListFunction = Callable[[list[float]], DuckTyped]

RELATIVE_TOLERANCE = 1e-4  # a relative difference this small always passes
STEP_RATIO = 1.7  # not 2, at which rounding errors can double too and look like a derivative
# The steps around a coordinate of 0, which has no scale, run from MIN_STEP_AT_ZERO to MAX_STEP.
MIN_STEP_AT_ZERO = 1e-40
MIN_STEP = 1e-300
MAX_STEP = 1e30  # times |x|, if that exceeds 1
MIN_ROUNDING_ERROR = 1e-322  # that of subnormal numbers, which is absolute
MIN_SIGNAL_TO_NOISE_RATIO = 30
ERROR_BOUND_FACTOR = 8  # an error bound is this multiple of the measured noise
# Curvature dominates once the noise has grown by this ratio at this many consecutive steps.
NOISE_GROWTH_RATIO = 5
MAX_NOISE_GROWTH_STEPS = 5

# What a function raises outside its domain. AssertionError is this package's own validation.
DOMAIN_ERRORS = (ArithmeticError, AssertionError, ValueError)


class Mismatch(NamedTuple):
    """A coordinate at which the analytic and the numerical derivative disagree."""

    coordinate: int
    analytic: float
    numerical: float


class _AnalyticDerivative(NamedTuple):
    """One coordinate of the caller's gradient, and the error that its rounding can explain."""

    value: float
    tolerance: float


class _Sample(NamedTuple):
    """A function's values at x + step and x − step."""

    step: float
    above: float
    below: float


class _Estimate(NamedTuple):
    """A derivative extrapolated from three consecutive samples, the longest of which has `step`.

    `max_change` is the largest change in the function's value, and `noise` is the part of those
    changes that no smooth curve explains.
    """

    step: float
    derivative: float
    error_bound: float
    max_change: float
    noise: float

    @property
    def is_smooth(self) -> bool:
        """Whether the function's changes are much larger than their noise."""
        return self.max_change > MIN_SIGNAL_TO_NOISE_RATIO * self.noise

    def is_consistent_with(self, derivative: float, tolerance: float) -> bool:
        """Return whether `derivative` is within the error bound plus `tolerance`."""
        return abs(derivative - self.derivative) <= self.error_bound + tolerance


def find_mismatches(
    f: ListFunction,
    gradient: ListFunction,
    point: list[float],
    abs_tolerances: Vector,
    noise: float = 0.0,
) -> list[Mismatch]:
    """Return the coordinates at which finite differences of `f` contradict `gradient`.

    `noise` is a known lower bound on the error of f's values.
    """

    def evaluate_along(j: int, coordinate: float) -> float | None:
        """Return f with coordinate j replaced, or None outside f's domain."""
        try:
            result = to_float(extract_scalar(f([*point[:j], coordinate, *point[j + 1 :]])))
        except DOMAIN_ERRORS:
            return None
        return result if result is not None and isfinite(result) else None

    value = require_finite(extract_scalar(f(point)), "f", point)
    mismatches = []
    for j, analytic in enumerate(_evaluate_gradient(gradient, point)):
        samples = _generate_samples(partial(evaluate_along, j), point[j], analytic.value)
        estimates = _generate_estimates(samples, value, noise)
        numerical = _find_contradiction(estimates, analytic, abs_tolerances[j], point[j])
        if numerical is not None:
            mismatches.append(Mismatch(j, analytic.value, numerical))
    return mismatches


def _generate_samples(
    f: Callable[[float], float | None], x: float, expected_derivative: float
) -> Iterator[_Sample]:
    """Yield samples of `f` around `x` at growing steps, until it is undefined on either side."""
    nominal_step = 4 * EPS * abs(x)
    if x == 0.0:  # 0 has no scale, but a huge derivative implies a tiny one
        nominal_step = min(MIN_STEP_AT_ZERO, EPS / (abs(expected_derivative) or 1.0))
    nominal_step = max(nominal_step, MIN_STEP)

    while nominal_step < MAX_STEP * max(abs(x), 1.0):
        step = (abs(x) + nominal_step) - abs(x)  # so that x ± step is exact
        above = f(x + step)
        below = f(x - step)
        if above is None or below is None:
            return
        yield _Sample(step, above, below)
        nominal_step *= STEP_RATIO


def _generate_estimates(
    samples: Iterable[_Sample], value: float, noise: float
) -> Iterator[_Estimate]:
    """Yield an estimate for each three consecutive samples, until curvature dominates the noise."""
    window: list[_Sample] = []
    growth_step_count = 0
    for sample in samples:
        window = [*window[-2:], sample]
        if len(window) < 3:
            continue
        estimate = _estimate_derivative(window, value, noise)
        yield estimate
        if estimate.noise > NOISE_GROWTH_RATIO * noise:
            growth_step_count += 1
        else:
            growth_step_count = 0
        if growth_step_count == MAX_NOISE_GROWTH_STEPS:
            return
        noise = estimate.noise


def _estimate_derivative(samples: list[_Sample], value: float, min_noise: float) -> _Estimate:
    """Return the estimate from three samples around a point where the function has `value`."""
    longest_step = samples[-1].step
    relative_steps = []
    first_differences = []
    second_differences = []
    sampled_values = []
    for step, above, below in samples:
        t = step / longest_step
        relative_steps.append(t)
        first_differences.append((above - below) / (2 * t))
        second_differences.append((above - value + (below - value)) / (2 * t * t))
        sampled_values += [above, below]
    linear_change, first_discrepancy = _estimate_limit(relative_steps, first_differences)
    _, second_discrepancy = _estimate_limit(relative_steps, second_differences)

    # Whatever no smooth curve explains is noise: rounding inside f, higher-order terms or a kink.
    rounding_error = max(2 * EPS * max(map(abs, sampled_values)), MIN_ROUNDING_ERROR)
    noise = max(min_noise, first_discrepancy, second_discrepancy / 4, rounding_error)
    return _Estimate(
        step=longest_step,
        derivative=linear_change / longest_step,
        error_bound=ERROR_BOUND_FACTOR * noise / longest_step,
        max_change=max(abs(sampled - value) for sampled in sampled_values),
        noise=noise,
    )


def _estimate_limit(steps: Vector, values: Vector) -> tuple[float, float]:
    """Return the Richardson extrapolation of three values of the form a + b·step², and its error.

    The error is the difference between the limits from the first two and the last two values.
    """
    limits = [
        values[k] + (values[k] - values[k + 1]) / ((steps[k + 1] / steps[k]) ** 2 - 1)
        for k in (0, 1)
    ]
    return limits[0], abs(limits[0] - limits[1])


def _find_contradiction(
    estimates: Iterable[_Estimate], analytic: _AnalyticDerivative, abs_tolerance: float, x: float
) -> float | None:
    """Return the numerical derivative at `x` if it contradicts the analytic one, or else None."""
    tolerance = analytic.tolerance + abs_tolerance
    required_accuracy = RELATIVE_TOLERANCE * abs(analytic.value) + abs_tolerance
    candidates = []
    for estimate in estimates:
        # One accurate estimate that agrees is enough. Where terms cancel, others can mislead,
        # because their step changes one term and is rounded away in another.
        is_accurate = estimate.error_bound < required_accuracy
        if is_accurate and estimate.is_consistent_with(analytic.value, tolerance):
            return None
        candidates.append(estimate)
    if not candidates:
        raise DataError(
            "point_on_domain_boundary",
            "f is undefined on one side of {x}: check at a point inside its domain",
            x=x,
        )

    candidates = _adjust_error_bounds(candidates)
    best = _select_best_estimate(candidates, x)
    if best.is_consistent_with(analytic.value, tolerance):
        return None
    if analytic.value == 0.0 and _is_locally_constant(candidates, x, best.derivative):
        return None
    return best.derivative if abs(best.derivative) > best.error_bound else 0.0


def _adjust_error_bounds(estimates: list[_Estimate]) -> list[_Estimate]:
    """Return the estimates, with bounds that also cover the noise seen two steps later.

    Three samples can agree by chance, which would understate their noise.
    """
    widened = [
        estimate._replace(error_bound=max(estimate.error_bound, later.noise / estimate.step))
        for estimate, later in zip(estimates, estimates[2:])
    ]
    return widened + estimates[len(widened) :]


def _select_best_estimate(estimates: list[_Estimate], x: float) -> _Estimate:
    """Return the most accurate estimate that does not contradict those of shorter steps."""
    candidates = [estimate for estimate in estimates if estimate.is_smooth]
    if not candidates:
        # f is constant, or its changes are lost in rounding, so only short steps are informative.
        max_step = (abs(x) or 1.0) / 10
        candidates = [estimate for estimate in estimates if estimate.step <= max_step] or estimates
    best = candidates[0]
    for estimate in candidates:
        is_consistent = best.is_consistent_with(estimate.derivative, estimate.error_bound)
        if estimate.error_bound < best.error_bound and is_consistent:
            best = estimate
    return best


def _is_locally_constant(estimates: list[_Estimate], x: float, distant_derivative: float) -> bool:
    """Return whether f is constant on a wide interval around `x`, as in a dead zone.

    A derivative measured beyond that interval is then no evidence about `x`.
    """
    min_step = max(abs(x), 1.0) / 100
    return any(
        estimate.max_change == 0.0
        and estimate.step > min_step
        and 1e6 * estimate.error_bound < abs(distant_derivative)
        for estimate in estimates
    )


def _evaluate_gradient(gradient: ListFunction, point: list[float]) -> list[_AnalyticDerivative]:
    """Return each coordinate of the caller's gradient at `point`, with its tolerance."""
    entries = to_list(flatten_entries(gradient(point)), "the gradient")
    if len(entries) != len(point):
        raise AssertionError(f"the gradient has {len(entries)} coordinates, expected {len(point)}")
    values = [require_finite(entry, f"coordinate {j}", point) for j, entry in enumerate(entries)]

    def measure_changes(relative_shifts: list[float]) -> list[float]:
        shifted_point = [x + shift * x for x, shift in zip(point, relative_shifts)]
        try:
            shifted_values = to_finite_floats(
                flatten_entries(gradient(shifted_point)), "the gradient"
            )
        except DOMAIN_ERRORS:
            return [0.0] * len(point)
        return [abs(a - b) for a, b in zip(values, shifted_values)]

    # At a minimum the gradient is only rounding error, which changes with the point's last digits.
    perturbation_changes = [
        measure_changes([-4 * EPS if j % period else 4 * EPS for j in range(len(point))])
        for period in (1, 2, 3)
    ]
    fractions = [*(10.0**-digits for digits in range(14, 0, -1)), 0.5, 0.9, 0.99, 1.0]
    shrinkage_changes = [measure_changes([-fraction] * len(point)) for fraction in fractions]

    derivatives = []
    for j, value in enumerate(values):
        rounding_error = ERROR_BOUND_FACTOR * max(changes[j] for changes in perturbation_changes)
        quantization_error = _estimate_quantization_error(
            value, point[j], [changes[j] for changes in shrinkage_changes]
        )
        tolerance = RELATIVE_TOLERANCE * abs(value) + max(rounding_error, quantization_error)
        derivatives.append(_AnalyticDerivative(value, tolerance))
    return derivatives


def _estimate_quantization_error(derivative: float, x: float, changes: list[float]) -> float:
    """Return the error of a derivative that takes only discrete values.

    A small gradient that is computed as 1 − σ, or as step(w) − w, is a multiple of the rounding
    unit of its operands. `changes` are its changes as the point moves further and further toward
    the origin, so the first that is not 0 is that unit.
    """
    if changes[0] != 0.0:
        return 0.0
    unit = next((change for change in changes if change != 0.0), 0.0)
    max_unit = 100 * EPS * max(abs(x), 1.0)
    # A derivative that has rounded to 0 may stay 0 for long, and then jump by many units.
    if unit < max_unit or derivative == 0.0:
        return 2 * min(unit, max_unit)
    return 0.0
