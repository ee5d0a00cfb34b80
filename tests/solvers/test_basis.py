"""The working columns: centering, the rank test, and the mapping to raw coefficients."""

import pytest

from purelogit.linalg.column_matrix import ColumnMatrix
from purelogit.solvers.basis import (
    INTERCEPT_COLUMN,
    center_columns,
    compute_gram_factor,
    drop_dependent_columns,
)
from tests.support.design_matrices import dot, generate_uniform

ROW_COUNT = 40
ONES = [1.0] * ROW_COUNT


def build_basis(columns):
    X = ColumnMatrix.from_columns(ROW_COUNT, columns)
    return drop_dependent_columns(center_columns(X, INTERCEPT_COLUMN), None)


def test_well_conditioned_columns_are_not_copied():
    basis = build_basis([ONES, generate_uniform(ROW_COUNT, 1)])
    assert basis.X.dense_columns[1].values is basis.raw_matrix.dense_columns[1].values


def test_difference_of_two_timestamps_is_dropped_as_collinear():
    starts = [1.7e9 + 1e5 * x for x in generate_uniform(ROW_COUNT, 1)]
    durations = [1e3 * x for x in generate_uniform(ROW_COUNT, 2, low=0)]
    ends = [start + duration for start, duration in zip(starts, durations)]
    basis = build_basis([ONES, starts, ends, durations])
    assert basis.kept_columns == [0, 1, 2]
    [(column, dependency)] = basis.dependencies
    assert column == 3
    assert dependency == pytest.approx({1: 1.0, 2: -1.0, 3: 1.0})


def test_powers_of_calendar_year_are_orthogonalized_and_kept():
    years = [1990.0 + i for i in range(ROW_COUNT)]
    basis = build_basis([[year**power for year in years] for power in range(4)])
    assert basis.kept_columns == [0, 1, 2, 3]
    assert basis.is_orthogonalized(3)
    gamma = [0.5, -0.25, 0.01, 0.002]
    raw = basis.to_raw(gamma)
    assert basis.raw_matrix.matvec(raw) == pytest.approx(basis.X.matvec(gamma), abs=1e-7)
    assert basis.to_working(raw) == pytest.approx(gamma)


def test_dropping_columns_leaves_input_basis_unchanged():
    centered = center_columns(ColumnMatrix.from_columns(ROW_COUNT, [ONES, ONES]), INTERCEPT_COLUMN)
    assert drop_dependent_columns(centered, None).kept_columns == [0]
    assert centered.kept_columns == [0, 1]
    assert centered.dependencies == []


def test_gram_factor_has_one_vector_for_each_independent_column():
    x = generate_uniform(ROW_COUNT, 1)
    X = ColumnMatrix.from_columns(ROW_COUNT, [ONES, x, [2 * value + 1 for value in x]])
    weights = generate_uniform(ROW_COUNT, 2, low=0)
    vectors = compute_gram_factor(X, weights)
    assert len(vectors) == 2
    rows = list(zip(*vectors))
    for j, gram_row in enumerate(X.gram(weights)):
        assert [dot(rows[j], rows[k]) for k in range(j + 1)] == pytest.approx(gram_row)
