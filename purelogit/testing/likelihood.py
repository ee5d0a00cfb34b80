"""A training table, and the closed-form gradient by which any trainer's result is evaluated.

The loss is −Σᵢ wᵢ log P(yᵢ | xᵢ) + ½·l2·Σb², where b excludes the intercepts. Its gradient for
class k is Σᵢ wᵢ (pᵢₖ − yᵢₖ) [1, xᵢ] + l2·[0, bₖ]. It is written apart from the objective in
`solvers`, so that it can check purelogit's own estimators too.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from math import sqrt, sumprod
from operator import mul
from typing import Self

from ..core.newton import (
    NewtonResult,
    Objective,
    Point,
    StoppingCriteria,
    minimize,
    solve_newton_step,
)
from ..core.special import log_softmax, softmax
from ..core.type_aliases import Vector

# A row [intercept, *slopes] for each modeled class. A gradient has the same shape.
type Coefficients = list[list[float]]

DIVERGENCE_DECREMENT = 1e-9  # a long step that lowers the loss by less indicates separation


@dataclass(frozen=True)
class Table:
    """The arguments of one call of a trainer. `weights` and `l2` are None if they are omitted."""

    X: list[list[float]]
    y: list[int]
    class_count: int
    weights: list[float] | None = None
    l2: float | None = None

    @property
    def modeled_classes(self) -> range:
        """The classes that have coefficients. Of two classes, class 0 has the score 0."""
        return range(1, 2) if self.class_count == 2 else range(self.class_count)

    @property
    def feature_count(self) -> int:
        """The number of columns of X."""
        return len(self.X[0])

    @cached_property
    def row_weights(self) -> list[float]:
        """The weight of each row, which is 1 by default."""
        return self.weights or [1.0] * len(self.y)

    @cached_property
    def total_weight(self) -> float:
        """The sum of the weights."""
        return sum(self.row_weights)

    @cached_property
    def class_weights(self) -> list[float]:
        """The sum of the weights in each class."""
        totals = [0.0] * self.class_count
        for label, weight in zip(self.y, self.row_weights):
            totals[label] += weight
        return totals

    @cached_property
    def columns(self) -> list[Vector]:
        """A column of ones, followed by the columns of X."""
        return [[1.0] * len(self.X), *zip(*self.X)]

    @cached_property
    def moments(self) -> list[tuple[float, float]]:
        """The weighted mean and standard deviation of each column of X."""
        moments = []
        for column in self.columns[1:]:
            mean = sumprod(self.row_weights, column) / self.total_weight
            variance = sumprod(self.row_weights, [(x - mean) ** 2 for x in column])
            moments.append((mean, sqrt(variance / self.total_weight)))
        return moments

    def take_rows(self, indices: Sequence[int]) -> Self:
        """Return the table of the rows at `indices`, which may repeat."""
        return replace(
            self,
            X=[self.X[i] for i in indices],
            y=[self.y[i] for i in indices],
            weights=self.weights and [self.weights[i] for i in indices],
        )

    def flip_labels(self) -> Self:
        """Return the table with its classes numbered in reverse."""
        return replace(self, y=[self.class_count - 1 - label for label in self.y])

    def reshape_coefficients(self, beta: list[float]) -> Coefficients:
        """Return flattened coefficients as a row for each modeled class."""
        return [list(row) for row in batched(beta, len(self.columns))]

    def build_zero_coefficients(self) -> Coefficients:
        """Return coefficients of the right shape that are all 0."""
        return [[0.0] * len(self.columns) for _ in self.modeled_classes]


def compute_scores(table: Table, coefficients: Coefficients) -> list[Vector]:
    """Return each row's score for every class."""
    scores = [
        [intercept + sumprod(slopes, row) for row in table.X] for intercept, *slopes in coefficients
    ]
    if table.class_count == 2:
        scores.insert(0, [0.0] * len(table.X))
    return list(zip(*scores))


def compute_label_probabilities(table: Table, coefficients: Coefficients) -> list[float]:
    """Return the probability that each row has for its own label."""
    scores = compute_scores(table, coefficients)
    return [softmax(row_scores)[label] for row_scores, label in zip(scores, table.y)]


def compute_residuals(table: Table, scores: list[Vector]) -> list[list[float]]:
    """Return wᵢ (pᵢₖ − yᵢₖ), as a list over the rows i for each modeled class k."""
    probabilities = [softmax(row_scores) for row_scores in scores]
    return [
        [
            w * (p[k] - (label == k))
            for w, p, label in zip(table.row_weights, probabilities, table.y)
        ]
        for k in table.modeled_classes
    ]


def compute_gradient(table: Table, coefficients: Coefficients) -> Coefficients:
    """Return the gradient of the loss, with the table's weights and penalty."""
    gradient = []
    residuals = compute_residuals(table, compute_scores(table, coefficients))
    for class_residuals, (_, *slopes) in zip(residuals, coefficients):
        sums = [sumprod(class_residuals, column) for column in table.columns]
        gradient.append([g + (table.l2 or 0.0) * b for g, b in zip(sums, [0.0, *slopes])])
    return gradient


def standardize_gradient(table: Table, gradient: Coefficients) -> list[float]:
    """Return the entries that `gradient` has for the mean loss and for standardized columns.

    They depend neither on the units and origins of the columns, nor on the number of rows.
    """
    entries = []
    for intercept_entry, *slope_entries in gradient:
        entries.append(intercept_entry)
        for entry, (mean, deviation) in zip(slope_entries, table.moments):
            entries.append((entry - mean * intercept_entry) / deviation)
    return [entry / table.total_weight for entry in entries]


def compute_standardized_gradient(table: Table, coefficients: Coefficients) -> list[float]:
    """Return the standardized gradient at `coefficients`, which is 0 only at the optimum."""
    return standardize_gradient(table, compute_gradient(table, coefficients))


def measure_gradient(table: Table, coefficients: Coefficients) -> float:
    """Return the largest magnitude in the standardized gradient at `coefficients`."""
    return compute_max_norm(compute_standardized_gradient(table, coefficients))


def measure_gradient_difference(table: Table, first: Coefficients, second: Coefficients) -> float:
    """Return the largest difference between the standardized gradients of two results."""
    gradients = (compute_standardized_gradient(table, result) for result in (first, second))
    return compute_max_norm(a - b for a, b in zip(*gradients))


def compute_max_norm(entries: Iterable[float]) -> float:
    """Return the largest magnitude among `entries`."""
    return max(map(abs, entries))


def flatten_coefficients(coefficients: Coefficients) -> list[float]:
    """Return the coefficients as one list, class by class."""
    return [b for row in coefficients for b in row]


class Loss(Objective):
    """A table's loss, as a function of its flattened coefficients."""

    def __init__(self, table: Table) -> None:
        self.table = table
        column_scales = [1.0, *(deviation for _, deviation in table.moments)]
        self.scales = column_scales * len(table.modeled_classes)

    def evaluate(self, beta: list[float]) -> Point:
        """Return the value and gradient at `beta`."""
        table = self.table
        coefficients = table.reshape_coefficients(beta)
        log_probabilities = map(log_softmax, compute_scores(table, coefficients), table.y)
        squared_norm = sum(b * b for _, *slopes in coefficients for b in slopes)
        value = (table.l2 or 0.0) * squared_norm / 2 - sumprod(table.row_weights, log_probabilities)
        return Point(beta, value, flatten_coefficients(compute_gradient(table, coefficients)))

    def compute_hessian(self, point: Point) -> list[list[float]]:
        """Return the Hessian at `point`. Its block (k, m) is Σᵢ wᵢ pᵢₖ (δₖₘ − pᵢₘ) xᵢxᵢᵀ."""
        table = self.table
        probabilities = [
            softmax(z) for z in compute_scores(table, table.reshape_coefficients(point.beta))
        ]
        # Adding one vector to every class changes no probability, so softmax's Hessian is singular.
        # Curvature in those directions changes no step from 0: the gradient has no part in them.
        null_curvature = 0.0 if table.class_count == 2 else table.total_weight / table.class_count
        hessian = []
        for k in table.modeled_classes:
            curvatures = [
                [w * p[k] * ((k == m) - p[m]) for w, p in zip(table.row_weights, probabilities)]
                for m in table.modeled_classes
            ]
            for j, column in enumerate(table.columns):
                row = []
                for m, curvature in zip(table.modeled_classes, curvatures):
                    weighted_column = list(map(mul, curvature, column))
                    block_row = [sumprod(weighted_column, other) for other in table.columns]
                    block_row[j] += null_curvature * self.scales[j] ** 2
                    if j > 0 and k == m:
                        block_row[j] += table.l2 or 0.0
                    row += block_row
                hessian.append(row)
        return hessian


def minimize_loss(table: Table) -> NewtonResult:
    """Return the result of Newton's method, which diverges if the classes are separated."""
    loss = Loss(table)
    start = loss.evaluate(flatten_coefficients(table.build_zero_coefficients()))
    return minimize(
        loss, start, criteria=StoppingCriteria(divergence_decrement=DIVERGENCE_DECREMENT)
    )


def find_optimum(table: Table) -> Coefficients:
    """Return the coefficients that minimize the loss of a table whose classes overlap."""
    return table.reshape_coefficients(minimize_loss(table).beta)


def generate_newton_iterates(table: Table) -> Iterator[Coefficients]:
    """Yield the result of each full Newton step from 0, without end."""
    loss = Loss(table)
    beta = flatten_coefficients(table.build_zero_coefficients())
    while True:
        step = solve_newton_step(loss, loss.evaluate(beta))
        beta = [b + s for b, s in zip(beta, step.direction)]
        yield table.reshape_coefficients(beta)
