"""The design matrix X, stored as groups of columns that each have their own format."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.linalg.joined_columns"]

from array import array
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from math import sqrt, sumprod

from ..core.type_aliases import Vector
from ..core.vectors import MIN_DOT_COLUMNS, combine_columns, multiply_elementwise
from .column_groups import (
    NO_COLUMN,
    CodedColumns,
    ColumnGroup,
    DenseColumn,
    LinearSplineColumns,
    SparseColumns,
    ValueFunction,
)
from .joined_columns import JoinedColumns, join_small_terms
from .kernels import (
    LowerTriangle,
    Selector,
    apply_weights,
    build_selector,
    build_unit_vector,
    compute_absolute,
    compute_gram,
    sum_vectors,
    take_items,
    to_array,
)

BLOCK_ROWS = 1024  # rows processed at a time, so that their temporary floats fit in the CPU cache
MIN_PRODUCTS_FOR_INDEX = 4  # fewer products Xᵀr do not repay an index of the coded columns
MIN_ROW_PRODUCT_DENSITY = 0.6  # with fewer nonzero coefficients, skipping their columns is faster


class ColumnMatrix:
    """An immutable n × p matrix. A column that none of the `groups` stores is zero.

    >>> X = ColumnMatrix(3, 3, [DenseColumn(0, [1.0, 2.0, 3.0]), CodedColumns([1, 2, NO_COLUMN])])
    >>> X.matvec([1.0, 10.0, 20.0])
    [11.0, 22.0, 3.0]
    >>> X.gram(None)
    [[14.0], [1.0, 1.0], [2.0, 0.0, 1.0]]
    """

    def __init__(self, row_count: int, column_count: int, groups: Sequence[ColumnGroup]) -> None:
        self.row_count = row_count
        self.column_count = column_count
        self.dense_columns = [group for group in groups if isinstance(group, DenseColumn)]
        self.compressed_groups = [group for group in groups if not isinstance(group, DenseColumn)]

    @staticmethod
    def from_columns(row_count: int, columns: Sequence[Vector]) -> ColumnMatrix:
        """Return the dense matrix that has these `columns`, without copying them."""
        groups = [DenseColumn(j, values) for j, values in enumerate(columns)]
        return ColumnMatrix(row_count, len(columns), groups)

    @staticmethod
    def build_intercept(row_count: int) -> ColumnMatrix:
        """Return the matrix whose only column is all 1s."""
        return ColumnMatrix.from_columns(row_count, [[1.0] * row_count])

    @property
    def groups(self) -> list[ColumnGroup]:
        """The dense columns, then the compressed groups."""
        return [*self.dense_columns, *self.compressed_groups]

    @property
    def numeric_columns(self) -> list[int]:
        """The ascending indices of the dense and spline columns, which are mostly nonzero."""
        columns = [dense.column for dense in self.dense_columns]
        for group in self.compressed_groups:
            if isinstance(group, LinearSplineColumns):
                columns.extend(range(group.start, group.start + group.width))
        return sorted(columns)

    # Products

    def matvec(self, beta: Vector) -> list[float]:
        """Return Xβ."""
        padded_beta = [*beta, 0.0]
        addends: list[Vector] = []
        for group in self.compressed_groups:
            addends.extend(group.compute_addends(padded_beta))
        coefficients = [beta[j] for j, _ in self.dense_columns]
        if any(coefficients):
            addends.append(self._combine_dense_columns(coefficients))
        if not addends:
            return [0.0] * self.row_count
        return sum_vectors(addends)

    def _combine_dense_columns(self, coefficients: Vector) -> list[float]:
        columns = [values for (_, values), b in zip(self.dense_columns, coefficients) if b]
        return combine_columns(columns, [b for b in coefficients if b])

    def rmatvec(self, r: Vector) -> list[float]:
        """Return Xᵀr."""
        total = [0.0] * (self.column_count + 1)
        for j, values in self.dense_columns:
            total[j] += sumprod(values, r)
        for group in self.compressed_groups:
            group.accumulate_rmatvec(total, r)
        return total[:-1]

    def gram(self, weights: Vector | None) -> LowerTriangle:
        """Return the lower triangle of XᵀWX, for non-negative `weights`."""
        X, joined_groups = self._replace_joined_groups()
        accumulator = _GramAccumulator(X.column_count)
        for start in range(0, X.row_count, BLOCK_ROWS):
            stop = min(X.row_count, start + BLOCK_ROWS)
            block_weights = None if weights is None else weights[start:stop]
            accumulator.add_block(X.slice_rows(start, stop), block_weights)
        if joined_groups:
            accumulator.convert_patterns(joined_groups)
        return accumulator.to_lower_triangle(self.column_count)

    def _replace_joined_groups(self) -> tuple[ColumnMatrix, dict[int, JoinedColumns]]:
        """Return the matrix with new columns for the indicators of each joined group's patterns.

        Those groups are removed from it, and returned by the index of their first new column.
        """
        groups: list[ColumnGroup] = [*self.dense_columns]
        joined_groups = {}
        start = self.column_count
        for group in self.compressed_groups:
            if isinstance(group, JoinedColumns):
                joined_groups[start] = group
                columns = range(start, start + group.pattern_count)
                groups.append(CodedColumns(take_items(list(columns), group.indicators.codes)))
                start = columns.stop
            else:
                groups.append(group)
        return ColumnMatrix(self.row_count, start, groups), joined_groups

    def compute_quadratic_forms(self, C: Sequence[Vector]) -> list[float]:
        """Return xᵢᵀCxᵢ for each row xᵢ, where `C` is symmetric and has full rows.

        Each layer adds its term with itself, and twice its terms with the earlier layers.
        """
        dense_columns, coded_layers = self.split_layers()
        total = [0.0] * self.row_count
        columns = [values for _, values in dense_columns]
        for position, (j, values) in enumerate(dense_columns):
            coefficients = [2 * C[j][k] for k, _ in dense_columns[:position]] + [C[j][j]]
            multipliers = combine_columns(columns[: position + 1], coefficients)
            total = [t + x * multiplier for t, x, multiplier in zip(total, values, multipliers)]
        padded_C = [*C, [0.0] * self.column_count]
        for position, layer in enumerate(coded_layers):
            terms = _compute_layer_terms(padded_C, layer, dense_columns, coded_layers[:position])
            total = sum_vectors([total, terms])
        return total

    # Column statistics

    def sum_columns(self, weights: Vector | None) -> list[float]:
        """Return Σ wᵢxᵢⱼ for each column j."""
        totals = self._sum_compressed(lambda values: values, weights)
        for j, values in self.dense_columns:
            totals[j] = sum(values) if weights is None else sumprod(values, weights)
        return totals

    def sum_column_squares(self, weights: Vector | None) -> list[float]:
        """Return Σ wᵢxᵢⱼ² for each column j: the diagonal of XᵀWX."""
        totals = self._sum_compressed(lambda values: multiply_elementwise(values, values), weights)
        for j, values in self.dense_columns:
            totals[j] = sumprod(apply_weights(values, weights), values)
        return totals

    def sum_stored_weights(self, weights: Vector | None) -> list[float]:
        """Return, for each column, the total weight of the rows in which it is stored."""
        totals = self._sum_compressed(lambda values: [1.0] * len(values), weights)
        total_weight = float(self.row_count) if weights is None else sum(weights)
        for j, _ in self.dense_columns:
            totals[j] = total_weight
        return totals

    def _sum_compressed(self, function: ValueFunction, weights: Vector | None) -> list[float]:
        """Return Σ wᵢ·function(xᵢⱼ) for each compressed column, and 0 for each dense one."""
        totals = [0.0] * (self.column_count + 1)
        for group in self.compressed_groups:
            if weights is None:
                weights = [1.0] * self.row_count
            group.map_values(function).accumulate_rmatvec(totals, weights)
        return totals[:-1]

    # Costs, in multiplications per row. The constants are empirical, and affect only speed.

    def estimate_matvec_cost(self) -> float:
        """Return the approximate cost of Xβ."""
        splines = [g for g in self.compressed_groups if isinstance(g, LinearSplineColumns)]
        return len(self.dense_columns) + 3 * len(splines) + self._count_codes_per_row()

    def estimate_gram_cost(self) -> float:
        """Return the approximate cost of XᵀWX."""
        numeric_count = len(self.numeric_columns)
        code_count = self._count_codes_per_row()
        numeric_cost = numeric_count * (numeric_count / 7 + 3.5)
        return numeric_cost + code_count * (numeric_count + 1.5 * code_count + 8)

    def count_patterns(self) -> int:
        """Return the number of patterns of the joined groups, on which a product also works."""
        return sum(g.pattern_count for g in self.compressed_groups if isinstance(g, JoinedColumns))

    def _count_codes_per_row(self) -> float:
        coded_count = 0
        sparse_entry_count = 0
        for group in self.compressed_groups:
            if isinstance(group, CodedColumns | JoinedColumns):
                coded_count += 1
            elif isinstance(group, SparseColumns):
                sparse_entry_count += sum(map(len, group.rows))
        return coded_count + sparse_entry_count / self.row_count

    # Columns

    def get_column(self, j: int) -> list[float]:
        """Return column `j` in full."""
        return self.matvec(build_unit_vector(self.column_count, j))

    def split_layers(self) -> tuple[list[DenseColumn], list[CodedColumns]]:
        """Return all the entries, as groups that each store at most one entry in a row."""
        layers = [layer for group in self.compressed_groups for layer in group.split_layers()]
        dense_columns = [layer for layer in layers if isinstance(layer, DenseColumn)]
        coded_layers = [layer for layer in layers if isinstance(layer, CodedColumns)]
        return dense_columns + self.dense_columns, coded_layers

    def select_columns(self, columns: Sequence[int]) -> ColumnMatrix:
        """Return the matrix of the distinct `columns`, in that order."""
        if list(columns) == list(range(self.column_count)):
            return self
        new_indices = [NO_COLUMN] * self.column_count
        for new_index, old_index in enumerate(columns):
            new_indices[old_index] = new_index
        return ColumnMatrix(self.row_count, len(columns), self._map_column_indices(new_indices))

    def join_small_terms(self) -> ColumnMatrix:
        """Return the same matrix, with its categorical terms of few levels joined."""
        if len(self.compressed_groups) < 2:
            return self
        groups = join_small_terms(self.compressed_groups, self.row_count)
        return ColumnMatrix(self.row_count, self.column_count, [*self.dense_columns, *groups])

    def hstack(self, other: ColumnMatrix) -> ColumnMatrix:
        """Return the matrix of these columns followed by those of `other`."""
        column_count = self.column_count + other.column_count
        other_groups = other._map_column_indices(range(self.column_count, column_count))
        return ColumnMatrix(self.row_count, column_count, self.groups + other_groups)

    def _map_column_indices(self, new_indices: Sequence[int]) -> list[ColumnGroup]:
        groups: list[ColumnGroup] = [
            DenseColumn(new_indices[j], values)
            for j, values in self.dense_columns
            if new_indices[j] != NO_COLUMN
        ]
        padded_indices = [*new_indices, NO_COLUMN]
        for group in self.compressed_groups:
            groups.extend(group.map_column_indices(padded_indices))
        return groups

    # Rows

    def slice_rows(self, start: int, stop: int) -> ColumnMatrix:
        """Return the matrix of the rows from `start` up to `stop`."""
        return self._select_rows(stop - start, lambda items: items[start:stop])

    def take_rows(self, rows: Sequence[int]) -> ColumnMatrix:
        """Return the matrix of `rows`, in that order. A row may be repeated."""
        return self._select_rows(len(rows), build_selector(rows))

    def _select_rows(self, row_count: int, select: Selector) -> ColumnMatrix:
        dense_columns = [DenseColumn(j, select(values)) for j, values in self.dense_columns]
        compressed_groups = [group.select_rows(select) for group in self.compressed_groups]
        return ColumnMatrix(row_count, self.column_count, [*dense_columns, *compressed_groups])

    # Values

    def subtract_centers(self, centers: Vector) -> ColumnMatrix:
        """Return the matrix with `centers[j]` subtracted from each dense column j."""
        dense_columns = [
            DenseColumn(j, _subtract_center(values, centers[j]) if centers[j] else values)
            for j, values in self.dense_columns
        ]
        groups: list[ColumnGroup] = [*dense_columns, *self.compressed_groups]
        return ColumnMatrix(self.row_count, self.column_count, groups)

    def scale_rows(self, scales: Vector) -> ColumnMatrix:
        """Return the matrix with row i multiplied by `scales[i]`."""
        dense_columns, coded_layers = self.split_layers()
        groups: list[ColumnGroup] = []
        for j, values in dense_columns:
            groups.append(DenseColumn(j, to_array(multiply_elementwise(scales, values))))
        for layer in coded_layers:
            groups.append(CodedColumns(layer.codes, apply_weights(scales, layer.values)))
        return ColumnMatrix(self.row_count, self.column_count, groups)

    def map_values(self, function: ValueFunction) -> ColumnMatrix:
        """Return the matrix of `function` of the entries. It must map 0 to 0 and 1 to 1."""
        dense_columns = [DenseColumn(j, function(values)) for j, values in self.dense_columns]
        compressed_groups = [group.map_values(function) for group in self.compressed_groups]
        groups: list[ColumnGroup] = [*dense_columns, *compressed_groups]
        return ColumnMatrix(self.row_count, self.column_count, groups)

    def to_absolute(self) -> ColumnMatrix:
        """Return the matrix of the absolute values of the entries."""
        return self.map_values(compute_absolute)


class BoxedMatrix(ColumnMatrix):
    """A copy of `X` whose dense entries are float objects, in lists by column and by row.

    Reading an array allocates a float for each entry, so a product here takes a third less time,
    and gives the same result to the last digit. The copy takes five times the memory of `X`.
    """

    def __init__(self, X: ColumnMatrix) -> None:
        dense_columns = [DenseColumn(j, list(values)) for j, values in X.dense_columns]
        super().__init__(X.row_count, X.column_count, [*dense_columns, *X.compressed_groups])

    @cached_property
    def _dense_rows(self) -> list[tuple[float, ...]]:
        return list(zip(*[values for _, values in self.dense_columns]))

    def _combine_dense_columns(self, coefficients: Vector) -> list[float]:
        nonzero_count = len(coefficients) - list(coefficients).count(0.0)
        if nonzero_count < max(MIN_DOT_COLUMNS, MIN_ROW_PRODUCT_DENSITY * len(coefficients)):
            return super()._combine_dense_columns(coefficients)
        return list(map(sumprod, self._dense_rows, repeat(coefficients)))


class _GramAccumulator:
    """XᵀWX, summed over blocks of rows.

    The product of columns j and k is added to `cross_rows[j][k]` or to `cross_rows[k][j]`,
    whichever is convenient. The coded layer with the most columns is never the row index, so a
    term with thousands of levels allocates no row of length p for each level.
    """

    def __init__(self, column_count: int) -> None:
        self.column_count = column_count
        self.diagonal = [0.0] * (column_count + 1)  # of the coded columns
        self.cross_rows: dict[int, list[float]] = {}

    def add_block(self, block: ColumnMatrix, weights: Vector | None) -> None:
        """Add the Gram matrix of `block`."""
        dense_columns, coded_layers = block.split_layers()
        coded_layers.sort(key=lambda layer: len(set(layer.codes)))
        row_indices = {j for j, _ in dense_columns}
        for layer in coded_layers[:-1]:
            row_indices.update(layer.codes)
        for j in row_indices - self.cross_rows.keys():
            self.cross_rows[j] = [0.0] * (self.column_count + 1)

        # XᵀWX = (W½X)ᵀ(W½X). Each scaled column is a tuple, on which the kernels are fastest.
        sqrt_weights = None if weights is None else list(map(sqrt, weights))
        scaled_columns = [
            DenseColumn(j, tuple(apply_weights(values, sqrt_weights)))
            for j, values in dense_columns
        ]
        self._add_dense_products(scaled_columns)
        for position, layer in enumerate(coded_layers):
            self._add_mixed_products(layer, sqrt_weights, scaled_columns)
            self._add_coded_products(layer, weights, coded_layers[position + 1 :])

    def convert_patterns(self, joined_groups: dict[int, JoinedColumns]) -> None:
        """Move the products of each pattern to the columns of its levels: G becomes PᵀGP.

        A key of `joined_groups` is the column of that group's first pattern.
        """
        zeros = [0.0] * (self.column_count + 1)
        for start, group in joined_groups.items():
            columns = range(start, start + group.pattern_count)
            rows_by_level: dict[int, list[Vector]] = {}
            for j, *levels in zip(columns, *[term.codes for term in group.terms]):
                if row := self.cross_rows.pop(j, None):
                    for level in levels:
                        rows_by_level.setdefault(level, []).append(row)
            rows_by_level.pop(NO_COLUMN, None)
            for level, rows in rows_by_level.items():
                self.cross_rows[level] = sum_vectors([self.cross_rows.get(level, zeros), *rows])

        for start, group in joined_groups.items():
            stop = start + group.pattern_count
            for row in self.cross_rows.values():
                if any(products := row[start:stop]):
                    for term in group.terms:
                        term.accumulate_rmatvec(row, products)
            # The products within a group need only the total weight of each pattern.
            P = ColumnMatrix(group.pattern_count, self.column_count, group.terms)
            self.add_block(P, self.diagonal[start:stop])

    def to_lower_triangle(self, size: int) -> LowerTriangle:
        """Return the sum so far, for the first `size` columns."""
        lower = [[0.0] * j + [self.diagonal[j]] for j in range(size)]
        for j, row in self.cross_rows.items():
            if j == NO_COLUMN:
                continue
            lower[j] = sum_vectors([lower[j], row[: j + 1]])
            for k in range(j + 1, size):
                lower[k][j] += row[k]
        return lower

    def _add_dense_products(self, scaled_columns: list[DenseColumn]) -> None:
        indices = [j for j, _ in scaled_columns]
        gram = compute_gram([values for _, values in scaled_columns])
        for j, entries in zip(indices, gram):
            row = self.cross_rows[j]
            for k, entry in zip(indices, entries):
                row[k] += entry

    def _add_mixed_products(
        self, layer: CodedColumns, sqrt_weights: Vector | None, scaled_columns: list[DenseColumn]
    ) -> None:
        if sqrt_weights is not None:
            layer = CodedColumns(layer.codes, apply_weights(sqrt_weights, layer.values))
        if len(scaled_columns) >= MIN_PRODUCTS_FOR_INDEX:
            layer = layer.prepare_for_reuse()
        for j, values in scaled_columns:
            layer.accumulate_rmatvec(self.cross_rows[j], values)

    def _add_coded_products(
        self, layer: CodedColumns, weights: Vector | None, later_layers: list[CodedColumns]
    ) -> None:
        if weights is None:
            weights = [1.0] * len(layer.codes)
        weighted_values = apply_weights(weights, layer.values)
        layer.accumulate_rmatvec(self.diagonal, weighted_values)
        if not later_layers:
            return
        rows = [self.cross_rows[j] for j in layer.codes]
        for other in later_layers:
            products = apply_weights(weighted_values, other.values)
            for row, k, product in zip(rows, other.codes, products):
                row[k] += product


def _compute_layer_terms(
    padded_C: Sequence[Vector],
    layer: CodedColumns,
    dense_columns: list[DenseColumn],
    earlier_layers: list[CodedColumns],
) -> Vector:
    """Return the terms of each row's xᵀCx that pair `layer` with itself or an earlier layer."""
    rows = [padded_C[j] for j in layer.codes]
    multipliers = apply_weights([row[j] for row, j in zip(rows, layer.codes)], layer.values)
    for k, values in dense_columns:
        multipliers = [total + 2 * row[k] * x for total, row, x in zip(multipliers, rows, values)]
    for other in earlier_layers:
        entries = [0.0 if k == NO_COLUMN else row[k] for row, k in zip(rows, other.codes)]
        products = apply_weights(entries, other.values)
        multipliers = [total + 2 * product for total, product in zip(multipliers, products)]
    return apply_weights(multipliers, layer.values)


def _subtract_center(values: Vector, center: float) -> Vector:
    """Return `values` − `center`, in blocks, since one list would take 4 times the memory."""
    differences = array("d")
    for start in range(0, len(values), BLOCK_ROWS):
        differences += to_array([x - center for x in values[start : start + BLOCK_ROWS]])
    return differences
