"""Resolving the key of `A[...]`, and the tuple that `A[i]` returns."""

from .compat import IS_MICROPYTHON
from .conversion import to_float
from .shapes import ROW_SELECTION_HINT, format_shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

    from .type_aliases import DuckTyped


def _reject_row_operation(*operands: object) -> "NoReturn":
    raise TypeError(
        "A[i], like each item of `for row in A`, is a tuple of a row's entries. For a number write "
        + "y[i, 0] or `for t in y.flat`; for a row to calculate with, X[i, :]; or else tuple(row)."
    )


def _check_row_operand(other: object) -> "DuckTyped":
    """Return `other`, as a plain tuple if it is a Row. Raise TypeError if it is a number."""
    if isinstance(other, Row):
        return tuple(other)
    if to_float(other) is not None:
        _reject_row_operation()
    return other


class Row(tuple):  # type: ignore[type-arg]  # MicroPython cannot evaluate tuple[float, ...]
    """A tuple of entries that raises TypeError where a plain one gives a misleading result.

    With a plain tuple, `y[i] == 1` would always be False, and `2 * X[0]` would repeat the row.
    """

    def __eq__(self, other: object) -> "DuckTyped":
        return tuple(self) == _check_row_operand(other)

    def __ne__(self, other: object) -> "DuckTyped":
        return tuple(self) != _check_row_operand(other)

    def __lt__(self, other: object) -> "DuckTyped":
        return tuple(self) < _check_row_operand(other)

    def __le__(self, other: object) -> "DuckTyped":
        return tuple(self) <= _check_row_operand(other)

    def __gt__(self, other: object) -> "DuckTyped":
        return tuple(self) > _check_row_operand(other)

    def __ge__(self, other: object) -> "DuckTyped":
        return tuple(self) >= _check_row_operand(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: object) -> tuple[float, ...]:
        if type(other) is not tuple:
            _reject_row_operation()
        return tuple(self) + other

    def __radd__(self, other: object) -> "DuckTyped":
        _check_row_operand(other)
        if IS_MICROPYTHON:  # which has already tried `other`, and may lack NotImplemented
            _reject_row_operation()
        return NotImplemented

    def __bool__(self) -> bool:
        if len(self) <= 1:  # `if y[i]:`. A longer row must pass, because `json` tests every tuple.
            _reject_row_operation()
        return True

    def __format__(self, format_spec: str) -> str:
        if format_spec:
            _reject_row_operation()
        return repr(self)

    __float__ = __int__ = __round__ = __abs__ = __neg__ = __pow__ = dot = _reject_row_operation
    __mul__ = __rmul__ = __sub__ = __rsub__ = __truediv__ = __rtruediv__ = _reject_row_operation


def resolve_key(key: object, shape: tuple[int, int]) -> "tuple[DuckTyped, DuckTyped]":
    """Return the row and column indices that `key` selects from a matrix of this shape.

    Each is a sequence, except that A[i] gives an int for the row, and A[i, j] an int for both.
    """
    try:
        if not isinstance(key, tuple):
            return _resolve_index(key, shape[0]), range(shape[1])
        row_key, column_key = key
        rows = _resolve_index(row_key, shape[0])
        columns = _resolve_index(column_key, shape[1])
    except (IndexError, ValueError):
        raise IndexError(f"no index {key} in a {format_shape(shape)} matrix") from None
    if type(rows) is int and type(columns) is int:
        return rows, columns
    if isinstance(rows, list) and isinstance(columns, list):
        _reject_index()  # NumPy would pair the two lists, so either meaning would surprise someone
    return _to_sequence(rows), _to_sequence(columns)


def _resolve_index(index: "DuckTyped", size: int) -> "int | Sequence[int]":
    """Return a non-negative int for an int, a range for a slice, and a list for a list."""
    all_indices = range(size)
    # `type(...) is int` excludes bools, so that a Boolean mask is not read as indices 0 and 1.
    if type(index) is int or isinstance(index, slice):
        return all_indices[index]
    if hasattr(index, "tolist"):  # a NumPy array or integer
        return _resolve_index(index.tolist(), size)
    if isinstance(index, (list, range)) and all(type(i) is int for i in index):
        return [all_indices[i] for i in index]
    _reject_index()


def _to_sequence(indices: "int | Sequence[int]") -> "Sequence[int]":
    return [indices] if isinstance(indices, int) else indices


def _reject_index() -> "NoReturn":
    raise TypeError("index a Matrix with integers, slices or one list. " + ROW_SELECTION_HINT)
