"""Operations within groups of rows of a ColumnMatrix. Many levels or words stay sparse."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

from ..core.type_aliases import Vector
from .column_groups import NO_COLUMN, CodedColumns, ColumnGroup, DenseColumn, SparseColumns
from .column_matrix import ColumnMatrix
from .kernels import (
    LowerTriangle,
    apply_weights,
    sum_by_code,
    sum_vectors,
    take_items,
    to_array,
)

# Coded layers that average no more columns are expanded: sparse differences would be slower.
MAX_EXPANDED_COLUMNS_PER_LAYER = 8


def subtract_rows(X: ColumnMatrix, rows: Sequence[int], references: Sequence[int]) -> ColumnMatrix:
    """Return the matrix whose row i is row `rows[i]` of `X` less its row `references[i]`.

    >>> X = ColumnMatrix(3, 3, [DenseColumn(0, [1.0, 2.0, 4.0]), CodedColumns([1, 2, 1])])
    >>> subtract_rows(X, [0, 1, 2], [0, 0, 0]).matvec([1.0, 10.0, 100.0])
    [0.0, 91.0, 3.0]
    """
    dense_columns, coded_layers = X.split_layers()
    coded_columns = {j for layer in coded_layers for j in set(layer.codes)} - {NO_COLUMN}
    if len(coded_columns) <= MAX_EXPANDED_COLUMNS_PER_LAYER * len(coded_layers):
        dense_columns += _expand_layers(coded_layers, sorted(coded_columns), X.row_count)
        coded_layers = []
    groups: list[ColumnGroup] = [
        DenseColumn(j, to_array(subtract_items(values, rows, references)))
        for j, values in dense_columns
    ]
    if coded_layers:
        groups.append(_subtract_coded_rows(coded_layers, rows, references))
    return ColumnMatrix(len(rows), X.column_count, groups)


def subtract_items(values: Vector, rows: Sequence[int], references: Sequence[int]) -> list[float]:
    """Return `values[rows[i]]` less `values[references[i]]` for each i."""
    return [values[i] - values[j] for i, j in zip(rows, references)]


def sum_squares_within_groups(
    X: ColumnMatrix, groups: Sequence[int], weights: Vector | None
) -> list[float]:
    """Return each column's weighted sum of squares around the means of the `groups` 0, 1, ….

    The sums of large means would cancel, so `X` should come from `subtract_rows`.

    >>> sum_squares_within_groups(ColumnMatrix.from_columns(3, [[0.0, 2.0, 0.0]]), [0, 0, 1], None)
    [2.0]
    """
    weights = weights or [1.0] * X.row_count
    group_weights = sum_by_code(groups, weights, max(groups) + 1)
    squares = X.sum_column_squares(weights)
    dense_columns, coded_layers = X.split_layers()
    for j, values in dense_columns:
        totals = sum_by_code(groups, apply_weights(weights, values), len(group_weights))
        squares[j] -= sum([t * t / weight for t, weight in zip(totals, group_weights) if t])

    sums: defaultdict[tuple[int, int], float] = defaultdict(float)  # by column and group
    for layer in coded_layers:
        for j, group, value in zip(layer.codes, groups, apply_weights(weights, layer.values)):
            sums[j, group] += value
    for (j, group), total in sums.items():
        if j != NO_COLUMN:
            squares[j] -= total * total / group_weights[group]
    return squares


def compute_symmetric_product(
    X: ColumnMatrix, groups: Sequence[int], multiply: Callable[[Vector], Vector]
) -> LowerTriangle:
    """Return Xᵀ(L + Lᵀ)X, where `multiply(v)` is Lv, and L is 0 between different `groups`.

    Compressed columns share products, so there are only as many as one group has columns.

    >>> X = ColumnMatrix(2, 2, [DenseColumn(0, [1.0, 2.0]), CodedColumns([1, NO_COLUMN])])
    >>> compute_symmetric_product(X, [0, 0], lambda v: [0.0, v[0]])
    [[4.0], [2.0, 0.0]]
    """
    dense_columns, coded_layers = X.split_layers()
    # Only the sum of the entries [j][k] and [k][j] matters. The last index is NO_COLUMN.
    products = [[0.0] * (X.column_count + 1) for _ in range(X.column_count + 1)]
    for j, values in dense_columns:
        products[j][:-1] = X.rmatvec(multiply(values))
    for codes, values in _iter_group_layers(coded_layers, groups):
        multiplied = multiply(values)
        for j, column in dense_columns:
            CodedColumns(codes, multiplied).accumulate_rmatvec(products[j], column)
        rows = take_items(products, codes)
        for layer in coded_layers:
            for row, k, entry in zip(rows, layer.codes, apply_weights(multiplied, layer.values)):
                row[k] += entry
    pairs = zip(products[:-1], zip(*products))
    return [sum_vectors([row[:size], column[:size]]) for size, (row, column) in enumerate(pairs, 1)]


def _iter_group_layers(
    layers: list[CodedColumns], groups: Sequence[int]
) -> Iterator[tuple[list[int], list[float]]]:
    """Yield the codes and values of layers with the same sum, and one code in each of `groups`."""
    # For each group, the index of the new layer that stores each of its columns.
    layer_indices: defaultdict[int, dict[int, int]] = defaultdict(dict)
    entries_by_layer: defaultdict[int, list[tuple[int, int, float]]] = defaultdict(list)
    for layer in layers:
        for i, (group, j, value) in enumerate(
            zip(groups, layer.codes, layer.values or repeat(1.0))
        ):
            if j != NO_COLUMN:
                indices = layer_indices[group]
                entries_by_layer[indices.setdefault(j, len(indices))].append((i, j, value))

    for entries in entries_by_layer.values():
        values = [0.0] * len(groups)
        code_by_group = dict.fromkeys(groups, NO_COLUMN)
        for i, j, value in entries:
            values[i] = value
            code_by_group[groups[i]] = j
        yield [code_by_group[group] for group in groups], values


def _expand_layers(
    layers: list[CodedColumns], columns: Sequence[int], row_count: int
) -> list[DenseColumn]:
    """Return the `columns`, which are all those that the `layers` store, in full."""
    values_by_column = {j: array("d", [0.0]) * row_count for j in columns}
    for layer in layers:
        for i, (j, value) in enumerate(zip(layer.codes, layer.values or repeat(1.0))):
            if j != NO_COLUMN:
                values_by_column[j][i] = value
    return [DenseColumn(j, values) for j, values in values_by_column.items()]


def _subtract_coded_rows(
    layers: list[CodedColumns], rows: Sequence[int], references: Sequence[int]
) -> SparseColumns:
    """Return the differences in all the `layers` together, since two may store the same column."""
    entries_by_row: list[dict[int, float]] = [{} for _ in layers[0].codes]
    for layer in layers:
        for entries, j, value in zip(entries_by_row, layer.codes, layer.values or repeat(1.0)):
            if j != NO_COLUMN:
                entries[j] = value

    columns = []
    values = []
    for row, reference in zip(rows, references):
        difference = entries_by_row[row].copy()
        for j, value in entries_by_row[reference].items():
            entry = difference.pop(j, 0.0) - value
            if entry:
                difference[j] = entry
        columns.append(tuple(difference))
        values.append(tuple(difference.values()))
    return SparseColumns(columns, values)
