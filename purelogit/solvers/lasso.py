"""The proximal Newton method: each step minimizes the quadratic model plus the L1 penalty.

There are two step solvers. One forms the Hessian of a working set of coefficients, and the other
uses only products Hv.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.conjugate_gradient", "purelogit.solvers.preconditioner"]

from collections.abc import Callable
from math import sumprod

from ..core.cholesky import Cholesky, expand_symmetric
from ..core.compat import EPS
from ..core.newton import (
    CONVERGED,
    NOISE_TOLERANCE,
    NewtonResult,
    Point,
    Step,
    StoppingCriteria,
    minimize,
)
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.kernels import subtract_vectors, sum_vectors
from .conjugate_gradient import FORCING_TERM, ImplicitHessian, iter_conjugate_gradients
from .penalties import ElasticNet, Penalty
from .preconditioner import ColumnCovariance
from .tolerances import LASSO_DAMPING

# 4e-10. A gradient within this fraction of l1 ties with it, as that of a duplicated column does.
TIE_TOLERANCE: float = EPS**0.6
MIN_ENTERING_COUNT = 25  # zero coefficients that may join the working set in one step
MAX_ACTIVE_SET_ROUNDS = 50
MAX_SWEEPS_PER_ROUND = 5
# Of a step's decrement: conjugate gradients stop once this much of it lies outside the orthant.
MAX_OVERSHOOT_FRACTION = 0.02
BACKTRACKING_DIVISOR = 3

type LassoStepSolver = Callable[[ElasticNet, SubgradientPoint], Step]


class SubgradientPoint(Point):
    """A point whose `gradient` is the minimum-norm subgradient. `smooth_gradient` omits L1."""

    def __init__(self, point: Point, l1: Vector) -> None:
        subgradient = compute_min_norm_subgradient(point.gradient, point.beta, l1)
        super().__init__(point.beta, point.value, subgradient, point.loss)
        self.smooth_gradient = point.gradient


class _SubgradientObjective(Penalty):
    """An elastic net whose points give the line search a subgradient as their gradient."""

    def __init__(self, objective: ElasticNet) -> None:
        super().__init__(objective)
        self._l1 = objective.l1

    def penalize(self, point: Point) -> SubgradientPoint:
        """Return `point` with the L1 term's subgradient added."""
        return SubgradientPoint(point, self._l1)


class _LassoCriteria(StoppingCriteria):
    """A lasso's minimum may be a flat segment, along which steps gain nothing and never shrink."""

    def get_status(self, value: float, decrement: float, step_size: float) -> str | None:
        """Return CONVERGED if the decrement is rounding error, and otherwise the usual status."""
        if abs(decrement) <= EPS * value:
            return CONVERGED
        return super().get_status(value, decrement, step_size)


def compute_min_norm_subgradient(gradient: Vector, beta: Vector, l1: Vector) -> list[float]:
    """Return `gradient` plus that of the L1 term, which at βⱼ = 0 cancels as much as it can.

    >>> compute_min_norm_subgradient([3.0, 3.0, 0.5], [2.0, 0.0, 0.0], l1=[1.0, 1.0, 1.0])
    [4.0, 2.0, 0.0]
    """
    subgradient = []
    for g, b, strength in zip(gradient, beta, l1):
        if b:
            subgradient.append(g + strength if b > 0.0 else g - strength)
        elif abs(g) > strength * (1.0 + TIE_TOLERANCE):
            subgradient.append(g + strength if g < 0.0 else g - strength)
        else:
            subgradient.append(0.0)
    return subgradient


# Steps from the Hessian of a working set


def solve_active_set_step(objective: ElasticNet, point: SubgradientPoint) -> Step:
    """Return the step that minimizes the model over a working set, which is cheap for a wide X."""
    indices = _select_working_set(objective, point)
    subproblem = _QuadraticLasso(
        hessian=expand_symmetric(objective.compute_hessian(point, indices)) if indices else [],
        gradient=[point.smooth_gradient[j] for j in indices],
        beta=[point.beta[j] for j in indices],
        l1=[objective.l1[j] for j in indices],
    )
    step = [0.0] * len(point.beta)
    for j, b in zip(indices, subproblem.minimize()):
        step[j] = b - point.beta[j]
    return Step(step)


def _select_working_set(objective: ElasticNet, point: Point) -> list[int]:
    """Return the nonzero and unpenalized coefficients, and the zeros of largest subgradient."""
    active = [j for j, b in enumerate(point.beta) if b or not objective.l1[j]]
    violators = [
        j for j, g in enumerate(point.gradient) if g and objective.l1[j] and not point.beta[j]
    ]
    violators.sort(key=lambda j: -abs(point.gradient[j]) / objective.scales[j])
    return sorted(active + violators[: max(MIN_ENTERING_COUNT, len(active))])


class _QuadraticLasso:
    """A quadratic plus an L1 penalty. `gradient`, that of the quadratic, follows `beta`."""

    def __init__(
        self, hessian: list[list[float]], gradient: list[float], beta: list[float], l1: Vector
    ) -> None:
        self.hessian = hessian
        self.gradient = gradient
        self.beta = beta
        self.l1 = l1
        self._factor = Cholesky()
        self._factor_indices: list[int] = []  # the coefficients that it covers, in its order

    def minimize(self) -> list[float]:
        """Return the minimizing coefficients.

        Coordinate descent finds which are zero, but converges slowly on correlated columns. A
        linear solve with the signs fixed then finishes the others at once.
        """
        for round_index in range(MAX_ACTIVE_SET_ROUNDS):
            sweep_count = 0
            while sweep_count < MAX_SWEEPS_PER_ROUND and self._run_coordinate_sweep():
                sweep_count += 1
            if round_index > 0 and sweep_count == 0:
                break
            while not self._try_fixed_sign_step():
                pass
        return self.beta

    def _run_coordinate_sweep(self) -> bool:
        """Minimize along each coefficient in turn. Return whether any changed its sign."""
        has_sign_change = False
        for j, row in enumerate(self.hessian):
            old = self.beta[j]
            strength = self.l1[j]
            correlation = old * row[j] - self.gradient[j]
            threshold = strength if old else strength * (1.0 + TIE_TOLERANCE)
            if abs(correlation) <= threshold or not row[j]:
                new = 0.0 if strength else old
            elif correlation > 0:
                new = (correlation - strength) / row[j]
            else:
                new = (correlation + strength) / row[j]
            if new != old:
                if strength > 0 and new * old <= 0.0:
                    has_sign_change = True
                self._set_coefficients([j], [new])
        return has_sign_change

    def _try_fixed_sign_step(self) -> bool:
        """Move toward the minimum for the current signs. Return False if it stops at a zero."""
        beta = self.beta
        l1 = self.l1
        indices = self._update_factor()
        right_side = [-self.gradient[j] - (l1[j] if beta[j] > 0 else -l1[j]) for j in indices]
        step = self._factor.solve(right_side)
        # The step length at which each coefficient reaches zero, with its index.
        crossings = [(-beta[j] / s, j) for j, s in zip(indices, step) if l1[j] and beta[j] * s < 0]
        full_step = (1.0, -1)  # no coefficient blocks it
        length, blocking_index = min([full_step, *crossings])
        values = [
            0.0 if j == blocking_index else beta[j] + length * s for j, s in zip(indices, step)
        ]
        self._set_coefficients(indices, values)
        return blocking_index < 0

    def _update_factor(self) -> list[int]:
        """Factorize the Hessian of the coefficients that are free to move, and return them.

        The smallest go last, where removing them discards the least of the factorization.
        """
        H = self.hessian
        beta = self.beta
        indices = self._factor_indices
        free_indices = {j for j, b in enumerate(beta) if b or not self.l1[j]}
        stale_positions = [m for m, j in enumerate(indices) if j not in free_indices]
        if stale_positions:
            del indices[stale_positions[0] :]
            self._factor.truncate(stale_positions[0])
        missing_indices = free_indices.difference(indices)
        for j in sorted(missing_indices, key=lambda j: (-beta[j] * beta[j] * H[j][j], j)):
            row = self._factor.solve_lower([H[j][k] for k in indices])
            self._factor.append_row(row, H[j][j] * (1.0 + LASSO_DAMPING))
            indices.append(j)
        return indices

    def _set_coefficients(self, indices: list[int], values: Vector) -> None:
        changes = [value - self.beta[j] for j, value in zip(indices, values)]
        rows = [self.hessian[j] for j in indices]
        self.gradient = combine_columns([self.gradient, *rows], [1.0, *changes])
        for j, value in zip(indices, values):
            self.beta[j] = value


# Steps from products Hv


def solve_orthant_step(
    covariance: ColumnCovariance, objective: ElasticNet, point: SubgradientPoint
) -> Step:
    """Return an inexact step for `objective`. With `covariance` bound, this is a step solver.

    It alternates conjugate gradients at fixed signs with a projection onto that orthant.
    """
    hessian = ImplicitHessian(covariance, objective, point)
    beta = point.beta
    gradient = point.smooth_gradient  # of the quadratic model, at `beta`
    initial_squared_norm = 0.0
    while True:
        step = subtract_vectors(beta, point.beta)
        subgradient = compute_min_norm_subgradient(gradient, beta, objective.l1)
        z = [
            g / h if abs(g) > TIE_TOLERANCE * strength else 0.0
            for g, h, strength in zip(subgradient, hessian.diagonal, objective.l1)
        ]
        squared_norm = sumprod(subgradient, z)
        initial_squared_norm = initial_squared_norm or squared_norm
        is_accurate = squared_norm <= FORCING_TERM * FORCING_TERM * initial_squared_norm
        if is_accurate and (
            hessian.measure_step(step) > NOISE_TOLERANCE or hessian.is_error_negligible(z)
        ):
            return Step(step)

        # Zero coefficients are released only once they hold most of the subgradient.
        zeros_squared_norm = sum([g * z_j for g, z_j, b in zip(subgradient, z, beta) if not b])
        signs = _select_orthant(
            beta, subgradient, objective.l1, 2 * zeros_squared_norm > squared_norm
        )
        direction = _solve_in_orthant(hessian, objective.l1, signs, beta, subgradient)
        accepted = _search_projected_line(hessian, signs, beta, subgradient, direction)
        if accepted is None:
            return Step(step)
        beta, gradient_change = accepted
        gradient = sum_vectors([gradient, gradient_change])


def _select_orthant(
    beta: Vector, subgradient: Vector, l1: Vector, should_release_zeros: bool
) -> Vector:
    """Return a number with each coefficient's sign: 0 if it is unpenalized or stays at zero."""
    signs = beta
    if should_release_zeros:
        signs = [b or -g for b, g in zip(beta, subgradient)]
    return [sign if strength else 0.0 for sign, strength in zip(signs, l1)]


def _solve_in_orthant(
    hessian: ImplicitHessian, l1: Vector, signs: Vector, beta: Vector, subgradient: Vector
) -> list[float]:
    """Return Newton's step for `signs`, stopping early once much of it leaves the orthant."""
    is_free = [sign != 0.0 or not strength for sign, strength in zip(signs, l1)]
    precondition = hessian.build_preconditioner(is_free)
    direction = [0.0] * len(beta)
    right_side = [-g for g in subgradient]
    for iterate in iter_conjugate_gradients(hessian.multiply, precondition, right_side):
        direction = iterate.x
        if iterate.is_accurate:
            break
        entries = zip(signs, sum_vectors([beta, direction]), hessian.diagonal)
        overshoot = sum([h * b * b for sign, b, h in entries if sign * b < 0.0])
        if overshoot > -MAX_OVERSHOOT_FRACTION * sumprod(direction, subgradient):
            break
    return direction


def _search_projected_line(
    hessian: ImplicitHessian, signs: Vector, beta: Vector, subgradient: Vector, direction: Vector
) -> tuple[list[float], Vector] | None:
    """Return a point of the orthant that lowers the model, and the change in its gradient.

    Return None if `direction` shrinks to nothing first.
    """
    while True:
        unprojected = sum_vectors([beta, direction])
        trial = [0.0 if sign * b < 0.0 else b for sign, b in zip(signs, unprojected)]
        change = subtract_vectors(trial, beta)
        if not any(change):
            return None
        gradient_change = hessian.multiply(change)
        if sumprod(change, subgradient) + sumprod(change, gradient_change) / 2 < 0.0:
            return trial, gradient_change
        direction = [d / BACKTRACKING_DIVISOR for d in direction]


def minimize_lasso(
    objective: ElasticNet,
    start: list[float],
    decrement_tolerance: float = -1.0,
    step_solver: LassoStepSolver = solve_active_set_step,
) -> NewtonResult:
    """Return the result of the proximal Newton method on `objective` from `start`."""

    def solve_step(_: _SubgradientObjective, point: Point) -> Step:
        assert isinstance(point, SubgradientPoint)
        return step_solver(objective, point)

    wrapper = _SubgradientObjective(objective)
    criteria = _LassoCriteria(decrement_tolerance=decrement_tolerance)
    return minimize(wrapper, wrapper.evaluate(start), solve_step, criteria)
