"""Validation of a Matrix's operands and results. Each error suggests what to write instead."""

from math import isfinite

from .conversion import to_finite_float, to_float
from .errors import ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

NOT_A_NUMBER_MESSAGE = (
    "a Matrix is not a number. Write A.map(f) to apply f to each entry, as in "
    + "y.map(lambda t: t == 1), A.flat for a list of the entries, or float(A) if it is 1x1."
)
ROW_SELECTION_HINT = (
    "For the rows where y is 1, write X[[i for i, t in enumerate(y.flat) if t == 1]]."
)
_NOT_A_MATRIX_MESSAGE = (
    "both operands must be a Matrix: there is no broadcasting. Write Matrix(...) or "
    + "Matrix.column(...) for a list, X[i, :] for a row, and A.map(lambda a: 1 - a) for 1 - A."
)


class MatrixBase:
    """The shape of a Matrix, and the operators that it rejects with a TypeError."""

    _shape: tuple[int, int]
    __array_ufunc__ = None  # otherwise a NumPy scalar times a Matrix would be an array

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and the number of columns."""
        return self._shape

    def __len__(self) -> int:
        return self._shape[0]

    def __setitem__(self, key: object, value: object) -> "NoReturn":
        raise TypeError("a Matrix is immutable: edit A.tolist(), and build a new Matrix from it")

    def _reject_non_matrix(self, other: object) -> "NoReturn":
        raise TypeError(_NOT_A_MATRIX_MESSAGE)

    def _reject_use_as_number(self, *operands: object) -> "NoReturn":
        raise TypeError(NOT_A_NUMBER_MESSAGE)

    __radd__ = __rsub__ = __rmatmul__ = _reject_non_matrix
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _reject_use_as_number
    __abs__ = __round__ = __pow__ = __rpow__ = __rtruediv__ = _reject_use_as_number


def format_shape(shape: tuple[int, ...]) -> str:
    """Return the shape as messages show it, such as "3x2"."""
    return f"{shape[0]}x{shape[1]}"


def get_product_shape(A: MatrixBase, B: MatrixBase) -> tuple[int, int]:
    """Return the shape of AB, or raise ShapeError if that product is undefined."""
    m, k = A._shape
    n, p = _get_shape(B)
    if k == n:
        return m, p
    if m == n:
        suggestion = "Did you mean A.T @ B?"
    elif k == p:
        suggestion = "Did you mean A @ B.T?"
    elif m == p:
        suggestion = "Did you mean B @ A?"
    else:
        suggestion = "Check for a missing row or constant column."
    _raise_mismatch("multiply", A, B, f"A has {k} columns but B has {n} rows. {suggestion}")


def check_same_shape(A: MatrixBase, B: MatrixBase, operation: str) -> None:
    """Raise ShapeError unless A and B have the same shape."""
    m, n = _get_shape(B)
    if A._shape != (m, n):
        suggestion = "Did you mean B.T?" if A._shape == (n, m) else "There is no broadcasting."
        _raise_mismatch(operation, A, B, "the shapes differ. " + suggestion)


def check_vector_pair(A: MatrixBase, B: MatrixBase) -> None:
    """Raise ShapeError unless A and B are two columns, or two rows, of the same length."""
    if A._shape != _get_shape(B) or 1 not in A._shape:
        reason = (
            "dot needs two vectors of the same shape. "
            + "Write A @ B for the matrix product, or A.entrywise(B).sum()."
        )
        _raise_mismatch("dot", A, B, reason)


def check_same_row_count(A: MatrixBase, B: MatrixBase) -> None:
    """Raise ShapeError unless A and B can be stacked horizontally."""
    if len(A) != _get_shape(B)[0]:
        _raise_mismatch("hstack", A, B, "they must have the same number of rows.")


def check_linear_system(A: MatrixBase, B: MatrixBase) -> None:
    """Raise ShapeError unless AX = B is a square system."""
    if A._shape != (len(B), len(B)):
        _raise_mismatch("solve with", A, B, "A must be square, with as many rows as B.")


def check_vector(A: MatrixBase, name: str) -> None:
    """Raise a ShapeError that calls A `name`, unless it has one row or one column."""
    if 1 not in A._shape:
        raise ShapeError(
            "not_a_vector",
            "{name} must be one row or one column, not {shape}",
            name=name,
            shape=format_shape(A._shape),
        )


def check_result(entries: list[float]) -> list[float]:
    """Return the entries that an operation computed, unless there are none or one overflowed."""
    if not entries:
        raise ShapeError("empty_matrix", "a matrix needs at least one row and one column")
    # The sum is the fast test, but it can overflow although every entry is finite.
    if not isfinite(sum(entries)) and not all(map(isfinite, entries)):
        raise OverflowError("the result has an entry too large for a float: rescale the matrices")
    return entries


def to_scalar(value: object) -> float:
    """Return `value` as a float that can scale a Matrix."""
    if to_float(value) is None:
        raise TypeError(
            f"* and / scale by a real number, not by a {type(value).__name__}. Write A @ B for the "
            + "matrix product, A.entrywise(B) for the element-wise one, or y[i, 0] for one number."
        )
    return to_finite_float(value, "the factor")


def _get_shape(operand: object) -> tuple[int, int]:
    if not isinstance(operand, MatrixBase):
        raise TypeError(_NOT_A_MATRIX_MESSAGE)
    return operand._shape


def _raise_mismatch(operation: str, A: MatrixBase, B: MatrixBase, reason: str) -> "NoReturn":
    raise ShapeError(
        "shape_mismatch",
        "cannot {operation} A ({left_shape}) and B ({right_shape}): {reason}",
        operation=operation,
        left_shape=format_shape(A._shape),
        right_shape=format_shape(B._shape),
        reason=reason,
    )
