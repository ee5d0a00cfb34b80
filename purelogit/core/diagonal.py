"""`Diagonal`: a Matrix that stores n numbers, not n²."""

from .matrix import Matrix, build_matrix, to_matrix, to_vector
from .shapes import check_linear_system, get_product_shape
from .vectors import multiply_elementwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


class Diagonal(Matrix):
    """A square matrix that is 0 off its diagonal. `D @ B` scales the rows of B.

    >>> Diagonal([1, 10]) @ Matrix([[1, 2], [3, 4]])
    Matrix([[1.0, 2.0], [30.0, 40.0]])
    """

    def __init__(self, values: "Iterable[float] | Matrix") -> None:
        self._diagonal = to_vector(values, "the diagonal")
        self._shape = (len(self._diagonal), len(self._diagonal))

    def dense(self) -> Matrix:
        """Return the equal Matrix that stores its zeros."""
        return build_matrix(self._entries, self._shape)

    def multiply(self, other: Matrix) -> Matrix:
        """Return DB, whose row i is dᵢ times row i of B."""
        m, n = get_product_shape(self, other)
        if isinstance(other, Diagonal):
            return Diagonal(self @ other._to_column())
        factors = self._diagonal if n == 1 else [d for d in self._diagonal for _ in range(n)]
        return build_matrix(multiply_elementwise(factors, other._entries), (m, n))

    def transpose(self) -> Matrix:
        """Return Dᵀ, which is D."""
        return self

    def add(self, other: Matrix) -> Matrix:
        """Return D + B, which is a Diagonal if B is."""
        if isinstance(other, Diagonal) and len(other) == len(self):
            return Diagonal(self._to_column() + other._to_column())
        return super().add(other)

    def subtract(self, other: Matrix) -> Matrix:
        """Return D − B, which is a Diagonal if B is."""
        if isinstance(other, Diagonal) and len(other) == len(self):
            return self.add(-other)
        return super().subtract(other)

    def scale(self, factor: float) -> Matrix:
        """Return the Diagonal `factor` times D."""
        return Diagonal(self._to_column().scale(factor))

    def map(self, f: "Callable[[float], float]") -> Matrix:
        """Return the matrix of f(entry), which is a Diagonal if f(0) = 0."""
        if len(self) > 1 and f(0.0) != 0.0:
            return self.dense().map(f)
        return Diagonal(self._to_column().map(f))

    def sum(self) -> float:
        """Return the sum of all entries."""
        return self._to_column().sum()

    def solve(self, b: "Matrix | Iterable[float]") -> Matrix:
        """Return the x with Dx = b. Raise DataError if the diagonal has a zero."""
        B = to_matrix(b)
        check_linear_system(self, B)
        if 0.0 in self._diagonal:
            from .lu import raise_singular_matrix

            raise_singular_matrix(len(self))
        return build_matrix([x / d for d, row in zip(self._diagonal, B) for x in row], B._shape)

    def __truediv__(self, divisor: float) -> Matrix:
        return Diagonal(self._to_column() / divisor)

    def __repr__(self) -> str:
        from .display import format_diagonal

        return format_diagonal(self._diagonal)

    @property
    def _entries(self) -> list[float]:  # type: ignore[override]  # computed, so it has no setter
        """All n² entries, for the inherited operations whose result is that large anyway."""
        indices = range(len(self))
        return [d if i == j else 0.0 for i, d in enumerate(self._diagonal) for j in indices]

    def _to_column(self) -> Matrix:
        return Matrix.column(self._diagonal)

    def _get_entry(self, i: int, j: int) -> float:
        return self._diagonal[i] if i == j else 0.0

    def _select_entries(self, rows: "Iterable[int]", columns: "Iterable[int]") -> list[float]:
        return [self._get_entry(i, j) for i in rows for j in columns]

    def _list_nonzeros(self) -> list[tuple[int, float]]:
        return [(i * (len(self) + 1), d) for i, d in enumerate(self._diagonal) if d]

    def _has_fast_product(self, A: Matrix) -> bool:
        return True

    def _compute_fast_product(self, A: Matrix) -> Matrix:
        """Return AD, whose column j is dⱼ times column j of A."""
        return build_matrix(multiply_elementwise(A._entries, self._diagonal * len(A)), A._shape)
