"""Algebraic properties of Matrix and Diagonal, checked against exact rational arithmetic."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Diagonal, Matrix
from purelogit.strategies import conformable_pairs, matrices
from tests.support.exact_algebra import (
    assert_within_rounding,
    multiply_exactly,
    to_absolute,
    to_fractions,
    transpose,
)

# Short sums of products of eighths are exact in binary, so the identities hold with ==.
EIGHTHS = st.integers(-80, 80).map(lambda k: k / 8)
SIZES = st.integers(1, 9)


def draw_matrix(data, m, n):
    """Return an m×n matrix of eighths, built either directly or as a transpose."""
    direct = matrices(m, n, elements=EIGHTHS)
    transposed = matrices(n, m, elements=EIGHTHS).map(Matrix.transpose)
    return data.draw(direct | transposed)


@pytest.mark.slow
@given(conformable_pairs(max_size=9))
def test_product_equals_exact_product_to_rounding(pair):
    A, B = pair
    magnitudes = multiply_exactly(to_absolute(A), to_absolute(B))
    assert_within_rounding(A @ B, multiply_exactly(A, B), magnitudes)


@given(st.data(), SIZES, st.integers(1, 12))
def test_fast_product_equals_general_product(data, extra_row_count, n):
    A = draw_matrix(data, n + extra_row_count, n)
    v = draw_matrix(data, n, 1)
    two_columns = v.hstack(v)
    assert v._has_fast_product(A)
    assert not two_columns._has_fast_product(A)
    assert (A @ v).hstack(A @ v) == A @ two_columns
    assert to_fractions(A @ v) == multiply_exactly(A, v)


@pytest.mark.slow
@given(st.data(), SIZES, SIZES, SIZES, SIZES)
def test_product_is_associative(data, m, n, p, q):
    A, B, C = (draw_matrix(data, *shape) for shape in [(m, n), (n, p), (p, q)])
    expected = multiply_exactly(multiply_exactly(A, B), C)
    assert to_fractions((A @ B) @ C) == to_fractions(A @ (B @ C)) == expected


@pytest.mark.slow
@given(st.data(), SIZES, SIZES, SIZES)
def test_product_is_distributive_on_both_sides(data, m, n, p):
    A, B, C, D = (draw_matrix(data, *shape) for shape in [(m, n), (n, p), (n, p), (p, m)])
    assert to_fractions(A @ (B + C)) == to_fractions(A @ B + A @ C) == multiply_exactly(A, B + C)
    assert to_fractions((B - C) @ D) == to_fractions(B @ D - C @ D) == multiply_exactly(B - C, D)


@pytest.mark.slow
@given(conformable_pairs(max_size=9, elements=EIGHTHS))
def test_transpose_reverses_a_product(pair):
    A, B = pair
    assert to_fractions((A @ B).T) == to_fractions(B.T @ A.T) == transpose(multiply_exactly(A, B))
    assert A.T.T == A == Matrix.identity(len(A)) @ A


@given(st.data(), SIZES, SIZES, EIGHTHS)
def test_element_wise_operations_and_reductions(data, m, n, c):
    A = draw_matrix(data, m, n)
    B = draw_matrix(data, m, n)
    row_pairs = list(zip(to_fractions(A), to_fractions(B)))

    def apply_exactly(operation):
        return [list(map(operation, *row_pair)) for row_pair in row_pairs]

    assert to_fractions(A + B) == to_fractions(A.add(B)) == apply_exactly(lambda a, b: a + b)
    assert to_fractions(A - B) == to_fractions(A.subtract(B)) == apply_exactly(lambda a, b: a - b)
    assert to_fractions(c * A) == to_fractions(A * c) == apply_exactly(lambda a, b: c * a)
    products = apply_exactly(lambda a, b: a * b)
    assert to_fractions(A.entrywise(B)) == products
    assert A[:1].dot(B[:1]) == A[:1].T.dot(B[:1].T) == sum(products[0])
    assert A.sum() == sum(map(sum, to_fractions(A)))
    assert A.mean() == A.sum() / (m * n)
    assert to_fractions(A.hstack(B)) == [left + right for left, right in row_pairs]
    assert Matrix.ones(m, n).tolist() == [[1] * n] * m
    assert Matrix.zeros(m, n) == -A + A
    assert (4 * A) / 4 == A


@pytest.mark.slow
@given(matrices())
def test_map_composes_and_commutes_with_transpose(A):
    assert A.map(math.sin).tolist() == [[math.sin(x) for x in row] for row in A]
    assert A.map(math.sin).map(math.exp) == A.map(lambda x: math.exp(math.sin(x)))
    assert A.T.map(math.sin) == A.map(math.sin).T


@given(st.data(), SIZES, SIZES)
def test_indexing_and_conversions_agree(data, m, n):
    A = draw_matrix(data, m, n)
    rows = A.tolist()
    assert [[A[i, j] for j in range(n)] for i in range(m)] == rows
    assert [list(A[i]) for i in range(-m, 0)] == [row.flat for row in A.rows()] == rows
    assert [column.flat for column in A.columns()] == transpose(rows)
    assert A.flat == [x for row in rows for x in row]
    assert A[::-1, : n // 2 + 1].tolist() == [row[: n // 2 + 1] for row in rows[::-1]]
    assert A[:, -1] == A[:, [n - 1]] == A.columns()[-1]
    assert A[0, :] == A[:1] == A.rows()[0]
    assert A[[m - 1, 0, -1]].tolist() == [rows[-1], rows[0], rows[-1]]
    assert A[range(m)] == A
    assert float(A[:1, :1]) == rows[0][0]
    assert eval(repr(A)) == A
    assert hash(Matrix(rows)) == hash(A)


@pytest.mark.slow
@given(st.data(), SIZES, SIZES)
def test_diagonal_equals_its_dense_form(data, n, k):
    diagonal = draw_matrix(data, n, 1).flat
    D = Diagonal(diagonal)
    E = Diagonal(draw_matrix(data, n, 1))
    dense = Matrix([[diagonal[i] if i == j else 0 for j in range(n)] for i in range(n)])
    A = draw_matrix(data, n, k)
    square = draw_matrix(data, n, n)
    assert D == dense == D.T == D.dense()
    assert to_fractions(D @ A) == multiply_exactly(dense, A)
    assert to_fractions(A.T @ D) == multiply_exactly(A.T, dense)
    assert to_fractions(D @ E) == multiply_exactly(dense, E)
    assert dense + E.dense() == D + E
    assert dense - E.dense() == D - E
    assert D.sum() == sum(diagonal)
    assert D[-1, -1] == diagonal[-1]
    operations = [
        hash,
        lambda M: 3 * M,
        lambda M: M + square,
        lambda M: M - square,
        lambda M: square - M,
        lambda M: M.entrywise(square),
        lambda M: M.map(math.cos),
        lambda M: M.map(math.sin),
        lambda M: M.map(lambda x: x - 1),
        lambda M: M.map(lambda x: x + 1e-300),
        lambda M: M.map(lambda x: 0.0 if x else 1.0),
        lambda M: M.mean(),
        lambda M: M.flat,
        lambda M: M[0],
        lambda M: M[:, 0],
    ]
    for operation in operations:
        assert operation(D) == operation(dense)
    if all(diagonal):
        assert D.solve(A).flat == pytest.approx(dense.solve(A).flat)
