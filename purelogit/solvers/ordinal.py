"""The proportional-odds model, P(y ≤ k) = σ(θₖ − xβ), as a grouped family.

An observation of class k has a row for each threshold beside that class. With a = xβ − θₖ₋₁ for
its lower row and b = xβ − θₖ for its upper row, its probability factorizes:

    σ(a) − σ(b)  =  σ(a) · σ(−b) · (1 − exp(−w)),   where the width w = a − b = θₖ − θₖ₋₁.

So its loss is that of a binary success at a, plus that of a failure at b, plus a barrier that keeps
the thresholds in order. The first and the last class have one row, and no barrier.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.null_space_fit", "purelogit.solvers.pure_levels"]

from collections.abc import Mapping, Sequence
from itertools import accumulate, combinations_with_replacement, pairwise
from math import exp, expm1, inf, log, log1p
from typing import Self

from ..core.newton import Point, build_convergence_error
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.column_groups import CodedColumns
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    compute_mean,
    subtract_vectors,
    sum_by_code,
    sum_vectors,
    take_items,
)
from .basis import to_sparse
from .existence import MIN_SEPARATING_MARGIN, add_pure_indicators
from .families import Binomial, Curvature, get_class_indices
from .grouped import Arrangement, GroupedFamily, Margins, drop_intercept
from .null_space_fit import find_separating_direction
from .objective import Observations
from .pure_levels import detect_pure_levels
from .solution import NO_SEPARATION, PreparedProblem, Separation


class Ordinal(GroupedFamily):
    """The rows of `class_count` ordered classes. A group is the two rows of one observation.

    The label of an upper row is 0. That of a lower row is its class, which is never 0.
    """

    def __init__(self, class_count: int) -> None:
        self._threshold_count = class_count - 1
        # For each row, k if it is the lower of two rows of class k, −k if the upper, and else 0.
        self._roles: list[int] = []
        self._lower_rows: dict[int, int] = {}  # of one such group of each class

    def bind(self, y: Vector, groups: Sequence[int]) -> Self:
        """Return this family for the rows with the labels `y` in the ascending `groups`."""
        bound = type(self)(self._threshold_count + 1)
        classes = get_class_indices(y)
        bound._roles = [0] * len(y)
        for i, (group, next_group) in enumerate(pairwise(groups)):
            if group == next_group:
                bound._roles[i] = classes[i]
                bound._roles[i + 1] = -classes[i]
                bound._lower_rows[classes[i]] = i
        return bound

    # The loss

    def evaluate(self, y: Vector, etas: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
        """Return each row's loss, which is infinite for unordered thresholds, and derivative."""
        losses, [derivatives] = super().evaluate(y, etas)
        widths = self._compute_widths(etas[0])
        if not all(w > 0.0 for w in widths.values()):
            return [inf] * len(y), [derivatives]
        barriers = {k: -log(-expm1(-w)) for k, w in widths.items()}
        barrier_derivatives = {k: exp(-w) / expm1(-w) for k, w in widths.items()}
        losses = self._add_by_role(losses, barriers, upper_factor=0.0)
        return losses, [self._add_by_role(derivatives, barrier_derivatives)]

    def multiply_hessian(
        self, etas: Sequence[Vector], curvature: Curvature, v: Sequence[Vector]
    ) -> list[Vector]:
        """Return the second derivatives in η times `v`, which must be X times a change in β.

        `curvature` lacks the second derivatives of the barrier.
        """
        [products] = super().multiply_hessian(etas, curvature, v)
        width_changes = self._compute_widths(v[0])
        changes = {k: c * width_changes[k] for k, c in self._compute_barrier_curvature(etas)}
        return [self._add_by_role(products, changes)]

    def compute_grams(
        self, X: ColumnMatrix, etas: Sequence[Vector], weights: Vector | None
    ) -> list[list[LowerTriangle]]:
        """Return the Hessian in β: that of the binary rows, and an outer product for each width."""
        [[gram]] = super().compute_grams(X, etas, weights)
        role_count = 2 * self._threshold_count
        weight_by_role = sum_by_code(self._roles, weights or [1.0] * X.row_count, role_count)
        for k, curvature in self._compute_barrier_curvature(etas):
            i = self._lower_rows[k]
            difference = to_sparse(X.slice_rows(i, i + 2).rmatvec([1.0, -1.0]))
            for j, m in combinations_with_replacement(difference, 2):
                gram[m][j] += weight_by_role[k] * curvature * difference[j] * difference[m]
        return [[gram]]

    def _compute_widths(self, eta: Vector) -> dict[int, float]:
        """Return the width of each class. It is the same in all of its groups, so one suffices."""
        return {k: eta[i] - eta[i + 1] for k, i in self._lower_rows.items()}

    def _compute_barrier_curvature(self, etas: Sequence[Vector]) -> list[tuple[int, float]]:
        """Return each class with the second derivative of −log(1 − exp(−w)) in its width w."""
        widths = self._compute_widths(etas[0])
        return [(k, exp(-w) / expm1(-w) / expm1(-w)) for k, w in widths.items() if w > 0.0]

    def _add_by_role(
        self, values: Vector, by_class: Mapping[int, float], upper_factor: float = -1.0
    ) -> list[float]:
        """Return `values` plus `by_class[k]` in the lower row of each group of class k.

        The upper row gets `upper_factor` times as much. −1 suits a derivative in the width.
        """
        by_role = [0.0] * (2 * self._threshold_count)
        for k, addend in by_class.items():
            by_role[k] = addend
            by_role[-k] = upper_factor * addend
        return sum_vectors([values, take_items(by_role, self._roles)])

    # The rows

    def arrange(self, observations: Observations) -> Arrangement:
        """Return each observation's rows. The columns of the thresholds follow those of X."""
        sources = []
        labels = []
        thresholds = []
        for i, k in enumerate(get_class_indices(observations.y)):
            if k > 0:
                sources.append(i)
                labels.append(k)
                thresholds.append(k - 1)
            if k < self._threshold_count:
                sources.append(i)
                labels.append(0)
                thresholds.append(k)

        rows = drop_intercept(observations).take_rows(sources)
        indicators = CodedColumns(thresholds, [-1.0] * len(sources))
        X = rows.X.hstack(ColumnMatrix(len(sources), self._threshold_count, [indicators]))
        threshold_columns = range(rows.X.column_count, X.column_count)
        return Arrangement(
            observations=rows._replace(X=X, y=labels, groups=sources, sources=sources),
            columns=[*threshold_columns, *range(1, rows.X.column_count)],
            intercept=dict.fromkeys(threshold_columns, -1.0),
        )

    def fit_null_model(self, source: Observations, rows: Observations) -> Point:
        """Return the log odds of each cumulative proportion, shifted by the mean offset."""
        totals = source.sum_class_weights(self._threshold_count + 1)
        mean_offset = 0.0 if source.offset is None else compute_mean(source.offset, source.weights)
        thresholds = [
            log(below / sum(totals[k:])) + mean_offset
            for k, below in enumerate(accumulate(totals[:-1]), 1)
        ]
        loss = -sum(total * log(total / sum(totals)) for total in totals)
        return Point(thresholds, loss, [0.0] * len(thresholds))

    # Separation

    def is_plainly_separated(self, problem: PreparedProblem) -> bool:
        """Return whether a level, or a value of a 0/1 column, has only the first or last class."""
        margins = add_pure_indicators(_remove_barrier(problem))
        has_levels = bool(margins.settings.categorical_terms)
        return has_levels and detect_pure_levels(margins) is not NO_SEPARATION

    def build_margins(self, problem: PreparedProblem) -> Margins:
        """Return the same rows without the barrier, which no separating direction can violate."""
        members = [(i,) for i in range(problem.observations.row_count)]
        return Margins(_remove_barrier(problem), members)

    def select_overlap(self, problem: PreparedProblem, rows: Sequence[int]) -> Observations:
        """Return `rows`. One that has lost its partner has an infinite width, and so no barrier."""
        return problem.observations.take_rows(rows)

    def ensure_valid(
        self, margins: PreparedProblem, separation: Separation, beta: Vector
    ) -> list[float]:
        """Return `beta`, moved along a separating direction until every class is wide enough.

        The margins lack the barrier, so their pseudo-observations can shrink a width that is
        infinite in the limit. Its barrier may cost the class half a unit of loss.
        """
        if self._threshold_count == 1:
            return list(beta)
        direction = find_separating_direction(margins, separation)
        totals = margins.source.sum_class_weights(self._threshold_count + 1)
        distance = 0.0
        for total, width, increase in zip(
            totals[1:], self._list_class_widths(beta), self._list_class_widths(direction)
        ):
            if increase > MIN_SEPARATING_MARGIN:
                distance = max(distance, (log1p(2 * total) - width) / increase)
        moved = combine_columns([beta, direction], [1.0, distance])
        if min(self._list_class_widths(moved)) <= 0.0:
            raise build_convergence_error()
        return moved

    def _list_class_widths(self, beta: Vector) -> list[float]:
        thresholds = beta[-self._threshold_count :]
        return subtract_vectors(thresholds[1:], thresholds)


def _remove_barrier(problem: PreparedProblem) -> PreparedProblem:
    """Return the binary problem of the rows of the ordinal `problem`."""
    y = [1 if label else 0 for label in problem.observations.y]
    binary_rows = problem.observations._replace(y=y, groups=())
    return problem._replace(family=Binomial(), observations=binary_rows)
