"""Reading an estimator's arguments from lists, arrays, data frames and sparse matrices.

Several messages contain the exact phrases that scikit-learn's estimator checks search for.
"""

from __future__ import annotations

import math
import struct
import sys
from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..core.column_format import DEFAULT_FORMAT
from ..core.conversion import to_finite_float, to_float, to_list
from ..core.errors import DataError, Diagnostic, Location, ShapeError
from ..core.labels import is_missing
from ..core.type_aliases import DuckTyped, Vector
from ..design.model_frame import find_missing_rows
from ..diagnostics import format_list
from ..linalg.column_groups import ColumnGroup, DenseColumn, SparseColumns
from ..linalg.column_matrix import BLOCK_ROWS, ColumnMatrix
from ..linalg.kernels import MAX_SAFE_MAGNITUDE, to_array
from ..tables.columns import NumericColumn
from .scikit_learn import make_compatible_error, should_return_arrays, warn_about_column_vector


class Features(NamedTuple):
    """An estimator's X, with NaN for a missing value. Only dense columns can hold one.

    `has_given_names` is False if `names` are generated. `returns_arrays` is True if the caller
    expects NumPy arrays as results. `is_validated` is True if reading has already shown that no
    value is missing or too large to square.
    """

    matrix: ColumnMatrix
    names: list[str]
    has_given_names: bool
    is_sparse: bool
    returns_arrays: bool
    is_validated: bool

    def find_missing_rows(self) -> dict[str, list[int]]:
        """Return the rows of the missing values in each column that has any."""
        if self.is_validated:
            return {}
        return find_missing_rows(
            (self.names[j], NumericColumn(values, DEFAULT_FORMAT))
            for j, values in self.matrix.dense_columns
            if math.isnan(sum(values))  # skips building the column, which dominates for one row
        )

    def list_columns(self) -> list[Vector]:
        """Return every column as a dense vector."""
        dense = dict(self.matrix.dense_columns)
        return [
            dense[j] if j in dense else self.matrix.get_column(j) for j in range(len(self.names))
        ]


def read_features(X: DuckTyped) -> Features:
    """Return the features in a sequence of rows, a table of named columns or a sparse matrix."""
    is_sparse = hasattr(X, "tocsr")
    keys = None if is_sparse else _get_column_keys(X)
    is_validated = False
    if keys is None:
        matrix, is_validated = (_read_sparse_matrix(X), False) if is_sparse else _read_rows(X)
        names = list(_generate_names(matrix.column_count))
        has_given_names = False
    else:
        names = list(map(str, keys))
        if len(set(names)) < len(names):
            raise DataError(
                "duplicate_column_name", "two columns of X have the same name: rename one"
            )
        matrix = _read_named_columns(X, keys)
        has_given_names = all(isinstance(key, str) for key in keys)

    if not names:
        raise ShapeError(
            "no_columns",
            "X has no columns: 0 feature(s) (shape=({row_count}, 0)) while a minimum of 1 is "
            "required.",
            row_count=matrix.row_count,
        )
    return Features(
        matrix, names, has_given_names, is_sparse, should_return_arrays(X), is_validated
    )


def match_features(
    features: Features, names: list[str], has_given_names: bool, estimator_name: str
) -> Features:
    """Return `features` as the training columns `names`: by name if both were given names."""
    matrix = features.matrix
    if has_given_names and features.has_given_names and names != features.names:
        if set(names) != set(features.names):
            raise ShapeError(
                "column_name_mismatch",
                "X has the columns {actual}, but the training data had {expected}",
                actual=format_list(features.names),
                expected=format_list(names),
            )
        columns = dict(zip(features.names, features.list_columns()))
        matrix = ColumnMatrix.from_columns(matrix.row_count, [columns[name] for name in names])
    if matrix.column_count != len(names):
        raise ShapeError(
            "column_count_mismatch",
            "X has {actual} features, but {estimator} is expecting {expected} features as input",
            actual=matrix.column_count,
            estimator=estimator_name,
            expected=len(names),
        )
    return features._replace(matrix=matrix, names=names, has_given_names=has_given_names)


def read_vector(values: DuckTyped, name: str, row_count: int) -> list[DuckTyped]:
    """Return a list, array, series or one-column table as a list of `row_count` items."""
    if values is None:
        raise DataError(
            "missing_argument", "{name} should be a 1d array or a list, not None", name=name
        )
    items = _list_items(values, name)
    if isinstance(items[0], (list, tuple)):
        if not all(isinstance(item, (list, tuple)) and len(item) == 1 for item in items):
            raise ShapeError(
                "not_a_vector", "{name} must have one value for each row, not several", name=name
            )
        items = [item[0] for item in items]
        warn_about_column_vector(name)
    if len(items) != row_count:
        raise ShapeError(
            "row_count_mismatch",
            "X has {expected} rows but {name} has {actual}",
            expected=row_count,
            name=name,
            actual=len(items),
        )
    return items


def read_sample_weights(sample_weight: DuckTyped, row_count: int) -> Vector | None:
    """Return `sample_weight` as `row_count` non-negative floats, or None if it is None."""
    if sample_weight is None:
        return None
    weights = to_floats(read_vector(sample_weight, "sample_weight", row_count), "sample_weight")
    for row, weight in enumerate(weights):
        if weight < 0.0 or math.isnan(weight):
            raise DataError(
                "negative_weight",
                "sample_weight must be non-negative, but it is {weight}",
                location=locate_row(row),
                weight=weight,
            )
    return weights


def to_floats(cells: Sequence[DuckTyped], name: str, first_row: int = 0) -> array[float]:
    """Return the cells of the column `name` as floats, with NaN for a missing value.

    Text and infinite numbers raise DataError. `first_row` is the row index of the first cell.
    """
    if (values := _try_convert_finite(cells)) is not None:
        return values
    return array("d", [_convert_cell(cell, row, name) for row, cell in enumerate(cells, first_row)])


def is_missing_value(cell: object) -> bool:
    """Return True for None, NaN and the like. A string is never missing: "NA" can be a class."""
    return not isinstance(cell, (str, list)) and is_missing(cell)


def locate_row(row: int, column: str | None = None) -> Location:
    """Return the location of the row at the index `row` of an array."""
    return Location("row", row + 1, column)


def _try_convert_finite(cells: Sequence[DuckTyped]) -> array[float] | None:
    """Return `cells` as floats if their sum shows that all are finite numbers, or else None."""
    try:
        values = to_array(cells)
        return values if math.isfinite(sum(cells, 0.0)) else None
    except (struct.error, TypeError, ValueError, OverflowError):
        return None


@lru_cache(maxsize=1)  # a stream asks for the same names in every call
def _generate_names(column_count: int) -> tuple[str, ...]:
    return tuple([f"x{number}" for number in range(1, column_count + 1)])


def _get_column_keys(X: DuckTyped) -> DuckTyped:
    """Return the keys of a table's columns, or None if `X` is a sequence of rows."""
    if hasattr(type(X), "column_names"):  # a pyarrow table, whose `columns` are the data
        return X.column_names
    if isinstance(X, dict):
        return X.keys()
    keys = getattr(X, "columns", None)
    return None if callable(keys) else keys  # that of a Matrix is a method


def _list_items(values: DuckTyped, name: str) -> list[DuckTyped]:
    if hasattr(values, "__array__") and not hasattr(values, "ndim"):  # such as a pyarrow array
        values = values.__array__()
    return to_list(values, name)


def _read_named_columns(X: DuckTyped, keys: DuckTyped) -> ColumnMatrix:
    columns = [to_floats(_list_items(X[key], f"column {key}"), str(key)) for key in keys]
    lengths = set(map(len, columns))
    if len(lengths) > 1:
        raise ShapeError(
            "ragged_columns", "the columns of X differ in length: each needs one value per row"
        )
    return ColumnMatrix.from_columns(max(lengths, default=0), columns)


def _read_rows(X: DuckTyped) -> tuple[ColumnMatrix, bool]:
    """Return the matrix of a 2-D array or a sequence of rows, and `Features.is_validated`.

    It is converted a block at a time, so that an array is never held whole as Python floats.
    """
    is_array = getattr(X, "ndim", 0) == 2 and len(X) > 0
    rows = X if is_array else _list_items(X, "X")
    column_count = X.shape[1] if is_array else _get_row_length(rows[0])
    columns = [array("d") for _ in range(column_count)]
    is_validated = True
    for start in range(0, len(rows), BLOCK_ROWS):
        block: DuckTyped = rows[start : start + BLOCK_ROWS]
        values = _try_copy_array(block)
        if values is None:
            block = block.tolist() if is_array else block
            _check_row_lengths(block, column_count, start)
            values = _try_flatten_rows(block)
        if values is not None:
            for j, column in enumerate(columns):
                column.extend(values[j::column_count])
        else:
            is_validated = False
            for name, column, cells in zip(_generate_names(column_count), columns, zip(*block)):
                column.extend(to_floats(cells, name, start))
    return ColumnMatrix.from_columns(len(rows), columns), is_validated


def _try_copy_array(block: DuckTyped) -> array[float] | None:
    """Return `_try_flatten_rows` of a NumPy array of numbers, without an object for each cell."""
    # A subclass is excluded, because its bytes may not be its values, as in a masked array.
    if type(block) is not getattr(sys.modules.get("numpy"), "ndarray", None):
        return None
    if block.dtype.kind not in "biuf" or block.itemsize > 8 or not block.size:
        return None
    block = block.astype(float)
    return array("d", block.tobytes()) if abs(block).max() < MAX_SAFE_MAGNITUDE else None


def _try_flatten_rows(rows: list[DuckTyped]) -> array[float] | None:
    """Return the cells of `rows` end to end, or None unless all are numbers safe to square."""
    cells: list[DuckTyped] = []
    for row in rows:
        cells.extend(row)
    values = _try_convert_finite(cells)
    return values if values is not None and math.hypot(*cells) < MAX_SAFE_MAGNITUDE else None


def _check_row_lengths(rows: list[DuckTyped], column_count: int, first_row: int) -> None:
    if set(map(type, rows)) <= {list, tuple} and set(map(len, rows)) == {column_count}:
        return
    for row_number, length in enumerate(map(_get_row_length, rows), first_row + 1):
        if length != column_count:
            raise ShapeError(
                "ragged_rows",
                "X is ragged: row 1 has {expected} values but row {row} has {actual}",
                expected=column_count,
                row=row_number,
                actual=length,
            )


def _get_row_length(row: DuckTyped) -> int:
    """Return the length of `row`, or raise ShapeError if it is not a sequence of cells."""
    if not hasattr(row, "__len__") or isinstance(row, (str, bytes, dict, set)):
        raise ShapeError(
            "not_nested",
            "X must be rows of numbers, such as [[1, 2], [3, 4]], but it holds {value}. "
            "Reshape your data: for one row, pass [row]; for one column, [[x] for x in column]. "
            "For rows of dicts, use purelogit.fit",
            value=repr(row)[:40],
        )
    return len(row)


def _read_sparse_matrix(X: DuckTyped) -> ColumnMatrix:
    """Return the matrix of a SciPy sparse matrix, which stays sparse except in a few columns."""
    if len(X.shape) != 2 or not all(X.shape) or X.dtype.kind == "c":
        return _read_rows(X.toarray())[0]  # raises the same error as for a dense array
    row_count, column_count = X.shape
    csc = X.astype(float).tocsc()
    csc.sum_duplicates()

    names = _generate_names(column_count)
    dense_indices = _select_dense_columns(csc)
    groups: list[ColumnGroup] = [
        DenseColumn(j, to_floats(csc[:, [j]].toarray().ravel().tolist(), names[j]))
        for j in sorted(dense_indices)
    ]
    if csc.nnz:
        sparse_indices = [j for j in range(column_count) if j not in dense_indices]
        groups.append(_read_sparse_columns(csc, sparse_indices))
    return ColumnMatrix(row_count, column_count, groups)


def _select_dense_columns(csc: DuckTyped) -> set[int]:
    """Return the columns that are over half full, or that hold NaN or infinity."""
    if not csc.nnz:
        return {0}  # so that the matrix stores something for each row
    row_count = csc.shape[0]
    column_bounds = pairwise(csc.indptr.tolist())
    mostly_full = {
        j for j, (start, stop) in enumerate(column_bounds) if 2 * (stop - start) > row_count
    }
    is_finite = abs(csc.data) < math.inf
    return mostly_full.union(csc.tocoo().col[~is_finite].tolist())


def _read_sparse_columns(csc: DuckTyped, column_indices: list[int]) -> SparseColumns:
    csr = csc[:, column_indices].tocsr()
    row_bounds = list(pairwise(csr.indptr.tolist()))
    rows = [
        tuple([column_indices[k] for k in csr.indices[start:stop].tolist()])
        for start, stop in row_bounds
    ]
    if (csr.data == 1).all():
        return SparseColumns(rows)
    return SparseColumns(rows, [tuple(csr.data[start:stop].tolist()) for start, stop in row_bounds])


def _convert_cell(cell: object, row: int, name: str) -> float:
    if is_missing_value(cell):
        return math.nan
    cell_name = str(locate_row(row, name))
    if to_float(cell) is not None:
        return to_finite_float(cell, cell_name)
    if isinstance(cell, complex):
        raise DataError(
            "complex_number",
            "{name} is {value}. Complex data not supported: give real numbers",
            name=cell_name,
            value=cell,
        )
    diagnostic = Diagnostic(
        "not_a_number",
        "{name} is {value}, but this argument must be free of strings and hold only numbers. "
        "To fit a table with other columns, use purelogit.fit",
        name=cell_name,
        value=f"the text {cell[:40]!r}" if isinstance(cell, str) else repr(cell)[:40],
    )
    raise make_compatible_error(diagnostic, TypeError)
