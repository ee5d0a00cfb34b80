"""Simulating tables whose optimum is finite and well determined."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import sqrt, sumprod
from random import Random

from ..core.cholesky import Cholesky
from ..core.special import softmax
from .likelihood import Coefficients, Loss, Table, minimize_loss

MIN_CLASS_SIZE = 2  # a trainer may reject a class of one row as a likely typo
MIN_EFFECT = 0.3
MIN_CURVATURE = 0.1


@dataclass(frozen=True)
class TableSpecification:
    """The size of a table, and how its cells are drawn.

    `offsets` are added to the scores of some classes, and `extra_effect` to the log odds of the
    last class against the first, for each standard deviation of the first feature. `min_effect`
    and `min_curvature` are the limits of `is_well_conditioned`.
    """

    row_count: int
    feature_count: int
    class_count: int
    decimal_count: int
    offsets: Mapping[int, float] = field(default_factory=dict)
    extra_effect: float = 0.0
    min_effect: float = MIN_EFFECT
    min_curvature: float = MIN_CURVATURE
    draw_feature: Callable[[Random], float] | None = None
    draw_weight: Callable[[Random], float] | None = None


def simulate_table(specification: TableSpecification, random: Random) -> Table:
    """Return the first table drawn from a random logistic model that is well conditioned."""
    while True:
        table = _draw_table(specification, random)
        if is_well_conditioned(table, specification.min_effect, specification.min_curvature):
            return table


def compute_first_slopes(table: Table, coefficients: Coefficients) -> list[float]:
    """Return the coefficient of the first feature in the score of every class."""
    slopes = [row[1] for row in coefficients]
    return [0.0, *slopes] if table.class_count == 2 else slopes


def _draw_table(specification: TableSpecification, random: Random) -> Table:
    classes = range(specification.class_count)
    features = range(specification.feature_count)
    max_slope = 1 / sqrt(len(features))
    intercepts = [random.uniform(-0.5, 0.5) + specification.offsets.get(k, 0.0) for k in classes]
    slopes = [[random.uniform(-max_slope, max_slope) for _ in features] for _ in classes]
    for k in classes:
        slopes[k][0] += specification.extra_effect * k / classes[-1]
    means = [random.uniform(-1.0, 2.0) for _ in features]
    deviations = [random.uniform(1.0, 2.0) for _ in features]

    def draw_row() -> list[float]:
        if specification.draw_feature is not None:
            return [specification.draw_feature(random) for _ in features]
        values = map(random.gauss, means, deviations)
        return [round(x, specification.decimal_count) + 0.0 for x in values]  # + 0.0 removes -0.0

    def draw_label(row: list[float]) -> int:
        standardized = [(x - mean) / sd for x, mean, sd in zip(row, means, deviations)]
        scores = [a + sumprod(b, standardized) for a, b in zip(intercepts, slopes)]
        return random.choices(classes, softmax(scores))[0]

    X = [draw_row() for _ in range(specification.row_count)]
    y = [draw_label(row) for row in X]
    draw_weight = specification.draw_weight
    weights = None if draw_weight is None else [draw_weight(random) for _ in X]
    return Table(X, y, specification.class_count, weights)


def is_well_conditioned(
    table: Table, min_effect: float = MIN_EFFECT, min_curvature: float = MIN_CURVATURE
) -> bool:
    """Return whether the table's optimum is finite, well determined and not trivial.

    The first feature must move some log odds by `min_effect` per standard deviation. The
    standardized Hessian's eigenvalues must exceed `min_curvature` times the weight of the rarest
    class, so that gradient descent converges too.
    """
    has_constant_column = any(len(set(column)) == 1 for column in table.columns[1:])
    if has_constant_column or min(map(table.y.count, range(table.class_count))) < MIN_CLASS_SIZE:
        return False
    X = [[(x - mean) / sd for x, (mean, sd) in zip(row, table.moments)] for row in table.X]
    standardized = replace(table, X=X)
    minimum = minimize_loss(standardized)
    if not minimum.converged:
        return False

    hessian = Loss(standardized).compute_hessian(minimum.point)
    for j, row in enumerate(hessian):
        row[j] -= min_curvature * min(table.class_weights)
    first_slopes = compute_first_slopes(table, table.reshape_coefficients(minimum.beta))
    has_effect = max(first_slopes) - min(first_slopes) >= min_effect
    return has_effect and Cholesky(hessian).min_pivot_ratio > 0.0
