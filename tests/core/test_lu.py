"""The LU factorization, and `Matrix.solve` on badly scaled and singular systems."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Diagonal, Matrix
from purelogit.core.lu import LUFactorization
from purelogit.strategies import matrices, well_conditioned_matrices
from tests.support.diagnostics import assert_raises_code
from tests.support.exact_algebra import (
    assert_within_rounding,
    multiply_exactly,
    solve_exactly,
    to_absolute,
)

POWERS_OF_TEN = st.integers(-100, 100).map(lambda k: 10.0**k)


@pytest.mark.slow
@given(well_conditioned_matrices(max_condition=1e6))
def test_product_of_factors_equals_scaled_permuted_matrix(A):
    n = len(A)
    lu = LUFactorization(A.tolist())
    L = [[*row, 1] + [0] * (n - 1 - len(row)) for row in lu._lower]
    U = [[0] * (n - len(row)) + row[::-1] for row in lu._upper]
    permuted = [
        [math.ldexp(A[i, j], lu._row_exponents[i] + lu._column_exponents[j]) for j in range(n)]
        for i in lu._permutation
    ]
    magnitudes = multiply_exactly(to_absolute(L), to_absolute(U))
    assert_within_rounding(permuted, multiply_exactly(L, U), magnitudes)
    assert sorted(lu._permutation) == list(range(n))
    assert max(map(max, to_absolute(L))) == 1


@pytest.mark.slow
@given(st.data(), well_conditioned_matrices(max_size=7, max_condition=1e6))
def test_residual_is_rounding_error(data, A):
    B = data.draw(matrices(len(A)))
    X = A.solve(B)
    magnitude = max(map(max, multiply_exactly(to_absolute(A), to_absolute(X))))
    assert_within_rounding(B, multiply_exactly(A, X), [[magnitude] * B.shape[1]] * len(B))


@pytest.mark.slow
@given(st.data(), st.integers(1, 6))
def test_singularity_test_is_exact_under_any_scaling(data, n):
    A = data.draw(matrices(n, n, elements=st.integers(-3, 3)))
    b = data.draw(matrices(n, 1, elements=st.integers(-80, 80))) / 8
    R = Diagonal(data.draw(matrices(n, 1, elements=POWERS_OF_TEN)))
    C = Diagonal(data.draw(matrices(n, 1, elements=POWERS_OF_TEN)))
    expected = solve_exactly(A, b.flat)
    if expected is None:
        with assert_raises_code("singular_matrix"):
            (R @ A @ C).solve(R @ b)
    else:
        x = C @ (R @ A @ C).solve(R @ b)
        assert x.flat == pytest.approx(expected, abs=1e-10 * max(map(abs, expected)))


@pytest.mark.parametrize(
    "A",
    [
        Matrix([[0]]),
        Matrix([[1, 2], [2, 4]]),
        Matrix([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]),
        Matrix([[1, 0], [1, 0]]),
        Diagonal([1, 0]),
    ],
)
def test_singular_system_is_rejected(A):
    with assert_raises_code("singular_matrix"):
        A.solve([1] * len(A))


@pytest.mark.parametrize(
    ("rows", "b", "expected"),
    [
        ([[1e-20, 1], [1, 1]], [1, 2], [1, 1]),
        ([[1, 1e20], [1, 1]], [1e20, 2], [1, 1]),
        ([[1e308, 1e308], [1e308, -1e308]], [1e308, 0], [0.5, 0.5]),
        ([[1e-320, 0], [0, 1e300]], [1e-320, 1e300], [1, 1]),
        ([[1e-200, 0], [0, 1e200]], [1, 1], [1e200, 1e-200]),
        ([[1, 0], [0, 1]], [1e300, 1e-300], [1e300, 1e-300]),
        # Elimination loses the small entries of these, and iterative refinement restores them.
        ([[1, 1, 5], [1, 0, 0], [-3, -3, 3]], [1e-40, 1e-20, 1e-40], [1e-20, -1e-20, 2e-40 / 9]),
        ([[1, 1, 5], [-1, -1, -1], [2, -1, 0]], [1e-40, 1e-40, 1], [1 / 3, -1 / 3, 5e-41]),
        ([[1, 1], [1, 1 + 2**-40]], [2, 2 + 2**-40], [1, 1]),
    ],
)
def test_badly_scaled_system_is_solved_to_full_relative_accuracy(rows, b, expected):
    assert Matrix(rows).solve(b).flat == pytest.approx(expected, rel=1e-14, abs=0)


def test_overflowing_solution_is_rejected():
    with pytest.raises(OverflowError, match="too large for a float"):
        Matrix([[1e-300]]).solve([1e300])
