"""The robust (HC0) and cluster-robust covariance: the sandwich H⁻¹MH⁻¹.

H is the Hessian. M = Σ ggᵀ sums over independent units, which are rows, strata or clusters, where g
is a unit's gradient of the loss (its score). Everything here is in the solver's working columns.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..core.cholesky import Factorization, expand_symmetric
from ..core.errors import DataError
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..design.response import Sample
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import apply_weights, subtract_vectors, sum_by_code
from ..solvers.basis import compute_gram_factor, multiply_symmetric, to_dense
from ..solvers.penalties import constrain_contrasts
from ..solvers.solution import CoefficientIndex, Method, Minimum, Solution
from ..tables.columns import CategoricalColumn

MAX_COMPRESSED_COEFFICIENTS = 500  # compressing a factor takes time in the cube of their number


class UnitGradients(NamedTuple):
    """A matrix with one row for each unit, and the weights under which its Gram matrix is M."""

    matrix: ColumnMatrix
    weights: Vector


def compute_sandwich_factor(
    sample: Sample, solution: Solution, minimum: Minimum
) -> Iterable[Vector]:
    """Return vectors s with H⁻¹MH⁻¹ = Σ ssᵀ, at the `minimum` on `sample`, with any clusters."""
    if solution.method is not Method.FIRTH or not solution.separated_coefficients:
        return _generate_factor(sample, minimum, minimum.result.factor)
    vectors = _generate_firth_factor(sample, minimum, solution.separated_coefficients)
    if len(solution.point.beta) > MAX_COMPRESSED_COEFFICIENTS:
        return vectors
    # Reduce the two sets of vectors to at most one for each coefficient.
    columns = list(zip(*vectors))
    return compute_gram_factor(ColumnMatrix.from_columns(len(columns[0]), columns), None)


def compute_unit_gradients(
    X: ColumnMatrix, residuals: Sequence[Vector], sample: Sample
) -> UnitGradients:
    """Return the gradient of each cluster or row of `sample`, given its weighted `residuals`."""
    if sample.clusters is not None:
        return _compute_cluster_gradients(X, residuals, sample.clusters)
    return _compute_row_gradients(X, residuals, sample)


def _generate_factor(
    sample: Sample, minimum: Minimum, hessian_factor: Factorization
) -> Iterator[Vector]:
    gradients = _compute_minimum_gradients(sample, minimum)
    return map(hessian_factor.solve, compute_gram_factor(gradients.matrix, gradients.weights))


def _generate_firth_factor(
    sample: Sample, minimum: Minimum, separated: Sequence[CoefficientIndex]
) -> Iterator[Vector]:
    """Yield the vectors of the factor of Firth's estimate on separated data.

    The residuals of a separated term are all nearly 0, so a sandwich would give it almost no
    variance. Such terms keep their model-based covariance, and the sandwich gives the covariance
    of the other terms conditional on them.
    """
    _, objective, optimum, *_ = minimum
    constrained = constrain_contrasts(objective, optimum.factor, minimum.iter_contrasts(separated))
    constrained_factor = constrained.factorize_hessian(optimum.point)
    H = expand_symmetric(objective.compute_hessian(optimum.point))
    # Each vector of the model-based factor loses its part that moves no separated term.
    for vector in optimum.factor.compute_inverse_factor():
        hessian_product = multiply_symmetric(H, vector)
        yield subtract_vectors(to_dense(vector, len(H)), constrained_factor.solve(hessian_product))
    yield from _generate_factor(sample, minimum, constrained_factor)


def _compute_minimum_gradients(sample: Sample, minimum: Minimum) -> UnitGradients:
    objective = minimum.objective
    observations = objective.observations
    X, y, weights, *_ = observations
    etas = objective.blocks.compute_etas(minimum.result.point.beta)
    _, derivatives = objective.family.bind(y, observations.groups).evaluate(y, etas)
    residuals = [apply_weights(derivative, weights) for derivative in derivatives]
    if observations.sources:
        return _compute_grouped_gradients(X, residuals, sample, observations.sources)
    if minimum.rows is not None:
        sample = sample.take(minimum.rows)
    return compute_unit_gradients(X, residuals, sample)


def _compute_grouped_gradients(
    X: ColumnMatrix, residuals: Sequence[Vector], sample: Sample, sources: Sequence[int]
) -> UnitGradients:
    """Return the gradient of each unit, where row i of X belongs to observation `sources[i]`."""
    if sample.clusters is not None:
        return _compute_cluster_gradients(X, residuals, sample.clusters.take_rows(sources))
    unit_codes = sample.source_rows if sample.strata is None else sample.strata.codes
    source_by_unit = {unit_codes[i]: i for i in sources}
    if len(source_by_unit) < 2 and sample.strata is not None:
        raise DataError(
            "single_stratum",
            "robust standard errors need two or more strata that have both outcomes and are not "
            "separated, but {name} has only one",
            name=sample.roles.strata,
        )
    index_by_unit = {unit: index for index, unit in enumerate(source_by_unit)}
    indices = [index_by_unit[unit_codes[i]] for i in sources]
    columns = _sum_by_cluster(X, residuals[0], indices, len(index_by_unit))

    weights = [1.0] * len(index_by_unit)
    counts = sample.row_counts
    if counts is not None and not sample.weights_repeat_rows:
        weights = [1 / counts[i] for i in source_by_unit.values()]  # as for a row of that weight
    return UnitGradients(ColumnMatrix.from_columns(len(weights), columns), weights)


def _compute_cluster_gradients(
    X: ColumnMatrix, residuals: Sequence[Vector], clusters: CategoricalColumn
) -> UnitGradients:
    """Return each cluster's gradient, with the small-sample correction G/(G − 1) for G clusters."""
    cluster_count = len(clusters.levels)
    columns = [
        column
        for residual in residuals
        for column in _sum_by_cluster(X, residual, clusters.codes, cluster_count)
    ]
    correction = cluster_count / (cluster_count - 1)
    matrix = ColumnMatrix.from_columns(cluster_count, columns)
    return UnitGradients(matrix, [correction] * cluster_count)


def _sum_by_cluster(
    X: ColumnMatrix, residual: Vector, cluster_codes: Sequence[int], cluster_count: int
) -> list[list[float]]:
    """Return, for each column x of X, the sum of x·residual within each cluster."""
    # The extra last list receives the cells whose code is NO_COLUMN, which is −1.
    sums = [[0.0] * cluster_count for _ in range(X.column_count + 1)]
    dense_layers, coded_layers = X.split_layers()
    for j, values in dense_layers:
        products = multiply_elementwise(residual, values)
        sums[j] = sum_by_code(cluster_codes, products, cluster_count)
    for layer in coded_layers:
        cells = zip(layer.codes, cluster_codes, apply_weights(residual, layer.values))
        for j, cluster, product in cells:
            sums[j][cluster] += product
    return sums[:-1]


def _compute_row_gradients(
    X: ColumnMatrix, residuals: Sequence[Vector], sample: Sample
) -> UnitGradients:
    """Return the gradient of each source row, whose observations all have the same x."""
    source_rows = sample.source_rows
    row_count = source_rows[-1] + 1
    weights = [1.0] * row_count
    if sample.row_counts is not None:
        # A row of weight w is w independent rows, each with 1/w of its gradient: w·(1/w)² = 1/w.
        for row, weight in zip(source_rows, sample.row_counts):
            weights[row] = 1 / weight

    if source_rows != range(sample.observation_count):
        observation_by_row = [0] * row_count  # an absent row has residual 0, so any x will do
        for observation, row in enumerate(source_rows):
            observation_by_row[row] = observation
        X = X.take_rows(observation_by_row)
        residuals = [sum_by_code(source_rows, residual, row_count) for residual in residuals]

    if len(residuals) == 1:  # the residual can go into the weights, which avoids a copy of X
        squares = multiply_elementwise(residuals[0], residuals[0])
        return UnitGradients(X, multiply_elementwise(weights, squares))
    matrix = X.scale_rows(residuals[0])
    for residual in residuals[1:]:
        matrix = matrix.hstack(X.scale_rows(residual))
    return UnitGradients(matrix, weights)
