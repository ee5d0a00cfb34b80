"""The train-test split, the scaler and the polynomial expansion."""

import math
import statistics
from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Matrix, ShapeError
from purelogit.preprocessing import expand_polynomial, fit_scaler, split_train_test
from tests.support.diagnostics import assert_raises_code


def build_row_indices(row_count):
    return Matrix.column(range(row_count))


@given(
    st.lists(st.integers(0, 3), min_size=10, max_size=40), st.floats(0.1, 0.9), st.integers(0, 9)
)
def test_split_partitions_the_rows_and_each_class(labels, fraction, seed):
    n = len(labels)
    Y = Matrix.identity(4)[labels]
    X_train, X_test, Y_train, Y_test = split_train_test(build_row_indices(n), Y, fraction, seed)
    assert sorted(X_train.flat + X_test.flat) == list(range(n))
    assert len(X_test) == round(fraction * n)
    for X_part, Y_part in [(X_train, Y_train), (X_test, Y_test)]:
        assert Y[list(map(int, X_part.flat))] == Y_part
    for all_rows, test_rows in zip(Y.columns(), Y_test.columns()):
        assert abs(test_rows.sum() - all_rows.sum() * len(X_test) / n) < 1


def test_split_is_seeded_and_shuffles_sorted_rows():
    y = [0] * 20 + [1] * 20
    first, repeated, other = (split_train_test(build_row_indices(40), y, seed=s) for s in (1, 1, 2))
    assert first == repeated != other
    assert first[2].flat != sorted(first[2].flat)


def test_every_row_of_a_numeric_target_is_equally_likely_to_be_held_out():
    y = [1, 2, 2, 2, 3, 3, 7, 9]
    counts = Counter(
        row
        for seed in range(400)
        for row in split_train_test(build_row_indices(8), y, seed=seed)[1].flat
    )
    assert [counts[row] for row in range(8)] == pytest.approx([100] * 8, abs=30)  # 3.5 σ


@pytest.mark.parametrize("fraction", [0, 0.01, 0.99, 1, -0.5, 25])
def test_split_rejects_a_fraction_that_empties_a_set(fraction):
    with assert_raises_code("invalid_test_fraction"):
        split_train_test(build_row_indices(10), [0, 1] * 5, fraction)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_scaler_applies_the_training_statistics_and_keeps_constant_columns(scale, shift):
    values = [1, 2, 6]
    scaler = fit_scaler([[1, 0.1, scale * x + shift] for x in values])
    expected = [1, 5, (10 - statistics.mean(values)) / statistics.pstdev(values)]
    assert scaler.transform([[1, 5, scale * 10 + shift]]).flat == pytest.approx(expected)


def test_scaler_rejects_other_columns():
    with assert_raises_code("column_count_mismatch", ShapeError):
        fit_scaler([[1, 2], [1, 3]]).transform([[2]])


@pytest.mark.parametrize("row", [[1, 2, 3, 5], [2, 3, 5], [2, 3, 5, 1]])
@pytest.mark.parametrize("degree", [1, 2, 6])
def test_expansion_has_each_monomial_once(row, degree):
    exponents = [e for e in product(range(degree + 1), repeat=3) if sum(e) <= degree]
    monomials = [math.prod(map(pow, (2, 3, 5), e)) for e in exponents]
    expanded = expand_polynomial([row], degree).flat
    assert expanded[:4] == [1, 2, 3, 5]
    assert sorted(expanded) == sorted(monomials)


@pytest.mark.parametrize(
    ("degree", "code"),
    [(0, "invalid_integer"), (8, "polynomial_too_large"), (10**9, "polynomial_too_large")],
)
def test_expansion_rejects_a_degree_out_of_range(degree, code):
    with assert_raises_code(code):
        expand_polynomial([list(range(2, 52))], degree)
