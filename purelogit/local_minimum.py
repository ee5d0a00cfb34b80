"""The search for a local minimum of a run's loss, for losses that need not be convex."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from .core.cholesky import Cholesky, expand_symmetric
from .core.class_labels import to_probabilities
from .core.compat import EPS
from .core.diagonal import Diagonal
from .core.divergence import compute_max_norm
from .core.errors import DataError
from .core.matrix import Matrix
from .core.newton import Objective, Point, Step, StoppingCriteria, minimize
from .core.objectives import build_penalty_matrix
from .core.special import sigmoid
from .reporting.runs import Loss

# A Hessian is positive definite if each Cholesky pivot exceeds this fraction of its diagonal entry.
MIN_PIVOT_RATIO = 100 * EPS
# Looser than the solvers' default, because finite differences give only approximate gradients.
STEP_TOLERANCE = 1e-7
SCORE_INCREMENT = 1e-3  # the most that one finite difference changes a row's score
LOSS_TOLERANCE = 1e-9  # losses that differ by a smaller fraction count as equal
# The weights are diverging if a long step gains less than this fraction of the lowest initial loss.
DIVERGENCE_RATIO = 1e-12


class LocalMinimum(NamedTuple):
    """The weights at which a search ended, their loss, and whether they are a strict minimum."""

    weights: list[float]
    loss: float
    is_strict: bool


def minimize_sigmoid_error(loss: Loss, starts: Sequence[Matrix]) -> LocalMinimum:
    """Return the lowest minimum of ½‖y − σ(Xw)‖² + ½wᵀΛw that is reached from `starts`."""
    objective = _SigmoidErrorObjective(loss)
    criteria = StoppingCriteria(STEP_TOLERANCE)
    minima = [_find_local_minimum(objective, start.flat, criteria) for start in starts]
    lowest = min(minima, key=lambda minimum: minimum.loss)
    max_loss = lowest.loss + LOSS_TOLERANCE * (1 + abs(lowest.loss))
    return next((m for m in minima if m.is_strict and m.loss <= max_loss), lowest)


def minimize_custom_loss(loss: Loss, starts: Sequence[Matrix]) -> LocalMinimum:
    """Return the lowest minimum of a user's loss that is reached from `starts`.

    With p weights, a Hessian takes 2p² evaluations of the loss, and a gradient 2p. So BFGS does the
    search, and Newton's method only confirms its best result.
    """
    objective = _FiniteDifferenceObjective(loss)
    loss_scale = min(abs(loss(start.flat)) for start in starts)
    criteria = StoppingCriteria(STEP_TOLERANCE, divergence_decrement=DIVERGENCE_RATIO * loss_scale)
    results = [
        minimize(objective, objective.evaluate(start.flat), _BfgsStepSolver(), criteria)
        for start in starts
    ]
    best_weights = min((result.beta for result in results), key=loss)
    return _find_local_minimum(objective, best_weights, criteria)


class _NonconvexObjective(Objective):
    """A loss whose Hessian need not be positive definite. A subclass supplies the derivatives."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        column_scales = [compute_max_norm(column) or 1.0 for column in loss.X.columns()]
        self.scales = [scale for scale in column_scales for _ in range(loss.y.shape[1])]
        self._cached_hessian: tuple[Point, list[list[float]]] | None = None

    def evaluate(self, beta: list[float]) -> Point:
        """Return the loss and its gradient at the weights `beta`."""
        value = self.loss(beta)
        if math.isinf(value):  # the loss is undefined here, so the line search will backtrack
            return Point(beta, value, [math.nan] * len(beta))
        return Point(beta, value, self.compute_gradient(beta))

    def compute_gradient(self, beta: list[float]) -> list[float]:
        """Return the gradient of the loss at the weights `beta`."""
        raise NotImplementedError

    def get_hessian(self, point: Point) -> list[list[float]]:
        """Return the Hessian at `point`. That of the most recent point is cached."""
        if self._cached_hessian is None or self._cached_hessian[0] is not point:
            self._cached_hessian = point, self.compute_hessian(point)
        return self._cached_hessian[1]

    def compute_curvature(self, point: Point) -> Matrix | None:
        """Return the Hessian if it is positive definite, or else its substitute, if any."""
        with suppress(DataError, OverflowError):  # an entry is not finite
            hessian = self.get_hessian(point)
            if _is_positive_definite(hessian):
                return Matrix(hessian)
            return self.approximate_hessian(point)
        return None

    def approximate_hessian(self, point: Point) -> Matrix | None:
        """Return a positive semidefinite substitute for the Hessian, or None if there is none."""
        return None


class _SigmoidErrorObjective(_NonconvexObjective):
    """½‖y − L‖² + ½wᵀΛw, where L = σ(Xw), with exact derivatives. S is diag(L(1 − L))."""

    def __init__(self, loss: Loss) -> None:
        super().__init__(loss)
        self._y = to_probabilities(loss.y)
        self._penalty = build_penalty_matrix(loss.X, loss.trace.l2)

    def compute_gradient(self, beta: list[float]) -> list[float]:
        """Return XᵀS(L − y) + Λw."""
        L, S = self._predict(beta)
        return (self.loss.X.T @ (S @ (L - self._y)) + self._penalty @ Matrix.column(beta)).flat

    def compute_hessian(self, point: Point) -> list[list[float]]:
        """Return XᵀS(S + R)X + Λ, where R = diag((L − y)(1 − 2L))."""
        X = self.loss.X
        L, S = self._predict(point.beta)
        R = Diagonal((p - y_i) * (1 - 2 * p) for p, y_i in zip(L.flat, self._y.flat))
        return (X.T @ (S @ (S + R)) @ X + self._penalty).tolist()

    def approximate_hessian(self, point: Point) -> Matrix:
        """Return the Gauss-Newton matrix XᵀS²X + Λ, whose step is always a descent direction."""
        X = self.loss.X
        _, S = self._predict(point.beta)
        return X.T @ (S @ S) @ X + self._penalty

    def _predict(self, beta: list[float]) -> tuple[Matrix, Diagonal]:
        L = sigmoid(self.loss.X @ Matrix.column(beta))
        return L, Diagonal(p * (1 - p) for p in L.flat)


class _FiniteDifferenceObjective(_NonconvexObjective):
    """A user's objective, with derivatives by central differences."""

    def __init__(self, loss: Loss) -> None:
        super().__init__(loss)
        self._increments = [SCORE_INCREMENT / scale for scale in self.scales]

    def compute_gradient(self, beta: list[float]) -> list[float]:
        """Return the central difference of the loss along each weight."""
        return [
            (self._evaluate_offset(beta, (j, h)) - self._evaluate_offset(beta, (j, -h))) / (2 * h)
            for j, h in enumerate(self._increments)
        ]

    def compute_hessian(self, point: Point) -> list[list[float]]:
        """Return the second central differences of the loss."""
        return expand_symmetric(
            [
                [self._compute_second_difference(point.beta, j, k) for k in range(j + 1)]
                for j in range(len(point.beta))
            ]
        )

    def _compute_second_difference(self, beta: list[float], j: int, k: int) -> float:
        a = self._increments[j] / 2
        b = self._increments[k] / 2
        forward = self._evaluate_offset(beta, (j, a), (k, b))
        difference = (
            forward
            + self._evaluate_offset(beta, (j, -a), (k, -b))
            - self._evaluate_offset(beta, (j, a), (k, -b))
            - self._evaluate_offset(beta, (j, -a), (k, b))
        )
        if j == k:  # rounding error must not make a flat direction look positively curved
            difference -= 64 * EPS * (abs(forward) + 1)
        return difference / (4 * a * b)

    def _evaluate_offset(self, beta: list[float], *offsets: tuple[int, float]) -> float:
        """Return the loss after adding each (index, increment) of `offsets` to `beta`."""
        shifted = list(beta)
        for index, increment in offsets:
            shifted[index] += increment
        return self.loss(shifted)


class _BfgsStepSolver:
    """Solves Hs = −g, where H starts as the Hessian, and is then corrected by each step (BFGS)."""

    def __init__(self) -> None:
        self._previous: tuple[Matrix, Point] | None = None

    def __call__(self, objective: _NonconvexObjective, point: Point) -> Step:
        """Return a step that lowers the loss, or else one of NaNs, at which `minimize` stalls."""
        if self._previous is None:
            H = objective.compute_curvature(point)
        else:
            H = _update_bfgs_hessian(*self._previous, point)
        self._previous = None if H is None else (H, point)
        return _solve_damped_step(objective.loss, point, H)


def _update_bfgs_hessian(H: Matrix, old: Point, new: Point) -> Matrix:
    """Return H + yyᵀ/sᵀy − HssᵀH/sᵀHs, where the step s changed the gradient by y."""
    with suppress(DataError, OverflowError):  # the loss is undefined near `new`
        s = Matrix.column(new.beta) - Matrix.column(old.beta)
        y = Matrix.column(new.gradient) - Matrix.column(old.gradient)
        Hs = H @ s
        if min(s.dot(y), s.dot(Hs)) > 0.0:  # otherwise H would not stay positive definite
            return H + y @ y.T / s.dot(y) - Hs @ Hs.T / s.dot(Hs)
    return H


def _find_local_minimum(
    objective: _NonconvexObjective, start: list[float], criteria: StoppingCriteria
) -> LocalMinimum:
    """Return where Newton's method ends from `start`."""
    result = minimize(objective, objective.evaluate(start), _solve_newton_step, criteria)
    is_strict = result.converged and _is_positive_definite(objective.get_hessian(result.point))
    return LocalMinimum(result.beta, objective.loss(result.beta), is_strict)


def _solve_newton_step(objective: _NonconvexObjective, point: Point) -> Step:
    return _solve_damped_step(objective.loss, point, objective.compute_curvature(point))


def _solve_damped_step(loss: Loss, point: Point, H: Matrix | None) -> Step:
    """Return the damped solution of Hs = −g, or else a step of NaNs, at which `minimize` stalls."""
    if H is not None:
        with suppress(DataError, OverflowError):  # σ has saturated, or the columns are collinear
            return _damp_step(loss, point, -H.solve(point.gradient))
    return Step([math.nan] * len(point.beta))


def _damp_step(loss: Loss, point: Point, step: Matrix) -> Step:
    """Return `step`, halved until it does not raise the loss.

    The line search of `minimize` shortens a step up to tenfold at a time. On a nonconvex loss that
    can end at a nearby local minimum, where a longer step reaches a lower loss.
    """
    w = Matrix.column(point.beta)
    max_loss = point.value + 16 * EPS * abs(point.value)  # allows for rounding error
    while loss((w + step).flat) > max_loss:
        step = step / 2
    return Step(step.flat)


def _is_positive_definite(hessian: list[list[float]]) -> bool:
    return Cholesky(hessian).min_pivot_ratio > MIN_PIVOT_RATIO
