"""Generalized variance inflation factors (Fox and Monette 1992), which measure collinearity."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp

from ..core.cholesky import Cholesky, expand_symmetric
from ..core.compat import EXP_LIMIT
from ..core.terms import Term
from ..core.type_aliases import Vector
from ..linalg.kernels import build_unit_vector
from ..solvers.basis import Basis, Combination
from ..solvers.solution import Minimum


def compute_variance_inflation(minimum: Minimum, terms: Sequence[Term]) -> dict[str, float]:
    """Return the factor of each of `terms`, which must be estimable, by label.

    It is the determinant of the covariance of the term's coefficients, divided by the value that
    it would have with no other term except the intercept or the thresholds. With strata, the
    information comes only from differences within them, and so does the collinearity.
    """
    basis = minimum.basis
    V = minimum.result.factor.invert()
    H = expand_symmetric(minimum.objective.compute_hessian(minimum.result.point))
    contrasts = basis.compute_raw_contrasts()
    intercept = [{m: 1.0} for m, j in enumerate(basis.kept_columns) if j in basis.intercept]
    log_intercept_information = _compute_log_determinant(H, intercept, basis)

    inflation_factors = {}
    for term in terms:
        columns = [j for j in basis.kept_columns if term.start <= j < term.stop]
        log_variance = _compute_log_determinant(V, [contrasts[j] for j in columns], basis)
        # The term's information given the intercept is a Schur complement: a ratio of determinants.
        directions = intercept + [convert_to_working_columns(basis, j) for j in columns]
        log_information = _compute_log_determinant(H, directions, basis) - log_intercept_information
        inflation_factors[term.label] = exp(min(log_variance + log_information, EXP_LIMIT))
    return inflation_factors


def convert_to_working_columns(basis: Basis, column: int) -> Combination:
    """Return a raw column as a combination of the working columns other than the intercept.

    The intercept is always in the model too, and for a timestamp its multiple would cancel.
    """
    working = basis.to_working(build_unit_vector(basis.raw_matrix.column_count, column))
    return {
        m: x for m, x in enumerate(working) if x and basis.kept_columns[m] not in basis.intercept
    }


def _compute_log_determinant(
    A: Sequence[Vector], vectors: Sequence[Combination], basis: Basis
) -> float:
    """Return log det UᵀAU, where U has the sparse `vectors` once for each linear predictor."""
    U = [
        [(start + m, x) for m, x in vector.items()]
        for start in range(0, len(A), basis.X.column_count)
        for vector in vectors
    ]
    product = [[sum(x * A[i][j] * y for i, x in u for j, y in v) for v in U] for u in U]
    return Cholesky(product).compute_log_determinant()
