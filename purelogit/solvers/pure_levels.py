"""A fast path for the most common separation: levels in which some class never occurs.

Counting finds these levels without waiting for a search to diverge. A row whose level has only one
class is removed, which may leave other levels without a class, so the count is repeated.

A vector "by level" has one entry for each raw column, followed, if there is an intercept, by one
for the baseline level of each term.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence, Set
from itertools import chain

from ..core.type_aliases import Vector
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import sample_indices, sum_vectors, take_items
from .basis import Basis
from .solution import NO_SEPARATION, PreparedProblem, RowClassPair, Separation, SeparationStatus

ROWS_PER_SAMPLED_ROW = 16


def detect_pure_levels(problem: PreparedProblem) -> Separation:
    """Return the pairs of a row and a class that the row's level of a categorical term lacks."""
    basis = problem.basis
    terms = list_level_columns(problem)
    if _has_every_class_in_sample(problem, terms):
        return NO_SEPARATION
    labels = list(problem.observations.y)  # −1 for a row that was removed
    excluded_pairs: set[RowClassPair] = set()
    rows: Sequence[int] = range(len(labels))
    while True:
        class_counts = _count_classes_by_level(problem, terms, basis.raw_matrix, labels)
        level_counts = sum_vectors(class_counts)
        for k, counts in enumerate(class_counts):
            lacks_class = [float(count == 0 < total) for count, total in zip(counts, level_counts)]
            if any(coefficients := _to_coefficients(basis, terms, lacks_class)):
                is_excluded = basis.raw_matrix.matvec(coefficients)
                excluded_pairs.update((i, k) for i in rows if is_excluded[i])
        if not excluded_pairs:
            return NO_SEPARATION

        overlapping_rows = list_overlapping_rows(problem, excluded_pairs)
        if len(overlapping_rows) == len(rows):
            return Separation(SeparationStatus.QUASI_COMPLETE, excluded_pairs)
        for i in set(rows).difference(overlapping_rows):
            labels[i] = -1
        rows = overlapping_rows


def list_overlapping_rows(problem: PreparedProblem, excluded_pairs: Set[RowClassPair]) -> list[int]:
    """Return the rows that have a wrong class outside `excluded_pairs`."""
    excluded_counts = Counter(i for i, _ in excluded_pairs)
    wrong_class_count = problem.family.class_count - 1
    rows = range(problem.observations.row_count)
    return [i for i in rows if excluded_counts.get(i, 0) < wrong_class_count]


def list_level_columns(problem: PreparedProblem) -> list[list[int]]:
    """Return the columns of each categorical term. A dropped or fixed one joins the baseline."""
    free_columns = set(problem.basis.kept_columns) - {j for _, j in problem.fixed_coefficients}
    terms = problem.settings.categorical_terms
    columns_by_term = [[j for j in term if j in free_columns] for term in terms]
    return [columns for columns in columns_by_term if columns]


def _has_every_class_in_sample(problem: PreparedProblem, terms: Sequence[Sequence[int]]) -> bool:
    """Return whether a sample of the rows already has every class in every level of `terms`."""
    X, y, *_ = problem.observations
    rows = sample_indices(X.row_count, 1 + X.row_count // ROWS_PER_SAMPLED_ROW)
    class_counts = _count_classes_by_level(problem, terms, X.take_rows(rows), take_items(y, rows))
    return all(
        all(take_items(counts, list(chain(*terms)))) and all(counts[X.column_count :])
        for counts in class_counts
    )


def _count_classes_by_level(
    problem: PreparedProblem, terms: Sequence[Sequence[int]], X: ColumnMatrix, labels: Vector
) -> list[list[float]]:
    """Return, for each class, the number of rows of the raw `X` that have its label, by level."""
    class_counts = []
    for k in range(problem.family.class_count):
        counts = X.rmatvec([1.0 if label == k else 0.0 for label in labels])
        if problem.basis.has_intercept:
            total = labels.count(k)
            counts += [total - sum([counts[j] for j in term]) for term in terms]
        class_counts.append(counts)
    return class_counts


def _to_coefficients(basis: Basis, terms: Sequence[Sequence[int]], effects: Vector) -> list[float]:
    """Return the raw coefficients that produce `effects`, a vector by level."""
    column_count = basis.raw_matrix.column_count
    baseline_effects = effects[column_count:] if basis.has_intercept else [0.0] * len(terms)
    beta = [0.0] * column_count
    for term, baseline_effect in zip(terms, baseline_effects):
        for j, entry in basis.intercept.items():
            beta[j] += entry * baseline_effect
        for j in term:
            beta[j] += effects[j] - baseline_effect
    return beta
