"""Converting a caller's values to finite floats, with errors that name the invalid value."""

from math import isfinite

from .errors import DataError, ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .type_aliases import DuckTyped


def to_float(value: "DuckTyped") -> "float | None":
    """Return `value` as a float, or None if it is not a real number. Text is never parsed."""
    if type(value) is float:
        return value
    is_array = getattr(value, "shape", ())  # float() would accept a 1×1 array
    is_complex = "complex" in type(value).__name__  # an ESP8266 has no such class
    if is_array or is_complex or isinstance(value, (str, bytes, bytearray, memoryview)):
        return None
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
    except OverflowError:
        return float("inf")


def to_finite_float(value: object, name: str) -> float:
    """Return `value` as a finite float, or raise a DataError that calls it `name`."""
    number = to_float(value)
    if number is None:
        raise DataError(
            "not_a_number",
            "{name} is {value}, which is not a real number",
            name=name,
            value=repr(value)[:40],
        )
    if not isfinite(number):
        raise DataError(
            "not_finite", "{name} is {value} as a float: it must be finite", name=name, value=number
        )
    return number


def to_list(values: "DuckTyped", name: str) -> "list[DuckTyped]":
    """Return the items of a sequence, generator, array or data frame as a new, non-empty list."""
    if type(values) is not list:
        if hasattr(values, "to_numpy"):  # iterating over a data frame yields its column names
            values = values.to_numpy()
        if hasattr(values, "tolist"):
            values = values.tolist()
        _check_sequence(values, name)
    items = list(values)
    if not items:
        raise ShapeError(
            "empty_sequence", "{name} is empty: it needs at least one number", name=name
        )
    return items


def to_finite_floats(values: object, name: str) -> list[float]:
    """Return `values` as a new list of finite floats, or raise an error that calls them `name`."""
    items = to_list(values, name)
    item_types = set(map(type, items))
    try:
        # Fast path: one finite sum shows that every built-in number in the list is finite.
        if item_types <= {float, int, bool} and isfinite(sum(items, 0.0)):
            return items if item_types == {float} else list(map(float, items))
    except OverflowError:
        pass  # an integer is too large for a float; the line below names it
    return [to_finite_float(item, f"entry {i} of {name}") for i, item in enumerate(items)]


def flatten_rows(rows: object) -> tuple[list[float], tuple[int, int]]:
    """Return the entries of `rows` as finite floats in row-major order, and their shape."""
    items = to_list(rows, "a matrix")
    if not hasattr(items[0], "__len__") and to_float(items[0]) is not None:
        raise ShapeError(
            "not_nested",
            "expected rows, as in Matrix([[1, 2], [3, 4]]), or else Matrix.column([1, 2])",
        )
    table = [row if type(row) is list else to_list(row, f"row {i}") for i, row in enumerate(items)]
    column_count = len(table[0])
    for i, row in enumerate(table):
        if len(row) != column_count:
            raise ShapeError(
                "ragged_rows",
                "the rows are ragged: row 0 has length {expected} but row {row} has {actual}",
                expected=column_count,
                row=i,
                actual=len(row),
            )
    try:  # all rows at once, which is faster and does not fragment a small heap
        entries = to_finite_floats([x for row in table for x in row], "a matrix")
    except DataError:  # again row by row, so that the error names the row
        entries = [x for i, row in enumerate(table) for x in to_finite_floats(row, f"row {i}")]
    return entries, (len(table), column_count)


def _check_sequence(values: "DuckTyped", name: str) -> None:
    """Raise DataError if `values` is text, unordered or not iterable."""
    try:
        iter(values)
        is_sequence = not isinstance(values, (str, bytes, bytearray, dict, set, frozenset))
    except TypeError:
        is_sequence = False
    if not is_sequence:
        raise DataError(
            "not_a_sequence",
            "{name} must be a list, not {type_name}{hint}",
            name=name,
            type_name=type(values).__name__,
            hint=": is a `return` missing?" if values is None else "",
        )
