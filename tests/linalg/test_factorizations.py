"""The bordered, updated and QR factorizations, against dense Cholesky and exact arithmetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Matrix
from purelogit.core.cholesky import Cholesky
from purelogit.linalg.bordered import BorderedCholesky, try_bordered_cholesky
from purelogit.linalg.low_rank import UpdatedFactorization
from purelogit.linalg.qr import compute_qr
from purelogit.solvers.objective import factorize
from purelogit.strategies import matrices, positive_definite_matrices, well_conditioned_matrices
from tests.support.design_matrices import dot
from tests.support.exact_algebra import (
    assert_within_rounding,
    multiply_exactly,
    solve_exactly,
    to_fractions,
    transpose,
)

POSITIVE_DEFINITE = [[4.0, 1.0, 0.5], [1.0, 3.0, -1.0], [0.5, -1.0, 5.0]]


def multiply_inverse_factor(factor, b):
    """Return Σ s(s·b) over the vectors s of the inverse's factor."""
    vectors = factor.compute_inverse_factor()
    projections = [sum(x * b[j] for j, x in s.items()) for s in vectors]
    return [dot(projections, [s.get(j, 0) for s in vectors]) for j in range(len(b))]


@pytest.mark.slow
@given(st.data(), positive_definite_matrices())
def test_bordered_factorization_matches_dense_cholesky(data, border):
    start = data.draw(st.integers(0, len(border)))
    block = range(start, start + data.draw(st.integers(30, 33)))
    couplings = data.draw(matrices(len(block), len(border), max_abs=0.5)).tolist()
    # A sum of outer products, each with one entry in the block, plus a positive definite border.
    block_rows = 2 * Matrix.identity(len(block))
    X = Matrix([[*v[:start], *e, *v[start:]] for v, e in zip(couplings, block_rows)])
    A = (X.T @ X).tolist()
    border_indices = [j for j in range(len(A)) if j not in block]
    for i, row in zip(border_indices, border):
        for k, entry in zip(border_indices, row):
            A[i][k] += entry

    dense = Cholesky(A)
    b = data.draw(matrices(len(A), 1)).flat
    for factor in (BorderedCholesky(A, block), factorize(A)):
        assert factor.solve(b) == pytest.approx(dense.solve(b), abs=1e-9)
        assert factor.compute_log_determinant() == pytest.approx(dense.compute_log_determinant())
        for row, expected_row in zip(factor.invert(), dense.invert()):
            assert row == pytest.approx(expected_row, abs=1e-10)
        assert multiply_inverse_factor(factor, b) == pytest.approx(dense.solve(b), abs=1e-9)


def test_levels_of_one_factor_are_eliminated_first():
    lower = [[41.0]] + [[1.0] + [0.0] * j + [1.0] for j in range(40)]
    factor = factorize(lower)
    assert isinstance(factor, BorderedCholesky)
    assert factor.min_pivot_ratio == pytest.approx(1 / 41)
    b = [float(j) for j in range(41)]
    assert factor.solve(b) == pytest.approx(Cholesky(lower).solve(b))
    assert not hasattr(factor, "append_row")  # only a triangular factor can grow
    assert try_bordered_cholesky(lower, min_block_size=41) is None


def test_constrained_solve_matches_lagrange_system():
    t = [1.0, -2.0, 0.5]
    b = [1.0, 2.0, 3.0]
    system = [*([*row, t_j] for row, t_j in zip(POSITIVE_DEFINITE, t)), [*t, 0.0]]
    factor = UpdatedFactorization(Cholesky(POSITIVE_DEFINITE)).constrain(t)
    assert factor.solve(b) == pytest.approx(solve_exactly(system, [*b, 0.0])[:3])


@given(st.data(), well_conditioned_matrices())
def test_qr_finds_orthonormal_basis_and_rank(data, A):
    rank = data.draw(st.integers(1, len(A)))
    columns = [*A[:rank].tolist(), (2 * A[0, :]).flat]
    Q, R = compute_qr(columns)
    assert len(Q) == rank
    identity = to_fractions(Matrix.identity(rank))
    assert_within_rounding(identity, multiply_exactly(Q, transpose(Q)), [[1] * rank] * rank)
    assert_within_rounding(columns, multiply_exactly(R, Q), [[200] * len(A)] * len(columns))
    assert all(x == 0 for j, column in enumerate(R) for x in column[j + 1 :])
