"""Detecting separation: the wrong classes whose probability the likelihood drives to 0.

Give each row one vector z for each wrong class, such that z·β is the margin of the row's true
class over that one. The data are separated if some direction d has Zd ≥ 0 and Zd ≠ 0, and a pair
of a row and a class is excluded if such a direction increases its margin. Weights and offsets play
no part. The results here hold only the excluded pairs, from which `overlap` finds the null space.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.recession_cone"]

from itertools import compress
from math import inf

from ..core.newton import NewtonResult
from ..core.type_aliases import Vector
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import compute_absolute
from .basis import compute_equilibrating_scales
from .existence import find_unproven_pairs, is_separating
from .objective import Loss
from .recession_cone import (
    Inequalities,
    find_cone_span,
    find_cone_span_from_guess,
    find_null_space,
    find_tight_rows,
)
from .solution import (
    NO_SEPARATION,
    CoefficientIndex,
    PreparedProblem,
    RowClassPair,
    Separation,
    SeparationStatus,
)
from .tolerances import SATURATED_PROBABILITY


def detect_separation(problem: PreparedProblem, loss: Loss, result: NewtonResult) -> Separation:
    """Return the separation of `problem`, given a `result` that proved no finite maximum."""
    pairs = list_wrong_class_pairs(problem)
    if is_separating(loss, result.beta):
        return Separation(SeparationStatus.COMPLETE, set(pairs))
    if not list_free_coefficients(problem):
        return NO_SEPARATION
    system = build_inequalities(problem, pairs)
    unproven_pairs = find_unproven_pairs(loss, result, SATURATED_PROBABILITY)
    proven_rows = [m for m, pair in enumerate(pairs) if pair not in unproven_pairs]
    directions = find_cone_span_from_guess(system, proven_rows)
    if len(directions) == system.Z.column_count:  # weights or offsets may have spoiled the guess
        directions = find_cone_span(system)
    return _build_separation(SeparationStatus.QUASI_COMPLETE, pairs, system, directions)


def detect_numerical_separation(
    problem: PreparedProblem, loss: Loss, result: NewtonResult, min_probability: float
) -> Separation:
    """Return the pairs below `min_probability` that alone determine some coefficient.

    Intercepts do not count: only extreme offsets can leave nothing else undetermined.
    """
    probabilities = loss.family.compute_means(loss.blocks.compute_etas(result.point.beta))
    pairs = list_wrong_class_pairs(problem)
    significant_pairs = [(i, k) for i, k in pairs if probabilities[k][i] > min_probability]
    is_feature = [j not in problem.basis.intercept for _, j in list_free_coefficients(problem)]
    if len(significant_pairs) == len(pairs) or not any(is_feature):
        return NO_SEPARATION
    if not significant_pairs:
        return Separation(SeparationStatus.NUMERICAL, set(pairs))
    directions = find_null_space(build_inequalities(problem, significant_pairs))
    if not any(any(compress(direction, is_feature)) for direction in directions):
        return NO_SEPARATION
    system = build_inequalities(problem, pairs)
    return _build_separation(SeparationStatus.NUMERICAL, pairs, system, directions)


def list_wrong_class_pairs(problem: PreparedProblem) -> list[RowClassPair]:
    """Return each row with each of its wrong classes, except those that are already excluded."""
    class_offsets = problem.observations.class_offsets
    return [
        (i, k)
        for i, label in enumerate(problem.observations.y)
        for k in range(problem.family.class_count)
        if k != label and not (class_offsets and class_offsets[k][i] == -inf)
    ]


def list_free_coefficients(problem: PreparedProblem) -> list[CoefficientIndex]:
    """Return the coefficients of the kept columns that are not fixed, in the order of β."""
    fixed_coefficients = set(problem.fixed_coefficients)
    return [
        (k, j)
        for k in range(problem.family.predictor_count)
        for j in problem.basis.kept_columns
        if (k, j) not in fixed_coefficients
    ]


def build_inequalities(problem: PreparedProblem, pairs: list[RowClassPair]) -> Inequalities:
    """Return one row for each pair: x under the row's true class, and −x under the wrong class.

    The columns are the free coefficients, of the centered columns.
    """
    basis = problem.basis
    y = problem.observations.y
    row_scales = compute_equilibrating_scales(basis.raw_matrix) or [1.0] * len(y)
    # Centering changes only the intercept's entry in a direction. It does not remove the rounding
    # error of the original values, so what it removed is added back to the magnitudes.
    X = basis.centered_matrix.select_columns(basis.kept_columns).take_rows([i for i, _ in pairs])
    negated_magnitudes = [-basis.removed_magnitudes[j] for j in basis.kept_columns]
    X_magnitudes = X.to_absolute().subtract_centers(negated_magnitudes)

    Z = ColumnMatrix(X.row_count, 0, [])
    magnitudes = ColumnMatrix(X.row_count, 0, [])
    for k in range(1, problem.family.class_count):
        factors = [row_scales[i] * ((y[i] == k) - (wrong_class == k)) for i, wrong_class in pairs]
        Z = Z.hstack(X.scale_rows(factors))
        magnitudes = magnitudes.hstack(X_magnitudes.scale_rows(compute_absolute(factors)))
    free_indices = sorted(set(range(Z.column_count)).difference(problem.find_fixed_indices()))
    return Inequalities(Z, magnitudes).select_columns(free_indices)


def _build_separation(
    status: SeparationStatus,
    pairs: list[RowClassPair],
    system: Inequalities,
    directions: list[Vector],
) -> Separation:
    """Return the separation of the `pairs` whose margins in `system` change along `directions`."""
    overlapping_pairs = [pairs[m] for m in find_tight_rows(system, directions)]
    excluded_pairs = set(pairs).difference(overlapping_pairs)
    return Separation(status, excluded_pairs) if excluded_pairs else NO_SEPARATION
