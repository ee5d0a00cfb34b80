"""Newton steps by preconditioned conjugate gradients, from products Hv with no p × p matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf, sqrt, sumprod
from typing import NamedTuple

from ..core.newton import (
    NOISE_TOLERANCE,
    UNRESOLVED_TOLERANCE,
    Point,
    Step,
    build_convergence_error,
    measure_step,
)
from ..core.type_aliases import Vector
from ..linalg.kernels import sum_vectors
from .objective import split_by_predictor
from .penalties import ElasticNet
from .preconditioner import (
    ColumnCovariance,
    LinearOperator,
    build_preconditioner,
    compute_curvature_sums,
)
from .tolerances import LASSO_DAMPING

FORCING_TERM = 0.2  # the fraction of the gradient's norm that an inexact Newton step may leave
MAX_PRODUCTS_PER_STEP = 3000  # each is a pass over the rows
# The smallest eigenvalue of the preconditioned Hessian: its assumed value if no ridge bounds it,
# and the least that is ever assumed.
DEFAULT_MIN_EIGENVALUE = 1e-4
MIN_EIGENVALUE_FLOOR = 1e-8
MAX_STEP_ERROR = UNRESOLVED_TOLERANCE / 100  # of a step that may end the search


class Iterate(NamedTuple):
    """An approximate solution `x`. The residual's norms are in the preconditioner's metric."""

    x: list[float]
    preconditioned_residual: Vector
    squared_norm: float
    initial_squared_norm: float

    @property
    def is_accurate(self) -> bool:
        """Whether the residual's norm has shrunk by the factor FORCING_TERM."""
        return self.squared_norm <= FORCING_TERM * FORCING_TERM * self.initial_squared_norm


def iter_conjugate_gradients(
    multiply: LinearOperator, precondition: LinearOperator, b: Vector
) -> Iterator[Iterate]:
    """Return successive approximations to the solution of Hx = `b`, where `multiply` applies H."""
    x = [0.0] * len(b)
    residual = b
    direction = precondition(b)
    initial_squared_norm = sumprod(residual, direction)
    squared_norm = initial_squared_norm
    while squared_norm > 0.0:
        product = multiply(direction)
        curvature = sumprod(direction, product)
        if not curvature > 0.0:
            raise build_convergence_error()
        alpha = squared_norm / curvature
        x = [x_j + alpha * d for x_j, d in zip(x, direction)]
        residual = [r - alpha * h for r, h in zip(residual, product)]
        z = precondition(residual)
        previous_squared_norm = squared_norm
        squared_norm = sumprod(residual, z)
        yield Iterate(x, z, squared_norm, initial_squared_norm)
        ratio = squared_norm / previous_squared_norm
        direction = [z_j + ratio * d for z_j, d in zip(z, direction)]


class ImplicitHessian:
    """The Hessian at `point` of `objective`, which penalizes `covariance.loss`, as an operator."""

    def __init__(self, covariance: ColumnCovariance, objective: ElasticNet, point: Point) -> None:
        self._covariance = covariance
        self._loss = covariance.loss
        self._point = point
        self._product_count = 0
        self._curvature_sums = compute_curvature_sums(self._loss, point)
        loss_diagonal = [h for sums in self._curvature_sums for h in sums.squares]
        self.diagonal = [(h + l2) or 1.0 for h, l2 in zip(loss_diagonal, objective.l2)]
        damping = LASSO_DAMPING if any(objective.l1) else 0.0
        self._penalty_diagonal = [l2 + damping * h for l2, h in zip(objective.l2, self.diagonal)]
        # A ridge bounds the eigenvalues of the preconditioned Hessian. A lasso gives no bound.
        ridge_fractions = [l2 / h for l2, h in zip(objective.l2, self.diagonal) if l2]
        eigenvalue_bound = min(ridge_fractions, default=DEFAULT_MIN_EIGENVALUE)
        self._min_eigenvalue = max(eigenvalue_bound, MIN_EIGENVALUE_FLOOR)

    def multiply(self, v: Vector) -> list[float]:
        """Return Hv, or raise ConvergenceError if this step exceeds MAX_PRODUCTS_PER_STEP."""
        self._product_count += 1
        if self._product_count > MAX_PRODUCTS_PER_STEP:
            raise build_convergence_error()
        product = self._loss.multiply_hessian(self._point, v)
        return [h + penalty * x for h, penalty, x in zip(product, self._penalty_diagonal, v)]

    def build_preconditioner(self, is_free: Sequence[bool]) -> LinearOperator:
        """Return an approximate H⁻¹ for the coefficients where `is_free`, and 0 for the others."""
        return build_preconditioner(
            self._covariance, self._curvature_sums, self._penalty_diagonal, is_free
        )

    def measure_step(self, step: Vector) -> float:
        """Return the size of `step` that Newton's method compares with its tolerances."""
        return measure_step(self._loss.scales, self._point.beta, step)

    def is_error_negligible(self, preconditioned_residual: Vector) -> bool:
        """Return False if the residual of a short step could hide an error in a flat direction."""
        # The step's error is at most the preconditioned residual over the smallest eigenvalue.
        return self.measure_step(preconditioned_residual) <= self._min_eigenvalue * MAX_STEP_ERROR


class RidgeStepSolver:
    """The step solver of one search for a ridge's minimum, which takes inexact Newton steps.

    It raises ConvergenceError once all its steps together exceed `max_product_count` products Hv.
    """

    def __init__(self, covariance: ColumnCovariance, max_product_count: float) -> None:
        self._covariance = covariance
        self._remaining_product_count = max_product_count
        self._previous_size = inf

    def __call__(self, objective: ElasticNet, point: Point) -> Step:
        """Return a step from `point`, whose error is negligible if it can end the search."""
        hessian = ImplicitHessian(self._covariance, objective, point)
        precondition = hessian.build_preconditioner([True] * len(point.beta))
        column_count = objective.observations.X.column_count

        def precondition_centered(r: Vector) -> list[float]:
            # A ridge is smallest where each column's coefficients sum to zero over the classes.
            z = precondition(center_over_classes(r, column_count))
            return center_over_classes(z, column_count)

        step = [0.0] * len(point.beta)
        size = 0.0
        b = [-g for g in point.gradient]
        for iterate in iter_conjugate_gradients(hessian.multiply, precondition_centered, b):
            self._remaining_product_count -= 1
            if self._remaining_product_count < 0:
                raise build_convergence_error()
            step = iterate.x
            if not iterate.is_accurate:
                continue
            is_superlinear = _is_superlinear(iterate, point)
            if size > NOISE_TOLERANCE and not is_superlinear:
                continue  # an earlier iterate was too long to end the search, so skip measuring
            size = hessian.measure_step(step)
            if self._can_end_search(size):
                if hessian.is_error_negligible(iterate.preconditioned_residual):
                    break
            elif is_superlinear:
                break
        self._previous_size = size
        return Step(step)

    def _can_end_search(self, size: float) -> bool:
        """Return whether `minimize` may stop at a step of `size`, as negligible or as stagnant."""
        return size <= UNRESOLVED_TOLERANCE or self._previous_size <= size <= NOISE_TOLERANCE


def _is_superlinear(iterate: Iterate, point: Point) -> bool:
    """Return whether the residual is within a forcing term that shrinks with the gradient.

    The term is the square root of the gradient's relative norm.
    """
    initial_squared_norm = iterate.initial_squared_norm
    squared_forcing_term = sqrt(initial_squared_norm / max(point.value, initial_squared_norm))
    return iterate.squared_norm <= squared_forcing_term * initial_squared_norm


def center_over_classes(v: Vector, column_count: int) -> list[float]:
    """Return `v` less each column's mean over the linear predictors, if there are several."""
    predictor_count = len(v) // column_count
    if predictor_count == 1:
        return list(v)
    totals = sum_vectors(split_by_predictor(v, column_count))
    return [x - total / predictor_count for x, total in zip(v, totals * predictor_count)]
