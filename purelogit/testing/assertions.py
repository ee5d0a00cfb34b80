"""Assertions on the values that a function under test returns."""

from __future__ import annotations

from math import isclose, isfinite

from ..core.conversion import to_float
from ..core.matrix import Matrix, to_matrix
from ..core.shapes import format_shape
from ..core.type_aliases import DuckTyped
from .arrays import to_plain_value

__tracebackhide__ = True  # makes pytest report the caller's line


def assert_close(A: DuckTyped, B: DuckTyped, rel_tol: float = 1e-9, abs_tol: float = 1e-10) -> None:
    """Raise AssertionError, naming the entry, unless two matrices, arrays or numbers agree."""
    expected = to_matrix(to_plain_value(_wrap_scalar(B)))
    actual = require_shape(_wrap_scalar(A), expected.shape, "the result")
    column_count = expected.shape[1]
    for index, (a, b) in enumerate(zip(actual.flat, expected.flat)):
        if not isclose(a, b, rel_tol=rel_tol, abs_tol=abs_tol):
            entry = divmod(index, column_count)
            raise AssertionError(f"entry {entry} is {a}, which is not near {b}")


def require_shape(value: DuckTyped, shape: tuple[int, int], name: str) -> Matrix:
    """Return `value` as a Matrix, or raise AssertionError unless it is one of that `shape`."""
    try:
        matrix = to_matrix(to_plain_value(value))
    except ValueError as error:
        raise AssertionError(f"in {name}, {error}") from None
    if matrix.shape != shape:
        raise AssertionError(f"{name} is {format_shape(matrix.shape)}, not {format_shape(shape)}")
    return matrix


def require_finite(value: object, name: str, point: list[float]) -> float:
    """Return `value` as a float, or raise AssertionError unless it is a finite number."""
    number = to_float(value)
    if number is None or not isfinite(number):
        raise AssertionError(f"{name} is {value!r} at {point}, which is not a finite number")
    return number


def _wrap_scalar(value: DuckTyped) -> DuckTyped:
    """Return a number as a list of one item, and anything else unchanged."""
    return value if to_float(value) is None else [value]
