"""Leverage and Cook's distance, which find the rows that most affect the fit.

For a row, r is the loss's gradient in the linear predictors η, W is its Hessian in them, and S is
the covariance of η. The leverage is the trace of WS. Cook's distance is uᵀSu/p with
u = (I − WS)⁻¹r, for p coefficients: the size of one Newton step after deleting the row.
"""

from __future__ import annotations

from heapq import nlargest
from math import sqrt

from ..core.compat import EPS
from ..core.lu import LUFactorization
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..design.response import Sample
from ..linalg.kernels import apply_weights, sum_by_code, sum_vectors
from ..solvers.families import multiply_curvature
from ..solvers.leverage import compute_eta_covariances, split_covariance
from ..solvers.solution import Minimum

MAX_REPORTED_ROWS = 5
MAX_CANDIDATE_ROWS = 100  # selected by an approximation that is exact for one linear predictor
MAX_LEVERAGE = 1 - sqrt(EPS)  # any higher leverage is 1 to within rounding error


def find_influential_rows(
    sample: Sample, minimum: Minimum, coefficient_count: int, dispersion: float
) -> list[dict[str, float]]:
    """Return the location, Cook's distance and leverage of the most influential rows, in order.

    `minimum` is that of `sample`, and `dispersion` is the residual variance, or 1 for a classifier.
    """
    influence = _Influence(sample, minimum)
    one_observation_per_row = {row: i for i, row in enumerate(sample.source_rows)}.values()
    observations = filter(influence.has_distance, one_observation_per_row)
    candidates = nlargest(MAX_CANDIDATE_ROWS, observations, key=influence.estimate_distance)

    distances = {
        i: influence.compute_distance(i) / coefficient_count / dispersion for i in candidates
    }
    return [
        describe_influence(sample, i, distances[i], influence.leverages[i])
        for i in nlargest(MAX_REPORTED_ROWS, distances, key=distances.__getitem__)
    ]


def describe_influence(
    sample: Sample, index: int, cooks_distance: float, leverage: float
) -> dict[str, float]:
    """Return an entry of the statistic `influential`, at the location of observation `index`."""
    location = sample.locate(index)
    return {location.unit: location.number, "cooks_distance": cooks_distance, "leverage": leverage}


class _Influence:
    """The influence measures of each observation's source row.

    r, S and the product SW are indexed by linear predictor, and last by observation.
    """

    def __init__(self, sample: Sample, minimum: Minimum) -> None:
        family = minimum.objective.family
        observations = minimum.objective.observations
        source_rows = sample.source_rows

        def sum_by_source_row(values: Vector) -> list[float]:
            """Return weighted sums: a row of trials is two observations, which share one sum."""
            weighted_values = apply_weights(values, observations.weights)
            sums = sum_by_code(source_rows, weighted_values, source_rows[-1] + 1)
            return [sums[row] for row in source_rows]

        etas = minimum.objective.blocks.compute_etas(minimum.result.point.beta)
        _, derivatives = family.evaluate(observations.y, etas)
        W = family.compute_curvature(etas)
        V = split_covariance(minimum.result.factor, observations.X.column_count)
        r = [sum_by_source_row(derivative) for derivative in derivatives]
        S = compute_eta_covariances(observations.X, V)
        SW = [list(map(sum_by_source_row, multiply_curvature(W, column))) for column in S]

        predictors = range(family.predictor_count)
        self._predictors = predictors
        self._r = r
        self._S = S
        self._SW = SW
        self.leverages = sum_vectors([SW[k][k] for k in predictors])
        self._squared_residuals = sum_vectors(  # rᵀSr
            [
                multiply_elementwise(multiply_elementwise(r[k], r[m]), S[k][m])
                for k in predictors
                for m in predictors
            ]
        )

    def has_distance(self, i: int) -> bool:
        """Return False if the row alone determines a coefficient, so that no fit can omit it."""
        return self._SW[0][0][i] < MAX_LEVERAGE

    def estimate_distance(self, i: int) -> float:
        """Return rᵀSr/(1 − leverage)², which approximates `compute_distance(i)`."""
        return self._squared_residuals[i] / max(1 - self.leverages[i], EPS) ** 2

    def compute_distance(self, i: int) -> float:
        """Return uᵀSu for the row of observation `i`."""
        predictors = self._predictors
        A = [[float(k == m) - self._SW[m][k][i] for m in predictors] for k in predictors]
        u = LUFactorization(A).solve([self._r[k][i] for k in predictors])
        return sum(u[k] * self._S[k][m][i] * u[m] for k in predictors for m in predictors)
