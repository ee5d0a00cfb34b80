"""The Cholesky factorization A = LLᵀ of a symmetric positive definite matrix.

A symmetric matrix is stored as its lower triangle: a list whose row j has j + 1 entries.
"""

from math import log, sqrt

from .compat import EPS, MAX_EXP_VALUE, copy_vector, dot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .type_aliases import Vector


def expand_symmetric(lower: "Sequence[Vector]") -> list[list[float]]:
    """Return the full symmetric matrix whose lower triangle is `lower`.

    >>> expand_symmetric([[4.0], [2.0, 5.0]])
    [[4.0, 2.0], [2.0, 5.0]]
    """
    return [
        list(row[: j + 1]) + [later_row[j] for later_row in lower[j + 1 :]]
        for j, row in enumerate(lower)
    ]


class Factorization:
    """A = LLᵀ. A subclass chooses how to store L, and defines the two triangular solves.

    `diagonal` is the diagonal of L. `min_pivot_ratio` is the smallest ratio of a pivot to its
    diagonal entry of A: it is 1 for a diagonal A, and about 0 or negative for a singular one.
    """

    diagonal: list[float]
    min_pivot_ratio: float

    def solve_lower(self, b: "Vector") -> list[float]:
        """Return L⁻¹b."""
        raise NotImplementedError

    def solve_upper(self, b: "Vector") -> list[float]:
        """Return L⁻ᵀb."""
        raise NotImplementedError

    def compute_inverse_factor(self) -> list[dict[int, float]]:
        """Return vectors s with A⁻¹ = Σ ssᵀ: the columns of L⁻ᵀ, each as {index: entry}."""
        raise NotImplementedError

    def solve(self, b: "Vector") -> list[float]:
        """Return A⁻¹b."""
        return self.solve_upper(self.solve_lower(b))

    def invert(self) -> list[list[float]]:
        """Return A⁻¹ as a list of full rows."""
        vectors = self.compute_inverse_factor()
        long_vectors = [s for s in vectors if len(s) > 1]
        rows = [[s.get(j, 0.0) for s in long_vectors] for j in range(len(vectors))]
        lower = [[dot(row, other) for other in rows[: j + 1]] for j, row in enumerate(rows)]
        # A vector with one entry adds only to the diagonal, and a diagonal block of A has many.
        for s in vectors:
            if len(s) == 1:
                for j, entry in s.items():
                    lower[j][j] += entry * entry
        return expand_symmetric(lower)

    def compute_log_determinant(self) -> float:
        """Return log det A."""
        return 2 * sum(map(log, self.diagonal))


class Cholesky(Factorization):
    """The factorization of a dense A, built row by row. Only A's lower triangle is read.

    A pivot that is lost to rounding is replaced by a tiny positive one, so that a Newton step is
    still a descent direction. `min_pivot_ratio` shows whether that happened.

    >>> Cholesky([[4.0], [2.0, 5.0]]).solve([8.0, 12.0])
    [1.0, 2.0]
    """

    def __init__(self, A: "Sequence[Vector]" = ()) -> None:
        self.rows: list[list[float]] = []  # the rows of L, without their diagonal entries
        self.diagonal = copy_vector([])
        self.min_pivot_ratio = 1.0
        for j, row in enumerate(A):
            self.append_row(self.solve_lower(row), row[j])

    def append_row(self, row: list[float], entry: float, eliminated: float = 0.0) -> None:
        """Extend A by one row and column.

        `row` is `solve_lower` of the new row of A, and `entry` is its diagonal entry.
        `eliminated` is the part of `entry` that columns outside this factorization account for.
        """
        pivot = entry - eliminated - dot(row, row)
        pivot_ratio = pivot / entry if entry > 0.0 else 0.0
        self.min_pivot_ratio = min(self.min_pivot_ratio, pivot_ratio)
        rounding_error = 16 * EPS * entry
        if pivot <= rounding_error:
            # Dividing by such a pivot would amplify this row's rounding error in every later row.
            pivot = max(abs(pivot), rounding_error, 1 / sqrt(MAX_EXP_VALUE))
        self.rows.append(row)
        self.diagonal.append(sqrt(pivot))

    def truncate(self, size: int) -> None:
        """Keep only the factorization of A's first `size` rows and columns."""
        del self.rows[size:]
        self.diagonal = self.diagonal[:size]  # MicroPython cannot delete from an array

    def solve_lower(self, b: "Vector") -> list[float]:
        """Return L⁻¹b, by forward substitution."""
        x = copy_vector([])
        for b_j, row, diagonal in zip(b, self.rows, self.diagonal):
            x.append((b_j - dot(row, x)) / diagonal)
        return x

    def solve_upper(self, b: "Vector") -> list[float]:
        """Return L⁻ᵀb, by back substitution."""
        x = copy_vector(b)
        for j in range(len(b) - 1, -1, -1):
            x_j = x[j] / self.diagonal[j]
            x[j] = x_j
            for i, entry in enumerate(self.rows[j]):
                x[i] -= x_j * entry
        return x

    def compute_inverse_factor(self) -> list[dict[int, float]]:
        """Return vectors s with A⁻¹ = Σ ssᵀ: the columns of L⁻ᵀ, each as {index: entry}."""
        size = len(self.diagonal)
        vectors: list[dict[int, float]] = [{} for _ in range(size)]
        for j in range(size):
            x = [1.0 / self.diagonal[j]]  # column j of L⁻¹, from the diagonal down
            for i in range(j + 1, size):
                x.append(-dot(self.rows[i][j:], x) / self.diagonal[i])
            for s, entry in zip(vectors[j:], x):
                s[j] = entry
        return vectors
