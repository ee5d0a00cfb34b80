"""Joining categorical terms changes no entry of a matrix, and none of its products."""

import math
import pickle
import random
from functools import partial

import pytest

from purelogit.linalg.column_groups import NO_COLUMN, CodedColumns, DenseColumn, SparseColumns
from purelogit.linalg.column_matrix import ColumnMatrix
from purelogit.linalg.joined_columns import MIN_ROWS_PER_PATTERN, JoinedColumns
from tests.support.design_matrices import generate_uniform

ROW_COUNT = 30 * MIN_ROWS_PER_PATTERN
approx = partial(pytest.approx, rel=1e-10, abs=1e-10)


def build_matrix(row_count, level_counts):
    """Return two dense columns, a term of each size, a term with values, and words."""
    generator = random.Random(1)
    groups = [DenseColumn(j, generate_uniform(row_count, j)) for j in range(2)]
    start = 2
    for level_count in level_counts:
        levels = [NO_COLUMN, *range(start, start + level_count - 1)]
        groups.append(CodedColumns(generator.choices(levels, k=row_count)))
        start += level_count - 1
    codes = generator.choices([start, start + 1], k=row_count)
    groups.append(CodedColumns(codes, generate_uniform(row_count, 2)))
    words = range(start + 2, start + 5)
    groups.append(SparseColumns([generator.sample(words, i % 3) for i in range(row_count)]))
    return ColumnMatrix(row_count, words.stop, groups)


def list_joined_sizes(X):
    return [len(g.terms) for g in X.compressed_groups if isinstance(g, JoinedColumns)]


def assert_same_products(actual, expected):
    size = expected.column_count
    beta = generate_uniform(size, 3)
    weights = generate_uniform(expected.row_count, 4, low=0)
    C = [[math.cos(j * k + j + k) for k in range(size)] for j in range(size)]
    assert actual.matvec(beta) == approx(expected.matvec(beta))
    assert actual.rmatvec(weights) == approx(expected.rmatvec(weights))
    assert actual.sum_column_squares(weights) == approx(expected.sum_column_squares(weights))
    assert actual.compute_quadratic_forms(C) == approx(expected.compute_quadratic_forms(C))
    for W in (None, weights):
        assert actual.gram(W) == [approx(row) for row in expected.gram(W)]


@pytest.mark.parametrize(
    ("level_counts", "expected_sizes"),
    [([3, 3], [2]), ([6, 3, 40, 2, 4, 5], [3, 2]), ([3, 11], []), ([3, 3, 3, 3, 4, 12], [3, 2])],
)
def test_joined_matrix_has_same_products(level_counts, expected_sizes):
    X = build_matrix(ROW_COUNT, level_counts)
    joined = X.join_small_terms()
    assert list_joined_sizes(joined) == expected_sizes
    assert_same_products(joined, X)
    indexed_groups = [group.prepare_for_reuse() for group in joined.compressed_groups]
    indexed = ColumnMatrix(X.row_count, X.column_count, X.dense_columns + indexed_groups)
    assert_same_products(pickle.loads(pickle.dumps(indexed)), X)


def test_subsets_of_joined_matrix_have_same_products():
    X = build_matrix(ROW_COUNT, [3, 3, 4, 5])
    joined = X.join_small_terms()
    for rows in ([7], [5, 5, 900, 2]):
        assert_same_products(joined.take_rows(rows), X.take_rows(rows))
    for columns in ([0, 1], [9, 2, 0], [4, 5, 12, 3]):
        assert_same_products(joined.select_columns(columns), X.select_columns(columns))


def test_levels_of_one_joined_term_have_products_of_exactly_zero():
    gram = build_matrix(ROW_COUNT, [4, 4]).join_small_terms().gram([0.1] * ROW_COUNT)
    assert [gram[3][2], gram[4][2], gram[4][3]] == [0.0, 0.0, 0.0]


def test_short_table_is_not_joined():
    assert (
        list_joined_sizes(build_matrix(8 * MIN_ROWS_PER_PATTERN, [3, 3]).join_small_terms()) == []
    )
