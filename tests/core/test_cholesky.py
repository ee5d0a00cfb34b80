"""The Cholesky factorization, against exact arithmetic."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Matrix
from purelogit.core.cholesky import Cholesky
from purelogit.strategies import matrices, positive_definite_matrices
from tests.support.exact_algebra import (
    assert_within_rounding,
    multiply_exactly,
    solve_exactly,
    to_absolute,
    transpose,
)


@given(st.data(), positive_definite_matrices())
def test_factor_and_solves_match_exact_arithmetic(data, A):
    n = len(A)
    factor = Cholesky(A.tolist())
    L = [[*row, d] + [0] * (n - 1 - len(row)) for row, d in zip(factor.rows, factor.diagonal)]
    magnitudes = multiply_exactly(to_absolute(L), to_absolute(transpose(L)))
    assert_within_rounding(A, multiply_exactly(L, transpose(L)), magnitudes)

    b = data.draw(matrices(n, 1)).flat
    assert factor.solve(b) == pytest.approx(solve_exactly(A, b), abs=1e-11)
    assert factor.solve_lower(b) == pytest.approx(solve_exactly(L, b), abs=1e-11)
    assert factor.solve_upper(b) == pytest.approx(solve_exactly(transpose(L), b), abs=1e-11)


@given(positive_definite_matrices())
def test_inverse_determinant_and_pivot_ratio_match_exact_arithmetic(A):
    factor = Cholesky(A.tolist())
    for row, unit_vector in zip(factor.invert(), Matrix.identity(len(A))):
        assert row == pytest.approx(solve_exactly(A, unit_vector), abs=1e-12)

    # By Cramer's rule, pivot k is 1 over the last entry of the inverse of the leading block.
    pivots = [1 / solve_exactly(A[: k + 1, : k + 1], [0] * k + [1])[k] for k in range(len(A))]
    assert factor.compute_log_determinant() == pytest.approx(math.log(math.prod(pivots)), abs=1e-11)
    ratios = [pivot / A[k, k] for k, pivot in enumerate(pivots)]
    assert factor.min_pivot_ratio == pytest.approx(min(ratios))


def test_singular_matrix_has_zero_pivot_ratio():
    assert Cholesky([[1.0], [2.0, 4.0]]).min_pivot_ratio == 0.0
