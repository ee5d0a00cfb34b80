"""Cholesky for a matrix with a large diagonal block, as the levels of one factor produce."""

from __future__ import annotations

from collections.abc import Sequence
from math import sumprod

from ..core.cholesky import Cholesky, Factorization
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns
from .kernels import build_unit_vector

MIN_BLOCK_FRACTION = 0.4  # of the columns: with a smaller block, dense Cholesky is as fast


def try_bordered_cholesky(A: Sequence[Vector], min_block_size: int) -> BorderedCholesky | None:
    """Return the bordered factorization of `A`, or None if it has no large diagonal block."""
    block = _find_diagonal_block(A)[: len(A) - 1]  # the border needs at least one column
    if max(min_block_size, MIN_BLOCK_FRACTION * len(A)) <= len(block):
        return BorderedCholesky(A, block)
    return None


def _find_diagonal_block(A: Sequence[Vector]) -> range:
    """Return a longest run of indices on which `A` is diagonal and positive, found greedily."""
    longest = range(0)
    start = 0
    for j, row in enumerate(A):
        if not row[j] > 0.0:
            start = j + 1
        elif any(row[start:j]):
            start = j
        longest = max(longest, range(start, j + 1), key=len)
    return longest


class BorderedCholesky(Factorization):
    """The factorization of an `A` that is diagonal on the indices of `block`.

    Eliminating the block first causes no fill-in. The q other columns, the border, then cost
    O(pq²), where eliminating all p columns in order would cost O(p³).
    """

    def __init__(self, A: Sequence[Vector], block: range) -> None:
        self._block = block
        self._border = [*range(block.start), *range(block.stop, len(A))]
        self._block_diagonal: list[float] = [A[j][j] ** 0.5 for j in block]
        # The entries of L in the border's rows and the block's columns.
        self._border_rows = [
            [A[max(i, j)][min(i, j)] / entry for j, entry in zip(block, self._block_diagonal)]
            for i in self._border
        ]
        self._schur = self._factorize_schur_complement(A)
        self.min_pivot_ratio = self._schur.min_pivot_ratio
        self.diagonal = self._merge(self._block_diagonal, self._schur.diagonal)

    def solve_lower(self, b: Vector) -> list[float]:
        """Return L⁻¹b."""
        block_b, border_b = self._split(b)
        block_x = [b_j / entry for b_j, entry in zip(block_b, self._block_diagonal)]
        residual = [b_i - sumprod(row, block_x) for b_i, row in zip(border_b, self._border_rows)]
        return self._merge(block_x, self._schur.solve_lower(residual))

    def solve_upper(self, b: Vector) -> list[float]:
        """Return L⁻ᵀb."""
        block_b, border_b = self._split(b)
        border_x = self._schur.solve_upper(border_b)
        border_terms = combine_columns(self._border_rows, border_x)
        block_x = [
            (b_j - term) / entry
            for b_j, term, entry in zip(block_b, border_terms, self._block_diagonal)
        ]
        return self._merge(block_x, border_x)

    def compute_inverse_factor(self) -> list[dict[int, float]]:
        """Return vectors s with A⁻¹ = Σ ssᵀ. Those of the block have one entry each."""
        block_vectors = [{j: 1.0 / entry} for j, entry in zip(self._block, self._block_diagonal)]
        border_vectors = []
        for j in self._border:
            unit_vector = build_unit_vector(len(self.diagonal), j)
            border_vectors.append(dict(enumerate(self.solve_upper(unit_vector))))
        return self._merge(block_vectors, border_vectors)

    def _factorize_schur_complement(self, A: Sequence[Vector]) -> Cholesky:
        schur = Cholesky()
        for position, (i, row) in enumerate(zip(self._border, self._border_rows)):
            earlier_rows = zip(self._border, self._border_rows[:position])
            schur_row = [A[i][k] - sumprod(row, other) for k, other in earlier_rows]
            schur.append_row(schur.solve_lower(schur_row), A[i][i], sumprod(row, row))
        return schur

    def _split(self, b: Vector) -> tuple[Vector, Vector]:
        """Return the entries of `b` in the block, and those in the border."""
        start = self._block.start
        stop = self._block.stop
        return b[start:stop], [*b[:start], *b[stop:]]

    def _merge[T](self, block_items: list[T], border_items: list[T]) -> list[T]:
        """Return the items in the order of A's columns: the inverse of `_split`."""
        start = self._block.start
        return border_items[:start] + block_items + border_items[start:]
