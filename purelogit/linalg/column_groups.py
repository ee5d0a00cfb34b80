"""Storage formats for the columns of a design matrix, with costs proportional to the nonzeros.

Column indices refer to the whole matrix. A vector that is indexed by column has one extra entry
at its end, so that `NO_COLUMN` is a valid index and the inner loops need no test for it.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest
from math import sumprod
from operator import itemgetter
from typing import NamedTuple, Protocol

from ..core.type_aliases import Vector
from .kernels import Selector, apply_weights, build_getter

NO_COLUMN = -1  # the code of a row that is zero in all the group's columns, as a baseline level is
MIN_ROWS_PER_INDEXED_COLUMN = 8  # shorter columns gain nothing from an index

type ColumnGroup = DenseColumn | CompressedColumns
type Layer = DenseColumn | CodedColumns  # a group that stores at most one entry in each row
type ValueFunction = Callable[[Vector], Vector]
# A column's index, a getter for the rows of its nonzero entries, and their values (None for 1s).
type _IndexedColumn = tuple[int, Selector, Vector | None]


class DenseColumn(NamedTuple):
    """The column with index `column`, stored in full."""

    column: int
    values: Vector


class CompressedColumns(Protocol):
    """Several columns that are stored together, without their zeros."""

    def compute_addends(self, beta: Vector) -> list[Vector]:
        """Return vectors whose sum is Xβ."""

    def accumulate_rmatvec(self, total: list[float], r: Vector) -> None:
        """Add Xᵀr to `total`."""

    def prepare_for_reuse(self) -> CompressedColumns:
        """Return the same columns in the form that is fastest for many products Xᵀr."""

    def select_rows(self, select: Selector) -> CompressedColumns:
        """Return the group with only the rows that `select` takes."""

    def map_values(self, function: ValueFunction) -> CompressedColumns:
        """Return the group with `function`, which must map 1 to 1, applied to its stored values."""

    def map_column_indices(self, new_indices: Sequence[int]) -> list[ColumnGroup]:
        """Return groups in which column j is `new_indices[j]`, or absent if that is `NO_COLUMN`."""

    def split_layers(self) -> list[Layer]:
        """Return the same entries as groups that each store at most one entry in a row."""


class CodedColumns:
    """Row i has `values[i]`, or 1, in column `codes[i]`: the levels of a categorical term."""

    def __init__(
        self, codes: Sequence[int], values: Vector | None = None, use_index: bool = False
    ) -> None:
        self.codes = codes
        self.values = values
        self._use_index = use_index

    def __reduce__(self) -> tuple[object, ...]:
        return CodedColumns, (self.codes, self.values, self._use_index)

    @cached_property
    def _column_index(self) -> list[_IndexedColumn]:
        rows_by_column: dict[int, list[int]] = {j: [] for j in set(self.codes)}
        for i, j in enumerate(self.codes):
            rows_by_column[j].append(i)
        rows_by_column.pop(NO_COLUMN, None)
        getters = {j: _build_row_getter(rows) for j, rows in rows_by_column.items()}
        values = self.values
        return [(j, get, None if values is None else get(values)) for j, get in getters.items()]

    def compute_addends(self, beta: Vector) -> list[Vector]:
        """Return vectors whose sum is Xβ."""
        return [apply_weights(build_getter(self.codes)(beta), self.values)]

    def accumulate_rmatvec(self, total: list[float], r: Vector) -> None:
        """Add Xᵀr to `total`."""
        if self._use_index:
            _accumulate_indexed(total, self._column_index, r)
            return
        for j, product in zip(self.codes, apply_weights(r, self.values)):
            total[j] += product

    def prepare_for_reuse(self) -> CodedColumns:
        """Return the same columns, indexed by column if they are long enough.

        The index costs three direct products and halves the cost of the later ones. Its sums round
        differently, so the choice is made before the first product, not after the third.
        """
        use_index = MIN_ROWS_PER_INDEXED_COLUMN * len(set(self.codes)) < len(self.codes)
        return CodedColumns(self.codes, self.values, use_index)

    def select_rows(self, select: Selector) -> CodedColumns:
        """Return the group with only the rows that `select` takes."""
        values = None if self.values is None else select(self.values)
        return CodedColumns(select(self.codes), values)

    def map_values(self, function: ValueFunction) -> CodedColumns:
        """Return the group with `function` applied to its stored values."""
        if self.values is None:
            return self
        return CodedColumns(self.codes, function(self.values))

    def map_column_indices(self, new_indices: Sequence[int]) -> list[ColumnGroup]:
        """Return groups in which column j is `new_indices[j]`."""
        codes = [new_indices[j] for j in self.codes]
        if max(codes, default=NO_COLUMN) == NO_COLUMN:
            return []
        return [CodedColumns(codes, self.values)]

    def split_layers(self) -> list[Layer]:
        """Return this group, which is one layer."""
        return [self]


class SparseColumns:
    """Row i has `values[i]`, or 1s, in the distinct columns `rows[i]`: the words of a text."""

    def __init__(
        self, rows: Sequence[Sequence[int]], values: Sequence[Vector] | None = None
    ) -> None:
        self.rows = rows
        self.values = values

    def __reduce__(self) -> tuple[object, ...]:
        return SparseColumns, (self.rows, self.values)

    @cached_property
    def _row_getters(self) -> list[Selector]:
        return [build_getter(row) for row in self.rows]

    @cached_property
    def _column_index(self) -> list[_IndexedColumn]:
        rows_by_column: defaultdict[int, list[int]] = defaultdict(list)
        for i, row in enumerate(self.rows):
            for j in row:
                rows_by_column[j].append(i)
        values_by_column: defaultdict[int, list[float]] = defaultdict(list)
        for row, row_values in zip(self.rows, self.values or ()):
            for j, value in zip(row, row_values):
                values_by_column[j].append(value)
        return [
            (j, _build_row_getter(rows), values_by_column.get(j))
            for j, rows in sorted(rows_by_column.items())
        ]

    def compute_addends(self, beta: Vector) -> list[Vector]:
        """Return vectors whose sum is Xβ."""
        if self.values is None:
            return [[sum(get(beta), 0.0) for get in self._row_getters]]
        return [[sumprod(get(beta), values) for get, values in zip(self._row_getters, self.values)]]

    def accumulate_rmatvec(self, total: list[float], r: Vector) -> None:
        """Add Xᵀr to `total`."""
        _accumulate_indexed(total, self._column_index, r)

    def prepare_for_reuse(self) -> SparseColumns:
        """Return this group, which always uses an index."""
        return self

    def select_rows(self, select: Selector) -> SparseColumns:
        """Return the group with only the rows that `select` takes."""
        values = None if self.values is None else select(self.values)
        return SparseColumns(select(self.rows), values)

    def map_values(self, function: ValueFunction) -> SparseColumns:
        """Return the group with `function` applied to its stored values."""
        if self.values is None:
            return self
        mapped = SparseColumns(self.rows, list(map(function, self.values)))
        # The nonzero pattern is unchanged, and mapping the index is cheaper than rebuilding it.
        mapped._column_index = [
            (j, get_rows, function(values or ())) for j, get_rows, values in self._column_index
        ]
        return mapped

    def map_column_indices(self, new_indices: Sequence[int]) -> list[ColumnGroup]:
        """Return groups in which column j is `new_indices[j]`."""
        rows = [
            tuple([new_indices[j] for j in row if new_indices[j] != NO_COLUMN]) for row in self.rows
        ]
        if not any(rows):
            return []
        if self.values is None:
            return [SparseColumns(rows)]
        values = [
            tuple([x for j, x in zip(row, row_values) if new_indices[j] != NO_COLUMN])
            for row, row_values in zip(self.rows, self.values)
        ]
        return [SparseColumns(rows, values)]

    def split_layers(self) -> list[Layer]:
        """Return one layer for the first entry of every row, one for the second, and so on."""
        layer_codes = zip_longest(*self.rows, fillvalue=NO_COLUMN)
        if self.values is None:
            return [CodedColumns(codes) for codes in layer_codes]
        layer_values = zip_longest(*self.values, fillvalue=0.0)
        return [CodedColumns(codes, values) for codes, values in zip(layer_codes, layer_values)]


class LinearSplineColumns:
    """The `width` piecewise-linear basis functions of a spline, in the columns from `start`.

    Row i is 1 in the first `bins[i]` of them, `fractions[i]` in the next, and 0 in the rest.
    """

    def __init__(self, start: int, width: int, bins: Sequence[int], fractions: Vector) -> None:
        self.start = start
        self.width = width
        self.bins = bins
        self.fractions = fractions
        self._bin_indicators = CodedColumns(bins)
        self._bin_fractions = CodedColumns(bins, fractions)

    def compute_addends(self, beta: Vector) -> list[Vector]:
        """Return the spline's value at the start of each row's bin, and its change within it."""
        increments = beta[self.start : self.start + self.width]
        knot_values = [sum(increments[:k], 0.0) for k in range(self.width)]
        return [
            *self._bin_indicators.compute_addends(knot_values),
            *self._bin_fractions.compute_addends(increments),
        ]

    def accumulate_rmatvec(self, total: list[float], r: Vector) -> None:
        """Add Xᵀr to `total`."""
        bin_sums = [0.0] * self.width
        self._bin_indicators.accumulate_rmatvec(bin_sums, r)
        fraction_sums = [0.0] * self.width
        self._bin_fractions.accumulate_rmatvec(fraction_sums, r)
        for k, fraction_sum in enumerate(fraction_sums):
            total[self.start + k] += fraction_sum + sum(bin_sums[k + 1 :])

    def prepare_for_reuse(self) -> LinearSplineColumns:
        """Return the same columns, indexed by bin if the bins are large enough."""
        prepared = LinearSplineColumns(self.start, self.width, self.bins, self.fractions)
        prepared._bin_indicators = self._bin_indicators.prepare_for_reuse()
        prepared._bin_fractions = self._bin_fractions.prepare_for_reuse()
        return prepared

    def select_rows(self, select: Selector) -> LinearSplineColumns:
        """Return the group with only the rows that `select` takes."""
        bins = select(self.bins)
        return LinearSplineColumns(self.start, self.width, bins, select(self.fractions))

    def map_values(self, function: ValueFunction) -> LinearSplineColumns:
        """Return the group with `function` applied to its fractions."""
        return LinearSplineColumns(self.start, self.width, self.bins, function(self.fractions))

    def map_column_indices(self, new_indices: Sequence[int]) -> list[ColumnGroup]:
        """Return dense columns, in which column j is `new_indices[j]`."""
        columns = new_indices[self.start : self.start + self.width]
        return [
            DenseColumn(j, self._build_column(k)) for k, j in enumerate(columns) if j != NO_COLUMN
        ]

    def split_layers(self) -> list[Layer]:
        """Return each basis function as a dense column."""
        return [DenseColumn(self.start + k, self._build_column(k)) for k in range(self.width)]

    def _build_column(self, k: int) -> Vector:
        entries = zip(self.bins, self.fractions)
        return array("d", [fraction if b == k else float(b > k) for b, fraction in entries])


def _build_row_getter(rows: Sequence[int]) -> Selector:
    """Return `build_getter(rows)`. Many words occur in one row, where a slice is faster."""
    return itemgetter(slice(rows[0], rows[0] + 1)) if len(rows) == 1 else build_getter(rows)


def _accumulate_indexed(total: list[float], index: list[_IndexedColumn], r: Vector) -> None:
    for j, get_rows, values in index:
        total[j] += sum(get_rows(r), 0.0) if values is None else sumprod(get_rows(r), values)
