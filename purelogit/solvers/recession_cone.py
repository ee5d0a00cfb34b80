"""The directions d with Zd ≥ 0, for a matrix Z of linear inequalities.

They are the directions in which the logistic regression of a constant 1 on Z diverges, so Newton's
method finds them and no linear program is needed.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from ..core.compat import EPS
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import build_unit_vector, compute_absolute
from .basis import Basis, Combination, center_columns, drop_dependent_columns, to_dense
from .existence import (
    find_unproven_pairs,
    is_existence_proven,
    is_separating,
    is_well_determined,
    minimize_until_divergence,
)
from .families import Binomial
from .lbfgs import Start
from .objective import Loss, Observations
from .tolerances import ROUNDING_BOUND, SATURATED_PROBABILITY

# 7e-13. A sum with computed coefficients is zero if it is below this fraction of its terms.
CANCELLATION_TOLERANCE = 30 * ROUNDING_BOUND


class Inequalities(NamedTuple):
    """The system Zd ≥ 0. `magnitudes` holds the magnitude of the terms of each entry of `Z`."""

    Z: ColumnMatrix
    magnitudes: ColumnMatrix

    def take_rows(self, rows: Sequence[int]) -> Inequalities:
        """Return the inequalities in `rows`."""
        return Inequalities(self.Z.take_rows(rows), self.magnitudes.take_rows(rows))

    def select_columns(self, columns: Sequence[int]) -> Inequalities:
        """Return the inequalities on only the variables `columns`."""
        return Inequalities(self.Z.select_columns(columns), self.magnitudes.select_columns(columns))

    def multiply(self, direction: Vector) -> tuple[Vector, Vector]:
        """Return Zd with its rounding errors set to 0, and the magnitude of each entry's terms."""
        magnitudes = self.magnitudes.matvec(compute_absolute(direction))
        return _zero_rounding_errors(self.Z.matvec(direction), magnitudes), magnitudes


def find_cone_span(system: Inequalities) -> list[Vector]:
    """Return a basis for the span of all the directions d with Zd ≥ 0."""
    row_count = system.Z.row_count
    column_count = system.Z.column_count
    if row_count == 0:
        return _build_identity(column_count)
    basis = _build_column_basis(system)
    null_space = _extract_null_space(system, basis)
    if not basis.kept_columns:
        return null_space

    loss = Loss(Binomial(), Observations(basis.X, [1] * row_count), basis.column_scales)
    beta = [0.0] * basis.X.column_count
    for threshold in (SATURATED_PROBABILITY, EPS):  # continue only if the first is inconclusive
        result = minimize_until_divergence(loss, Start(beta), divergence_decrement=threshold)
        beta = result.beta
        is_proven = is_existence_proven(loss, result)
        if is_proven and is_well_determined(loss, result):
            return null_space
        if is_separating(loss, beta):
            break
        unproven_pairs = find_unproven_pairs(loss, result, threshold)
        tight_rows = [i for i in range(row_count) if (i, 0) not in unproven_pairs]
        directions = find_cone_span_from_guess(system, tight_rows)
        if len(directions) < column_count:
            return directions
        if is_proven:
            return null_space
    return _build_identity(column_count)


def find_cone_span_from_guess(system: Inequalities, tight_rows: list[int]) -> list[Vector]:
    """Return `find_cone_span`, given a guess at the `tight_rows`, which are 0 on the whole cone.

    The guess only saves work: those rows leave candidate directions, which all the rows then test.
    If it rules out no direction, the result spans the whole space.
    """
    column_count = system.Z.column_count
    if len(tight_rows) == system.Z.row_count:
        return _build_identity(column_count)
    candidates = find_cone_span(system.take_rows(tight_rows))
    if len(candidates) in (0, column_count):
        return candidates
    candidate_magnitudes = [compute_absolute(candidate) for candidate in candidates]
    directions = []
    for coefficients in find_cone_span(_restrict_to_subspace(system, candidates)):
        direction = combine_columns(candidates, coefficients)
        magnitudes = combine_columns(candidate_magnitudes, compute_absolute(coefficients))
        directions.append(_zero_rounding_errors(direction, magnitudes))
    return directions


def find_null_space(system: Inequalities) -> list[Vector]:
    """Return a basis for the directions d with Zd = 0, in reduced echelon form.

    The last nonzero entry of each direction is at an index where all the others are 0.
    """
    return _extract_null_space(system, _build_column_basis(system))


def find_tight_rows(system: Inequalities, directions: list[Vector]) -> list[int]:
    """Return the indices of the inequalities that are 0 along all of `directions`."""
    rows = list(range(system.Z.row_count))
    for direction in directions:
        products, _ = system.multiply(direction)
        rows = [i for i in rows if not products[i]]
    return rows


def refine_dependency(system: Inequalities, dependency: Combination) -> Combination:
    """Return `dependency` recomputed from its own columns, free of nearly collinear others."""
    columns = sorted(dependency)
    if len(columns) <= 1:
        return dependency
    dependencies = dict(_build_column_basis(system.select_columns(columns)).dependencies)
    last_position = len(columns) - 1
    if list(dependencies) != [last_position]:
        return dependency
    return {columns[m]: entry for m, entry in dependencies[last_position].items()}


def _build_column_basis(system: Inequalities) -> Basis:
    basis = center_columns(system.Z, intercept={})
    return drop_dependent_columns(basis, None, system.magnitudes)


def _extract_null_space(system: Inequalities, basis: Basis) -> list[Vector]:
    null_space: list[Vector] = []
    for _, dependency in basis.dependencies:
        refined = refine_dependency(system, dependency)
        null_space.append(to_dense(refined, system.Z.column_count))
    return null_space


def _restrict_to_subspace(system: Inequalities, directions: list[Vector]) -> Inequalities:
    """Return the system in the coordinates of `directions`, with its nonzero rows normalized."""
    columns = []
    magnitude_columns = []
    for direction in directions:
        column, magnitudes = system.multiply(direction)
        columns.append(array("d", column))
        # An entry that was rounded to zero is exact from here on, and carries no rounding error.
        magnitude_columns.append(array("d", [m if x else 0.0 for x, m in zip(column, magnitudes)]))
    column_norms = [max(compute_absolute(column)) or 1.0 for column in columns]
    row_norms = {
        i: max([abs(x) / norm for x, norm in zip(row, column_norms)])
        for i, row in enumerate(zip(*columns))
        if any(row)
    }
    return Inequalities(
        _normalize_rows(columns, row_norms), _normalize_rows(magnitude_columns, row_norms)
    )


def _normalize_rows(columns: Sequence[Vector], row_norms: dict[int, float]) -> ColumnMatrix:
    """Return the matrix of the rows in `row_norms`, each divided by its norm."""
    normalized = [[column[i] / norm for i, norm in row_norms.items()] for column in columns]
    return ColumnMatrix.from_columns(len(row_norms), normalized)


def _zero_rounding_errors(sums: Vector, magnitudes: Vector) -> Vector:
    """Return `sums`, with 0 for each one that is rounding error relative to its terms."""
    return [
        total if abs(total) > CANCELLATION_TOLERANCE * magnitude else 0.0
        for total, magnitude in zip(sums, magnitudes)
    ]


def _build_identity(size: int) -> list[Vector]:
    return [build_unit_vector(size, j) for j in range(size)]
