"""Every storage format of a ColumnMatrix gives the same results as dense rows."""

import math
import pickle
import random
from array import array
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.linalg.column_groups import (
    NO_COLUMN,
    CodedColumns,
    LinearSplineColumns,
    SparseColumns,
)
from purelogit.linalg.column_matrix import BLOCK_ROWS, BoxedMatrix, ColumnMatrix
from tests.support.design_matrices import (
    build_matrix_and_rows,
    dot,
    generate_dense_and_coded_groups,
    generate_uniform,
)

COLUMN_COUNT = 26
approx = partial(pytest.approx, rel=1e-9, abs=1e-9)
each_row_count = pytest.mark.parametrize("row_count", [1, 2, 30, BLOCK_ROWS + 70])


def build_mixed_matrix(row_count):
    """Return a matrix with every kind of group and one empty column, and its dense rows."""
    generator = random.Random(row_count)
    groups = generate_dense_and_coded_groups(row_count, generator)
    for levels in ([22, 24], [23]):
        groups.append(CodedColumns(generator.choices([NO_COLUMN, *levels], k=row_count)))
    for words, has_values in ((range(7, 11), False), (range(11, 15), True)):
        rows = [tuple(generator.sample(words, generator.randrange(4))) for _ in range(row_count)]
        values = [tuple(generator.uniform(-2, 2) for _ in row) for row in rows]
        groups.append(SparseColumns(rows, values if has_values else None))
    for start, width in ((15, 4), (19, 3)):
        bins = generator.choices(range(width), k=row_count)
        fractions = generate_uniform(row_count, start, low=0)
        groups.append(LinearSplineColumns(start, width, bins, fractions))
    return build_matrix_and_rows(row_count, COLUMN_COUNT, groups)


def assert_has_rows(X, expected_rows):
    rows = zip(*map(X.get_column, range(X.column_count)))
    assert [list(row) for row in rows] == [approx(row) for row in expected_rows]


@each_row_count
def test_matvec_and_rmatvec_match_dense_rows_with_and_without_index(row_count):
    X, rows = build_mixed_matrix(row_count)
    indexed_groups = [group.prepare_for_reuse() for group in X.compressed_groups]
    indexed = ColumnMatrix(row_count, COLUMN_COUNT, X.dense_columns + indexed_groups)
    beta = [0.0, *generate_uniform(COLUMN_COUNT - 1, 4)]
    r = generate_uniform(row_count, 5)
    for matrix in (X, indexed):
        assert matrix.matvec(beta) == approx([dot(row, beta) for row in rows])
        assert matrix.rmatvec(r) == approx([dot(column, r) for column in zip(*rows)])
    assert_has_rows(pickle.loads(pickle.dumps(indexed)), rows)


@each_row_count
def test_quadratic_forms_match_dense_rows(row_count):
    X, rows = build_mixed_matrix(row_count)
    C = [[math.cos(j * k + j + k) for k in range(COLUMN_COUNT)] for j in range(COLUMN_COUNT)]
    expected = [dot(row, [dot(C_row, row) for C_row in C]) for row in rows]
    assert X.compute_quadratic_forms(C) == approx(expected)


@each_row_count
@pytest.mark.parametrize("is_weighted", [False, True])
def test_gram_and_column_sums_match_dense_rows(row_count, is_weighted):
    X, rows = build_mixed_matrix(row_count)
    weights = generate_uniform(row_count, 5, low=0) if is_weighted else None
    columns = list(zip(*rows))
    weighted = [[w * x for w, x in zip(weights or [1] * row_count, column)] for column in columns]
    expected = [[dot(weighted[j], columns[k]) for k in range(j + 1)] for j in range(COLUMN_COUNT)]
    assert X.gram(weights) == [approx(row) for row in expected]
    assert X.sum_columns(weights) == approx([sum(column) for column in weighted])
    assert X.sum_column_squares(weights) == approx([row[-1] for row in expected])


@given(
    st.lists(st.integers(0, COLUMN_COUNT - 1), min_size=1, unique=True) | st.just(range(12, 21)),
    st.lists(st.integers(0, 29), min_size=1),
)
def test_submatrix_has_selected_rows_and_columns(columns, row_indices):
    X, rows = build_mixed_matrix(30)
    expected = [[rows[i][j] for j in columns] for i in row_indices]
    assert_has_rows(X.take_rows(row_indices).select_columns(columns), expected)


def test_slice_rows_keeps_range():
    X, rows = build_mixed_matrix(30)
    assert_has_rows(X.slice_rows(3, 9), rows[3:9])


def test_hstack_appends_scaled_rows():
    X, rows = build_mixed_matrix(30)
    scales = generate_uniform(30, 6)
    expected = [row + [scale * x for x in row] for row, scale in zip(rows, scales)]
    assert_has_rows(X.hstack(X.scale_rows(scales)), expected)


def test_to_absolute_applies_to_every_format():
    X, rows = build_mixed_matrix(30)
    assert_has_rows(X.to_absolute(), [list(map(abs, row)) for row in rows])


def test_subtract_centers_shifts_dense_column():
    X, rows = build_mixed_matrix(30)
    centered = X.subtract_centers([2.0 * (j == 3) for j in range(COLUMN_COUNT)])
    assert_has_rows(centered, [[*row[:3], row[3] - 2.0, *row[4:]] for row in rows])


def test_layers_store_every_entry_other_than_zero_and_one():
    X, rows = build_mixed_matrix(30)
    dense_columns, coded_layers = X.split_layers()
    stored = [layer.values for layer in dense_columns + coded_layers if layer.values]
    for i, row in enumerate(rows):
        assert set(row) <= {0.0, 1.0, *[values[i] for values in stored]}


@pytest.mark.parametrize("zero_count", [0, 3, 5, 11, 12])
def test_boxed_matrix_gives_identical_products(zero_count):
    columns = [array("d", generate_uniform(50, seed)) for seed in range(12)]
    X = ColumnMatrix.from_columns(50, columns).hstack(ColumnMatrix(50, 2, [CodedColumns([1] * 50)]))
    beta = [0.0] * zero_count + generate_uniform(X.column_count - zero_count, 20)
    r = generate_uniform(50, 21)
    boxed = BoxedMatrix(X)
    assert boxed.matvec(beta) == X.matvec(beta)
    assert boxed.rmatvec(r) == X.rmatvec(r)
