"""`Matrix`: immutable, with no broadcasting, and every entry a finite float."""

from .compat import IS_MICROPYTHON, dot, sub
from .conversion import flatten_rows, to_finite_floats, to_float, to_list
from .indexing import Row, resolve_key
from .shapes import (
    NOT_A_NUMBER_MESSAGE,
    ROW_SELECTION_HINT,
    MatrixBase,
    check_linear_system,
    check_result,
    check_same_row_count,
    check_same_shape,
    check_vector,
    check_vector_pair,
    get_product_shape,
    to_scalar,
)
from .vectors import combine_columns, multiply_elementwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from .type_aliases import DuckTyped


class Matrix(MatrixBase):
    """A matrix of floats, built from its rows. `@` is the matrix product, and `*` scales.

    >>> Matrix([[1, 2], [3, 4]]) @ (2 * Matrix.column([1, 1]))
    Matrix([[6.0], [14.0]])
    """

    _entries: list[float]  # in row-major order
    # Gradient descent needs the rows and the transpose of the same X at every step.
    _cached_rows: "list[list[float]] | None" = None
    _cached_transpose: "Matrix | None" = None
    _cached_minimum: "float | None" = None  # that of y shows whether its labels are ±1

    def __init__(self, rows: "Iterable[Iterable[float]]") -> None:
        self._entries, self._shape = flatten_rows(rows)

    @staticmethod
    def column(values: "Iterable[float]") -> "Matrix":
        """Return the n×1 matrix of `values`."""
        entries = to_vector(values, "the column")
        return _wrap_entries(entries, (len(entries), 1))

    @staticmethod
    def zeros(rows: int, columns: int) -> "Matrix":
        """Return the `rows`×`columns` matrix of zeros."""
        return build_matrix([0.0] * columns * rows, (rows, columns))

    @staticmethod
    def ones(rows: int, columns: int) -> "Matrix":
        """Return the `rows`×`columns` matrix of ones."""
        return build_matrix([1.0] * columns * rows, (rows, columns))

    @staticmethod
    def identity(size: int) -> "Matrix":
        """Return the `size`×`size` identity matrix."""
        return Matrix([[i == j for j in range(size)] for i in range(size)])

    # Arithmetic. In the docstrings, A is `self` and B is `other`.

    def multiply(self, other: "Matrix") -> "Matrix":
        """Return AB, also written `A @ B`. Its entry (i, j) is row i of A · column j of B."""
        shape = get_product_shape(self, other)
        if other._has_fast_product(self):
            return other._compute_fast_product(self)
        rows = self._get_rows()
        columns = other._get_columns()
        return build_matrix([dot(row, column) for row in rows for column in columns], shape)

    def transpose(self) -> "Matrix":
        """Return Aᵀ, also written `A.T`. Its rows are the columns of A."""
        m, n = self._shape
        if m == 1 or n == 1:  # a vector's entries stay in the same order
            return _wrap_entries(self._entries, (n, m))
        if self._cached_transpose is None:
            entries = [x for j in range(n) for x in self._entries[j::n]]
            if not IS_MICROPYTHON:  # where new floats would take much of the heap
                entries = [x * 1.0 for x in entries]  # adjacent in memory, so faster to read
            self._cached_transpose = _wrap_entries(entries, (n, m))
        return self._cached_transpose

    @property
    def T(self) -> "Matrix":
        """The transpose, Aᵀ."""
        return self.transpose()

    def add(self, other: "Matrix") -> "Matrix":
        """Return A + B."""
        check_same_shape(self, other, "add")
        return build_matrix([a + b for a, b in zip(self._entries, other._entries)], self._shape)

    def subtract(self, other: "Matrix") -> "Matrix":
        """Return A − B."""
        check_same_shape(self, other, "subtract")
        return build_matrix(list(map(sub, self._entries, other._entries)), self._shape)

    def entrywise(self, other: "Matrix") -> "Matrix":
        """Return the element-wise (Hadamard) product, which NumPy writes `A * B`."""
        check_same_shape(self, other, "multiply the entries of")
        return build_matrix(multiply_elementwise(self._entries, other._entries), self._shape)

    def scale(self, factor: float) -> "Matrix":
        """Return `factor` times A, also written `factor * A`."""
        factor = to_scalar(factor)
        return build_matrix([factor * a for a in self._entries], self._shape)

    def map(self, f: "Callable[[float], float]") -> "Matrix":
        """Return the matrix of f(a), for each entry a of A."""
        entries = to_finite_floats([f(a) for a in self._entries], "the map's result")
        return _wrap_entries(entries, self._shape)

    def dot(self, other: "Matrix") -> float:
        """Return the inner product aᵀb of two columns, or of two rows."""
        check_vector_pair(self, other)
        return check_result([dot(self._entries, other._entries)])[0]

    def sum(self) -> float:
        """Return the sum of all entries."""
        return check_result([sum(self._entries)])[0]

    def mean(self) -> float:
        """Return the mean of all entries."""
        m, n = self._shape
        return self.sum() / (m * n)

    def hstack(self, other: "Matrix") -> "Matrix":
        """Return the matrix of A's columns followed by B's."""
        check_same_row_count(self, other)
        return Matrix([left + right for left, right in zip(self.tolist(), other.tolist())])

    def solve(self, b: "Matrix | Iterable[float]") -> "Matrix":
        """Return the x with Ax = b, for a square A. Raise DataError if A is singular."""
        from .lu import LUFactorization  # imported on first use, to save heap

        B = to_matrix(b)
        check_linear_system(self, B)
        factorization = LUFactorization(self._get_rows())
        return Matrix([factorization.solve(column) for column in B._get_columns()]).T

    # Reading the entries.

    @property
    def flat(self) -> list[float]:
        """A new list of the entries, in row-major order."""
        return list(self._entries)

    def tolist(self) -> list[list[float]]:
        """Return the rows as new lists."""
        entries = self._entries
        n = self._shape[1]
        return [entries[start : start + n] for start in range(0, len(entries), n)]

    def rows(self) -> "list[Matrix]":
        """Return each row as a 1×n matrix."""
        return [_wrap_entries(row, (1, len(row))) for row in self.tolist()]

    def columns(self) -> "list[Matrix]":
        """Return each column as an m×1 matrix."""
        return [_wrap_entries(column, (len(column), 1)) for column in self._get_columns()]

    def __getitem__(self, key: object) -> "DuckTyped":
        """Return a float for `A[i, j]`, a tuple for `A[i]`, and a Matrix for a slice or a list."""
        rows, columns = resolve_key(key, self._shape)
        if type(columns) is int:
            return self._get_entry(rows, columns)
        if type(rows) is int:
            return Row([self._get_entry(rows, j) for j in columns])
        return build_matrix(self._select_entries(rows, columns), (len(rows), len(columns)))

    def __iter__(self) -> "Iterator[tuple[float, ...]]":
        return map(Row, self.tolist())

    # Operators.

    def __add__(self, other: "Matrix") -> "Matrix":
        return self.add(other)

    def __sub__(self, other: "Matrix") -> "Matrix":
        return self.subtract(other)

    def __matmul__(self, other: "Matrix") -> "Matrix":
        return self.multiply(other)

    def __mul__(self, factor: float) -> "Matrix":
        return self.scale(factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Matrix":
        divisor = to_scalar(divisor)
        return build_matrix([a / divisor for a in self._entries], self._shape)

    def __neg__(self) -> "Matrix":
        return self.scale(-1.0)

    # MicroPython would call __float__ for `0.5 * A`, and never reach __rmul__.
    if not IS_MICROPYTHON:

        def __float__(self) -> float:
            if self._shape != (1, 1):
                raise TypeError(NOT_A_NUMBER_MESSAGE)
            return self._entries[0]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Matrix):
            return self._shape == other._shape and self._list_nonzeros() == other._list_nonzeros()
        if to_float(other) is not None:  # `y == 1` would be False, and be mistaken for a result
            raise TypeError(NOT_A_NUMBER_MESSAGE + " " + ROW_SELECTION_HINT)
        return False if IS_MICROPYTHON else NotImplemented  # which an ESP8266 lacks

    def __hash__(self) -> int:
        return hash((self._shape, tuple(self._list_nonzeros())))

    def __repr__(self) -> str:
        from .display import format_matrix

        return format_matrix(self._shape, self._get_entry)

    def _repr_html_(self) -> str:
        from .display import render_matrix_html

        return render_matrix_html(self._shape, self._get_entry)

    # Storage and fast paths. Diagonal overrides some of them.

    def _get_entry(self, i: int, j: int) -> float:
        return self._entries[i * self._shape[1] + j]

    def _select_entries(self, rows: "Iterable[int]", columns: "Iterable[int]") -> list[float]:
        entries = self._entries
        n = self._shape[1]
        return [entries[i * n + j] for i in rows for j in columns]

    def _get_rows(self) -> list[list[float]]:
        """Return the cached rows, which the caller must not modify."""
        if self._cached_rows is None:
            self._cached_rows = self.tolist()
        return self._cached_rows

    def _get_columns(self) -> list[list[float]]:
        return [self._entries] if self._shape[1] == 1 else self.T._get_rows()

    def _get_minimum(self) -> float:
        if self._cached_minimum is None:
            self._cached_minimum = min(self._entries)
        return self._cached_minimum

    def _list_nonzeros(self) -> list[tuple[int, float]]:
        """Return (index in `flat`, entry) pairs, which a Diagonal can list in O(n) time."""
        return [(index, entry) for index, entry in enumerate(self._entries) if entry]

    def _has_fast_product(self, A: "Matrix") -> bool:
        """Return True if `_compute_fast_product` applies: A is tall, and `self` is a column."""
        return self._shape[1] == 1 and A._shape[0] > A._shape[1]

    def _compute_fast_product(self, A: "Matrix") -> "Matrix":
        """Return A @ self as Σⱼ selfⱼ · column j of A: a few long loops, not many short ones."""
        return build_matrix(combine_columns(A._get_columns(), self._entries), (A._shape[0], 1))


def build_matrix(entries: list[float], shape: tuple[int, int]) -> Matrix:
    """Return the Matrix of computed `entries`, in row-major order, unless one has overflowed."""
    A = object.__new__(Matrix)
    A._entries = check_result(entries)
    A._shape = shape
    return A


def _wrap_entries(entries: list[float], shape: tuple[int, int]) -> Matrix:
    """Return the Matrix of `entries` that are known to be finite."""
    A = object.__new__(Matrix)
    A._entries = entries
    A._shape = shape
    return A


def to_matrix(values: object) -> Matrix:
    """Return a Matrix unchanged, a list of rows as a Matrix, and a flat list as a column."""
    if isinstance(values, Matrix):
        return values
    items = to_list(values, "the value")
    return Matrix(items) if isinstance(items[0], (list, tuple)) else Matrix.column(items)


def to_vector(values: object, name: str) -> list[float]:
    """Return a new list of floats, from a sequence or from a Matrix of one row or one column."""
    if not isinstance(values, Matrix):
        return to_finite_floats(values, name)
    check_vector(values, name)
    return values.flat
