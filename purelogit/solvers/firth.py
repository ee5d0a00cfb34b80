"""Firth's penalty, which keeps every estimate finite and removes its first-order bias."""

from __future__ import annotations

from math import inf

from ..core.newton import VALUE_ROUNDING, NewtonResult, Point
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns, multiply_elementwise
from ..linalg.kernels import sum_vectors
from .families import Family, multiply_curvature
from .lbfgs import find_minimum
from .leverage import (
    CovarianceBlocks,
    compute_eta_covariances,
    compute_max_eta_variance,
    split_covariance,
)
from .objective import Loss, RowBlock, factorize
from .penalties import Penalty


class Firth(Penalty):
    """−½ log det I, where the Fisher information I is the Hessian of the loss.

    I also stands in for this objective's Hessian. It transforms with the units and order of the
    columns as β does, so a search reaches the same local minimum whatever they are.
    """

    def __init__(self, loss: Loss) -> None:
        super().__init__(loss)
        self.has_exact_hessian = False
        self._last_variance: tuple[Vector, float] = ([], inf)  # β, and the largest variance of η

    def penalize(self, point: Point) -> Point:
        """Return `point` with the penalty added. Its value is infinite if I is singular."""
        information = self.inner.compute_hessian(point)
        factor = factorize(information)
        if not factor.min_pivot_ratio > 0.0:
            return Point(point.beta, inf, point.gradient, point.loss, information)
        covariance = split_covariance(factor, self.observations.X.column_count)
        results = self.blocks.map(_compute_penalty_gradient, self.family, point.beta, covariance)
        gradients, variances = zip(*results)
        gradient = sum_vectors(gradients)
        self._last_variance = (point.beta, max(variances))
        unpenalized = Point(point.beta, point.value, point.gradient, point.loss, information)
        return unpenalized.add_penalty(-factor.compute_log_determinant() / 2, gradient)

    def find_max_eta_variance(self, result: NewtonResult) -> float:
        """Return the largest variance of any row's η at `result`, usually without a pass."""
        beta, variance = self._last_variance
        if beta == result.point.beta:
            return variance
        return compute_max_eta_variance(self, result.factor)


def find_firth_minimum(
    objective: Firth, null_beta: list[float], likelihood_beta: list[float]
) -> NewtonResult:
    """Return the lower of the local minima reached from `likelihood_beta` and from `null_beta`.

    The objective is not convex, and either start alone can end in a poor minimum.
    """
    from_likelihood = find_minimum(objective, likelihood_beta)
    # At R standard errors the loss has risen by R²/2. If s is the largest standard error of a
    # row's η, the penalty has fallen by at most pRs/2. So if ps² is small, a lower minimum would
    # lie where no η has moved much, and there the objective is convex.
    if from_likelihood.converged:
        max_variance = objective.find_max_eta_variance(from_likelihood)
        if len(null_beta) * max_variance < 1.0:
            return from_likelihood
    from_null = find_minimum(objective, null_beta)
    objective_difference = from_null.point.value - from_likelihood.point.value
    return (
        from_likelihood
        if objective_difference > VALUE_ROUNDING * abs(from_null.point.value)
        else from_null
    )


def _compute_penalty_gradient(
    block: RowBlock, family: Family, beta: Vector, covariance: CovarianceBlocks
) -> tuple[list[float], float]:
    """Return the gradient, and the largest variance of any row's η.

    A row's derivative in η is W(Sp − ½ diag S), where W is its curvature, S the covariance of its
    η, and p its non-baseline probabilities.
    """
    X = block.load_matrix(family.predictor_count)
    etas = block.compute_etas(beta, X)
    S = compute_eta_covariances(X, covariance)
    p = family.compute_means(etas)[1:]
    coefficients = [-0.5] + [1.0] * len(p)  # of Sₖₖ, and of each product Sₖₘpₘ
    adjustments = [
        combine_columns([row[k], *map(multiply_elementwise, row, p)], coefficients)
        for k, row in enumerate(S)
    ]
    derivatives = multiply_curvature(family.compute_curvature(etas), adjustments)
    max_variance = max(max(row[k]) for k, row in enumerate(S))
    return block.apply_chain_rule(X, derivatives), max_variance
