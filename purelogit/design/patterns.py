"""Finding covariate patterns: the sets of rows that are equal in every one of some columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import isnan

from ..core.type_aliases import Vector
from ..linalg.column_groups import SparseColumns
from ..linalg.column_matrix import ColumnMatrix

# A column whose cells are equal if they hold the same data. A tuple is a cell with several entries,
# such as the words of a text.
type Cells = Sequence[Hashable]


def find_repeated_patterns(columns: Iterable[Cells], row_count: int) -> list[Sequence[int]]:
    """Return the row indices of each pattern that occurs in two or more rows.

    It reads no more `columns` once all rows differ, so continuous data take only a pass or two.

    >>> find_repeated_patterns([["a", "b", "a", "b", "a"], [1, 2, 1, 3, 1]], 5)
    [[0, 2, 4]]
    """
    patterns: list[Sequence[int]] = [range(row_count)]
    for cells in columns:
        patterns = [part for rows in patterns for part in _split_rows(rows, cells) if len(part) > 1]
        if not patterns:
            break
    return patterns


def to_numeric_cells(values: Vector) -> Cells:
    """Return `values` with None for each NaN, which would equal no other missing value."""
    if not isnan(sum(values)):
        return values
    return [None if isnan(value) else value for value in values]


def iter_array_columns(X: ColumnMatrix) -> Iterator[Cells]:
    """Yield each dense column of an array's matrix `X`, and then its sparse entries as one."""
    for _, values in X.dense_columns:
        yield to_numeric_cells(values)
    for group in X.compressed_groups:
        assert isinstance(group, SparseColumns)
        if group.values is None:
            yield list(map(tuple, group.rows))
        else:
            yield [tuple(zip(*entries)) for entries in zip(group.rows, group.values)]


def _split_rows(rows: Sequence[int], cells: Cells) -> Iterable[list[int]]:
    rows_by_cell = defaultdict(list)
    for row in rows:
        rows_by_cell[cells[row]].append(row)
    return rows_by_cell.values()
