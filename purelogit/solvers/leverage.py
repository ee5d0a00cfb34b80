"""The covariance of each row's linear predictors: Sᵢ = XᵢVXᵢᵀ, where V = H⁻¹."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import batched
from math import sumprod

from ..core.cholesky import Factorization
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns, multiply_elementwise
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import apply_weights, sum_vectors
from .basis import Combination, to_dense
from .objective import RegressionObjective, RowBlock, compute_linear_predictors

VECTORS_PER_BATCH = 16  # whose products with X are held at once

# The p × p blocks of V for each pair of linear predictors m ≤ k.
type CovarianceBlocks = list[list[list[list[float]]]]


def split_covariance(factor: Factorization, column_count: int) -> CovarianceBlocks:
    """Return the blocks of V = `factor`⁻¹, each symmetrized, which leaves xᵀVx unchanged."""
    V = factor.invert()
    if len(V) == column_count:
        return [[V]]
    columns = range(column_count)
    return [
        [
            [[(V[a + i][b + j] + V[a + j][b + i]) / 2 for j in columns] for i in columns]
            for b in range(0, a + 1, column_count)
        ]
        for a in range(0, len(V), column_count)
    ]


def compute_eta_covariances(X: ColumnMatrix, blocks: CovarianceBlocks) -> list[list[Vector]]:
    """Return S, where S[k][m] holds the covariance of ηₖ and ηₘ in each row of `X`."""
    lower = [[X.compute_quadratic_forms(block) for block in row] for row in blocks]
    predictors = range(len(blocks))
    return [[lower[max(k, m)][min(k, m)] for m in predictors] for k in predictors]


def compute_max_eta_variance(objective: RegressionObjective, factor: Factorization) -> float:
    """Return the largest variance of any row's η. It is huge if a row is far from the others."""
    covariance = split_covariance(factor, objective.observations.X.column_count)
    return max(objective.blocks.concatenate(_compute_max_variances, covariance))


def compute_binary_leverages(
    loss: RegressionObjective, beta: Vector, factor: Factorization
) -> Vector:
    """Return `compute_leverages` for one linear predictor, by forming V = `factor`⁻¹.

    That takes several times fewer products, but xᵀVx cancels unless `factor` is well conditioned.
    """
    [[W]] = loss.family.compute_curvature(loss.blocks.compute_etas(beta))
    variances = loss.blocks.concatenate(_compute_variances, factor.invert())
    return apply_weights(multiply_elementwise(W, variances), loss.observations.weights)


def compute_leverages(
    loss: RegressionObjective, beta: Vector, covariance_factor: Iterable[Combination]
) -> Vector:
    """Return each row's leverage at `beta`: its weight times the trace of WS, for curvature W.

    V is Σ ssᵀ over `covariance_factor`, and is never formed, since it may have thousands of rows.
    """
    X = loss.observations.X
    W = loss.family.compute_curvature(loss.blocks.compute_etas(beta))
    variances = [0.0] * len(beta)  # from the vectors that have one entry, which share one product
    long_vectors = []
    for s in covariance_factor:
        if len(s) > 1:
            long_vectors.append(s)
        else:
            for m, entry in s.items():
                variances[m] += entry * entry
    squares = X.map_values(lambda values: multiply_elementwise(values, values))
    eta_variances = compute_linear_predictors(squares, variances)
    traces = sum_vectors([multiply_elementwise(row[-1], S) for row, S in zip(W, eta_variances)])

    for batch in batched(long_vectors, VECTORS_PER_BATCH):
        products = [compute_linear_predictors(X, to_dense(s, len(beta))) for s in batch]
        # For each linear predictor and each row, its products with the vectors.
        changes = [list(zip(*by_vector)) for by_vector in zip(*products)]
        for k, row in enumerate(W):
            for m, curvature in enumerate(row):
                terms = multiply_elementwise(curvature, list(map(sumprod, changes[k], changes[m])))
                traces = combine_columns([traces, terms], [1.0, 1.0 if m == k else -2.0])
    return apply_weights([max(trace, 0.0) for trace in traces], loss.observations.weights)


def _compute_variances(block: RowBlock, covariance: Sequence[Vector]) -> list[float]:
    return block.load_matrix().compute_quadratic_forms(covariance)


def _compute_max_variances(block: RowBlock, covariance: CovarianceBlocks) -> list[float]:
    X = block.load_matrix()
    return [max(X.compute_quadratic_forms(row[-1])) for row in covariance]
