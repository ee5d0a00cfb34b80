"""Reading Python containers: iterables of dicts, dicts of columns, and data frames.

Data frames are recognized by their attributes, so that no library is imported.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, groupby
from math import hypot, isnan, nan
from numbers import Number
from types import NoneType

from ..core.dates import format_date_cell
from ..core.errors import DataError, Location
from ..core.labels import format_label, is_missing, sort_labels
from ..core.type_aliases import DuckTyped, Record
from .cell_buffer import CELL_DELIMITER, MAX_EXACT_MAGNITUDE, CellBuffer, pack_numbers, pack_texts
from .columns import normalize_name
from .delimiters import MAX_CELL_LENGTH
from .table import NameIndex

ACCEPTED_TYPES = "a path, an open file, a list of dicts, a dict of columns or a DataFrame"
BLOCK_SIZE = 4096  # values: a block of only numbers or only strings needs no conversion
# Texts repeat as category codes do if this many of the first have at most this many values.
REPETITION_SAMPLE_SIZE = 200
MAX_REPEATING_VALUES = 150
# How NumPy, pandas, polars and pyarrow name their single-precision types.
FLOAT32_TYPE_NAMES = ("float32", "Float32", "float[pyarrow]", "float")
UNNAMED_INDEX_PREFIX = "__index_level_"  # how pandas stores an index that has no name
SURROGATE_PATTERN = "[\ud800-\udfff]"


def read_container_columns(
    data: DuckTyped, nan_by_missing_code: Mapping[str, float]
) -> tuple[list[str], list[CellBuffer]]:
    """Return the column names of `data` and a buffer for each, in which numbers stay numbers."""
    columns = _list_columns(data)
    index_keys = _find_index_keys(data, [key for key, _ in columns])
    # pandas stores its index last, where it would be the default target.
    columns.sort(key=lambda column: column[0] not in index_keys)
    names, value_lists = _convert_columns(columns)
    buffers = []
    for name, values, (key, column) in zip(names, value_lists, columns):
        buffer = _pack_values(name, values, nan_by_missing_code)
        categories, buffer.is_ordered = _get_categories(column, values)
        buffer.declared_levels = list(map(_convert_cell, categories))
        buffer.is_index = key in index_keys
        buffers.append(buffer)
    return names, buffers


def iter_container_rows(
    data: DuckTyped, names: Sequence[str], optional_names: Collection[str]
) -> Iterator[Record]:
    """Yield each row of `data` as a mapping that has `names`, which match in any letter case.

    The cell is None if its dict lacks the key, or if its column is absent and in `optional_names`.
    """
    if not _is_columnar(data):
        for row in _iter_dicts(data):
            yield row if all(name in row for name in names) else _match_keys(row, names)
        return

    all_names, value_lists = _convert_columns(_list_columns(data))
    name_index = NameIndex(all_names)
    columns = {
        name: value_lists[name_index.get_index(name)]
        for name in names
        if name not in optional_names or name_index.find(name)
    }
    row_count = len(value_lists[0]) if value_lists else 0
    for index in range(row_count):
        yield {name: columns[name][index] if name in columns else None for name in names}


def is_valid_text(text: str) -> bool:
    """Return True if a delimited file could hold the cell `text`."""
    if len(text) > MAX_CELL_LENGTH or CELL_DELIMITER in text:
        return False
    return text.isascii() or not re.search(SURROGATE_PATTERN, text)


def make_text_error(location: Location) -> DataError:
    """Return the error for a cell at `location` that `is_valid_text` rejects."""
    return DataError(
        "invalid_text_cell",
        "a cell may not contain a NUL character, an unpaired surrogate, "
        "or more than {limit:,} characters",
        limit=MAX_CELL_LENGTH,
        location=location,
    )


def _find_index_keys(data: DuckTyped, keys: list[object]) -> set[object]:
    """Return those of `keys` under which pandas stored its index in the Arrow table `data`."""
    metadata = getattr(getattr(data, "schema", None), "pandas_metadata", None)
    # A range of row numbers is described by a dict, and has no column.
    index_columns = metadata.get("index_columns", []) if isinstance(metadata, dict) else []
    return {
        key for key in keys if key in index_columns or str(key).startswith(UNNAMED_INDEX_PREFIX)
    }


def _is_columnar(data: object) -> bool:
    return hasattr(data, "items") or hasattr(data, "columns")


def _match_keys(row: Record, names: Sequence[str]) -> Record:
    name_index = NameIndex(map(normalize_name, row))
    cells = list(row.values())
    return {
        name: cells[name_index.get_index(name)] if name_index.find(name) else None for name in names
    }


def _iter_dicts(data: DuckTyped) -> Iterator[Record]:
    if not hasattr(data, "__iter__"):
        raise DataError(
            "unsupported_data_type",
            "the data must be {expected}, not {type}",
            expected=ACCEPTED_TYPES,
            type=type(data).__name__,
        )
    for number, row in enumerate(data, 1):
        if not hasattr(row, "keys"):
            raise DataError(
                "invalid_row_type",
                "row {number} is a {type}: the data must be {expected}",
                number=number,
                type=type(row).__name__,
                expected=ACCEPTED_TYPES,
            )
        record = row if isinstance(row, dict) else dict(row)
        if None in record:  # the key under which csv.DictReader puts surplus cells
            raise DataError(
                "too_many_cells",
                "the row has more cells than there are column names",
                location=Location("row", number),
            )
        yield record


def _list_columns(data: DuckTyped) -> list[tuple[object, DuckTyped]]:
    """Return the key and the column object of each column of `data`."""
    if hasattr(data, "items"):
        return list(data.items())
    if hasattr(data, "columns"):  # pyarrow's `columns` are arrays, and those of polars are names
        return [(key, data[key]) for key in getattr(data, "column_names", data.columns)]
    rows = list(_iter_dicts(data))
    keys = dict.fromkeys(chain.from_iterable(rows))
    return [(key, [row.get(key) for row in rows]) for key in keys]


def _convert_columns(
    columns: list[tuple[object, DuckTyped]],
) -> tuple[list[str], list[list[DuckTyped]]]:
    """Return the names of `columns`, and their values as lists of equal length."""
    names = [normalize_name(key) for key, _ in columns]
    value_lists = [_list_values(key, column) for key, column in columns]
    for name, values in zip(names, value_lists):
        if len(values) != len(value_lists[0]):
            raise DataError(
                "unequal_column_lengths",
                "column {name} has {length} values but column {first_name} has {first_length}: "
                "give each column a value, or None, for every row",
                name=name,
                length=len(values),
                first_name=names[0],
                first_length=len(value_lists[0]),
            )
    return names, value_lists


def _list_values(key: object, column: DuckTyped) -> list[DuckTyped]:
    if isinstance(column, str | bytes | set) or not hasattr(column, "__iter__"):
        raise DataError(
            "invalid_column_type",
            "column {name} is not a list of values: for one row, pass [row]",
            name=str(key),
        )
    if isinstance(column, dict):  # from DataFrame.to_dict()
        return list(column.values())
    if str(_get_data_type(column)) in FLOAT32_TYPE_NAMES:
        return _list_float32_values(column)
    # NumPy's `tolist` would turn some dates and durations into integers.
    is_temporal = getattr(getattr(column, "dtype", None), "kind", "") in ("M", "m")
    to_list = getattr(column, "to_pylist", None) or getattr(column, "tolist", None)
    return list(to_list() if to_list and not is_temporal else column)


def _get_data_type(column: DuckTyped) -> DuckTyped:
    return getattr(column, "dtype", getattr(column, "type", None))


def _list_float32_values(column: DuckTyped) -> list[float]:
    """Return each number as the column prints it: -99.9, where widening gives -99.90000153."""
    if hasattr(column, "to_pylist"):
        texts = column.cast("string").to_pylist()
    elif hasattr(column, "astype"):  # NumPy or pandas
        texts = column.astype("float32").astype(str).tolist()
    else:  # polars
        texts = column.cast(str).to_list()
    return [nan if text is None else float(text) for text in texts]


def _get_categories(column: DuckTyped, values: list[DuckTyped]) -> tuple[Sequence[object], bool]:
    """Return the levels of `column`, if it is categorical, and whether they are ordered."""
    data_type = _get_data_type(column)
    if hasattr(data_type, "pyarrow_dtype"):  # a pandas column that wraps an Arrow array
        data_type = data_type.pyarrow_dtype
        extension_array: DuckTyped = getattr(column, "array", column)
        column = extension_array.__arrow_array__()
    match type(data_type).__name__:
        case "CategoricalDtype":  # pandas
            return list(data_type.categories), bool(data_type.ordered)
        case "Enum":  # polars
            return list(data_type.categories), True
        case "DictionaryType" if data_type.ordered:
            chunks = getattr(column, "chunks", [column])
            dictionaries = dict.fromkeys(tuple(chunk.dictionary.to_pylist()) for chunk in chunks)
            # Chunks with different dictionaries do not determine one order.
            return [level for levels in dictionaries for level in levels], len(dictionaries) == 1
        case "DictionaryType" | "Categorical":  # pyarrow and polars, in an arbitrary order
            cells = map(_convert_cell, set(values))
            return sort_labels(format_label(cell) for cell in cells if cell is not None), False
    return (), False


def _pack_values(
    name: str, values: list[DuckTyped], nan_by_missing_code: Mapping[str, float]
) -> CellBuffer:
    """Return a buffer of `values`, which are those of the column `name`."""
    buffer = CellBuffer()
    for start in range(0, len(values), BLOCK_SIZE):
        block = values[start : start + BLOCK_SIZE]
        types = set(map(type, block))
        if NoneType in types:  # convert None first, so that the block may need no other conversion
            missing_cell = "" if str in types else nan
            block = [missing_cell if value is None else value for value in block]
            types.remove(NoneType)
            types.add(type(missing_cell))
        if types <= {int, float} and _has_exact_floats(block):
            buffer.extend(pack_numbers(block))
            continue
        if types != {str}:
            block = _convert_block(block)

        first_row = start
        for cell_type, group in groupby(block, type):
            cells = list(group)
            if cell_type is str:
                _validate_texts(cells, name, first_row)
                buffer.extend(_pack_text_cells(cells, nan_by_missing_code))
            else:
                buffer.extend(pack_numbers(cells))
            first_row += len(cells)
    return buffer


def _convert_block(values: list[DuckTyped]) -> list[str | float]:
    """Return each of `values` as a string or a float."""
    cells = list(map(_convert_cell, values))
    # A missing value takes the type of its neighbors, so that it does not split their segment.
    missing_cell = "" if str in map(type, cells) else nan
    return [missing_cell if cell is None else cell for cell in cells]


def _convert_cell(value: DuckTyped) -> str | float | None:
    """Return `value` as a string, a float, or None. An inexact number keeps its digits as text."""
    if isinstance(value, str):
        return str.__str__(value)  # the content, whatever a subclass such as an enum prints
    if is_missing(value):
        return None
    if type(value).__name__ == "float32":  # a NumPy scalar, read as a column of its type is
        return float(str(value))
    if _is_real_number(value) and _has_exact_floats([value]):
        return float(value)
    return format_date_cell(value)


def _is_real_number(value: object) -> bool:
    if not isinstance(value, Number) or isinstance(value, bool | complex):
        return False
    return type(value).__name__ != "timedelta64"  # NumPy registers it as an integer


def _has_exact_floats(numbers: list[DuckTyped]) -> bool:
    """Return True if `numbers`, apart from NaN, are too small for floats to merge two integers."""
    try:
        norm = hypot(*numbers)
        if isnan(norm):
            norm = hypot(*[number for number in numbers if not isnan(number)])
    except OverflowError:
        return False
    return norm < MAX_EXACT_MAGNITUDE


def _pack_text_cells(texts: list[str], nan_by_missing_code: Mapping[str, float]) -> CellBuffer:
    is_repeating = len(set(texts[:REPETITION_SAMPLE_SIZE])) <= MAX_REPEATING_VALUES
    return pack_texts(
        texts,
        nan_by_missing_code,
        is_repeating=is_repeating,
        is_point_decimal=False,
        may_have_underscores=True,
    )


def _validate_texts(texts: list[str], name: str, first_row: int) -> None:
    """Raise DataError for a text that no file could hold. `first_row` is the first one's index."""
    if is_valid_text("".join(texts)):
        return
    for number, text in enumerate(texts, first_row + 1):
        if not is_valid_text(text):
            raise make_text_error(Location("row", number, name))
