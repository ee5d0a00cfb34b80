"""The limit of the likelihood of separated data, as a problem that has a finite maximum.

In the limit, each excluded class has left its row's softmax. A row with no wrong class left is
predicted perfectly, and the other rows overlap. Their loss is constant along a null space, so one
coefficient is dropped or fixed for each of its directions. That changes no estimable combination.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.recession_cone", "purelogit.solvers.separation"]

from collections.abc import Sequence, Set
from math import inf
from typing import NamedTuple

from ..core.type_aliases import Vector
from .basis import (
    Basis,
    Combination,
    center_columns,
    drop_dependent_columns,
    select_raw_columns,
)
from .pure_levels import list_level_columns, list_overlapping_rows
from .recession_cone import CANCELLATION_TOLERANCE, Inequalities, find_null_space, refine_dependency
from .separation import build_inequalities, list_free_coefficients, list_wrong_class_pairs
from .solution import CoefficientIndex, PreparedProblem, RowClassPair, Separation, SeparationStatus


class Overlap(NamedTuple):
    """The overlapping `rows`, and their `problem`, which is None if there are none."""

    separation: Separation  # with its null space
    rows: list[int]
    problem: PreparedProblem | None

    def extend_separation(self, inner: Separation) -> Separation:
        """Return the separation of all the rows, given that of `problem`."""
        inner_pairs = {(self.rows[i], k) for i, k in inner.excluded_pairs}
        return Separation(self.separation.status, self.separation.excluded_pairs | inner_pairs)


def find_overlap(problem: PreparedProblem, separation: Separation) -> Overlap:
    """Return what remains of `problem` without the excluded pairs of `separation`."""
    status = separation.status
    rows = list_overlapping_rows(problem, separation.excluded_pairs)
    column_count = problem.observations.X.column_count
    remaining = None
    if rows:
        remaining, null_space = _restrict_problem(problem, separation.excluded_pairs, rows)
    else:
        null_space = [{k * column_count + j: 1.0} for k, j in list_free_coefficients(problem)]
        if status is SeparationStatus.QUASI_COMPLETE:
            status = SeparationStatus.COMPLETE
    indices = sorted({index for direction in null_space for index in direction})
    infinite_coefficients = [divmod(index, column_count) for index in indices]
    separation = Separation(status, separation.excluded_pairs, null_space, infinite_coefficients)
    return Overlap(separation, rows, remaining)


def build_class_offsets(
    excluded_pairs: Set[RowClassPair], class_count: int, rows: Sequence[int]
) -> list[Vector]:
    """Return, for each class, −∞ in those of `rows` from which it is excluded, and otherwise 0."""
    return [[-inf if (i, k) in excluded_pairs else 0.0 for i in rows] for k in range(class_count)]


def _restrict_problem(
    problem: PreparedProblem, excluded_pairs: Set[RowClassPair], rows: list[int]
) -> tuple[PreparedProblem, list[Combination]]:
    """Return the problem of the overlapping `rows`, and the null space that it removes."""
    observations = problem.observations.take_rows(rows)
    basis = center_columns(observations.X, problem.basis.intercept, observations.removed_magnitudes)
    dependencies = _find_simple_dependencies(problem, basis)
    columns = [j for j in problem.basis.kept_columns if j not in dependencies]
    if columns:
        basis = drop_dependent_columns(select_raw_columns(basis, columns), observations.weights)
        dependencies |= _refine_dependencies(basis)
    predictors = range(problem.family.predictor_count)
    null_space = [
        {k * observations.X.column_count + j: entry for j, entry in dependency.items()}
        for k in predictors
        for dependency in dependencies.values()
    ]

    fixed_coefficients = list(problem.fixed_coefficients)
    if len(predictors) > 1:
        class_offsets = build_class_offsets(excluded_pairs, problem.family.class_count, rows)
        observations = observations._replace(class_offsets=class_offsets)
    if not columns:  # every row is 0, so the loss is a constant: keep one column, and fix it
        column = problem.basis.kept_columns[0]
        basis = select_raw_columns(basis, [column])
        fixed_coefficients += [(k, column) for k in predictors]
    problem = problem._replace(observations=observations, basis=basis)
    if columns and len(predictors) > 1:
        directions = _find_class_directions(problem)
        fixed_coefficients += directions.keys()
        null_space += directions.values()
    return problem._replace(fixed_coefficients=fixed_coefficients), null_space


def _find_simple_dependencies(problem: PreparedProblem, basis: Basis) -> dict[int, Combination]:
    """Return a dependency, by dropped column, for each constant column and each empty baseline.

    `basis` has the centered overlapping rows. Counting spares the rank test, whose time is cubic in
    the number of levels if any column is dependent.
    """
    dependencies = {
        j: basis.combinations[j] for j in problem.basis.kept_columns if not basis.centered_norms[j]
    }
    if not basis.has_intercept:
        return dependencies
    counts = basis.raw_matrix.sum_columns(None)
    for columns in list_level_columns(problem):
        remaining_columns = [j for j in columns if j not in dependencies]
        if remaining_columns and sum([counts[j] for j in columns]) == basis.raw_matrix.row_count:
            # The baseline's indicator is the intercept less the indicators of the other levels.
            dependencies[remaining_columns[-1]] = basis.intercept | dict.fromkeys(columns, -1.0)
    return dependencies


def _refine_dependencies(basis: Basis) -> dict[int, Combination]:
    """Return the dependencies of `basis` by dropped column, accurate enough to move along.

    Beside timestamps, an error of 1e-10 in an entry would change the overlapping rows' scores.
    """
    if not basis.dependencies:
        return {}
    system = Inequalities(basis.raw_matrix, basis.raw_matrix.to_absolute())
    return {j: refine_dependency(system, dependency) for j, dependency in basis.dependencies}


def _find_class_directions(problem: PreparedProblem) -> dict[CoefficientIndex, Combination]:
    """Return the raw directions that change only excluded classes, by their last coefficient."""
    coefficients = list_free_coefficients(problem)
    centers = problem.basis.centers
    column_count = len(centers)
    directions = {}
    for vector in find_null_space(build_inequalities(problem, list_wrong_class_pairs(problem))):
        entries = {coefficient: x for coefficient, x in zip(coefficients, vector) if x}
        direction = {k * column_count + j: x for (k, j), x in entries.items()}
        for k in {k for k, j in entries if centers[j]}:
            # Undo the centering, which moves only the intercept.
            terms = [-centers[j] * x for (m, j), x in entries.items() if m == k]
            terms.append(direction.pop(k * column_count, 0.0))
            if abs(sum(terms)) > CANCELLATION_TOLERANCE * sum(map(abs, terms)):
                direction[k * column_count] = sum(terms)
        directions[next(reversed(entries))] = direction
    return directions
