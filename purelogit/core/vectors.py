"""Inner loops on lists of floats, each arranged for the interpreter that runs it."""

from .compat import IS_MICROPYTHON, dot, mul

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .type_aliases import Vector

MIN_DOT_COLUMNS = 8  # rows this long make a dot product for each of them the fastest way


def multiply_elementwise(a: "Vector", b: "Vector") -> list[float]:
    """Return aᵢ·bᵢ for each i."""
    return list(map(mul, a, b))


def combine_columns(columns: "Sequence[Vector]", coefficients: "Vector") -> list[float]:
    """Return Σⱼ coefficients[j]·columns[j], for one or more columns: a matrix times a vector.

    >>> combine_columns([[1.0, 2.0], [10.0, 20.0]], [3.0, 0.5])
    [8.0, 16.0]
    """
    if IS_MICROPYTHON:
        return _accumulate_columns(columns, coefficients)
    if len(columns) >= MIN_DOT_COLUMNS:
        return list(map(dot, zip(*columns), [coefficients] * len(columns[0])))
    return _combine_unrolled(columns, coefficients)


def _accumulate_columns(columns: "Sequence[Vector]", coefficients: "Vector") -> list[float]:
    """Return the combination, accumulated in one list to minimize heap use."""
    total = [0.0] * len(columns[0])
    for column, coefficient in zip(columns, coefficients):
        for i in range(len(total)):
            total[i] += coefficient * column[i]
    return total


def _combine_unrolled(columns: "Sequence[Vector]", coefficients: "Vector") -> list[float]:
    """Return the combination, several columns per pass: a loop costs more than its arithmetic."""
    a = coefficients[0]
    if len(columns) == 1:
        return [a * u for u in columns[0]]
    b = coefficients[1]
    total = [a * u + b * v for u, v in zip(columns[0], columns[1])]
    next_index = 2
    if len(columns) >= 6:
        a, b, c, d = coefficients[2:6]
        rows = zip(total, *columns[2:6])
        total = [t + a * u + b * v + c * x + d * y for t, u, v, x, y in rows]
        next_index = 6
    for j in range(next_index, len(columns)):
        a = coefficients[j]
        total = [t + a * u for t, u in zip(total, columns[j])]
    return total
