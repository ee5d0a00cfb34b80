"""The QR factorization of a small dense matrix, by Gram-Schmidt with reorthogonalization."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt, sumprod

from ..core.compat import EPS
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from .kernels import to_array

# A residual within this fraction of its column's norm is rounding error.
RANK_TOLERANCE = 16 * EPS


def compute_qr(columns: Sequence[Vector]) -> tuple[list[Vector], list[list[float]]]:
    """Return the columns of Q and of R, where X = QR has these `columns` and Q is orthonormal.

    A column in the span of the earlier ones adds nothing to Q, so `len(Q)` is the rank.

    >>> compute_qr([[3.0, 4.0], [6.0, 8.0]])
    ([array('d', [0.6, 0.8])], [[5.0], [10.0]])
    """
    Q: list[Vector] = []
    R: list[list[float]] = []
    for column in columns:
        residual, norm, coordinates = _orthogonalize(column, Q)
        if norm > RANK_TOLERANCE * sqrt(sumprod(column, column)):
            Q.append(to_array([x / norm for x in residual]))
            coordinates.append(norm)
        R.append(coordinates)
    return Q, [coordinates + [0.0] * (len(Q) - len(coordinates)) for coordinates in R]


def _orthogonalize(column: Vector, Q: list[Vector]) -> tuple[Vector, float, list[float]]:
    """Return the part of `column` orthogonal to `Q`, its norm, and the coordinates along `Q`.

    Columns often share one large component, so the first pass removes only that. If the second
    pass cancels more than half of the norm, a third removes its rounding error.
    """
    residual = list(column)
    coordinates = [0.0] * len(Q)
    for pass_index, axes in enumerate([Q[:1], Q, Q]):
        projections = [sumprod(q, residual) for q in axes]
        residual = combine_columns([residual, *axes], [1.0] + [-a for a in projections])
        for m, projection in enumerate(projections):
            coordinates[m] += projection
        norm = sqrt(sumprod(residual, residual))
        # The squared norm before this pass was norm² + Σ projections².
        has_kept_half = sumprod(projections, projections) < 3 * norm * norm
        if pass_index > 0 and has_kept_half:
            break
    return residual, norm, coordinates
