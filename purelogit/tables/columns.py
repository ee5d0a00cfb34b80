"""A parsed column: its name, its type, and its numbers or levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from math import isnan

from ..core.column_format import ColumnFormat
from ..core.labels import (
    fold_case,
    format_label,
    normalize_unicode,
    sort_labels,
)
from ..linalg.kernels import take_items

type Column = NumericColumn | CategoricalColumn


def normalize_name(name: object) -> str:
    """Return the column name `name` in Unicode NFC, with single spaces between its words."""
    return normalize_unicode(" ".join(str(name).split()))


def make_name_key(name: str) -> str:
    """Return the key under which the column name `name` matches in any letter case."""
    # In the first column of a file, "# " is read as a comment prefix and not as part of the name.
    return fold_case(name).removeprefix("# ")


class ColumnType(StrEnum):
    """The inferred type of a column."""

    NUMERIC = auto()
    CATEGORICAL = auto()
    DATE = auto()
    DURATION = auto()
    IDENTIFIER = auto()
    REPEATED_IDENTIFIER = auto()  # of an entity that has several rows, such as a patient
    ROW_COUNTER = auto()
    TEXT = auto()
    EMPTY = auto()
    OVERFLOW = auto()  # unnamed and mostly empty: cells that overflowed from other columns


class NumericColumn:
    """A column of floats, in which NaN is a missing value.

    `invalid_cells` has, by row, each text that the format coerced to a missing value. `norm` is
    the Euclidean norm of `values` if the reader has computed it, and otherwise None.
    """

    def __init__(
        self,
        values: Sequence[float],
        column_format: ColumnFormat | None = None,
        invalid_cells: Mapping[int, str] | None = None,
        norm: float | None = None,
    ) -> None:
        self.values = values
        self.norm = norm
        self.column_format = column_format or ColumnFormat()
        self.invalid_cells = invalid_cells or {}

    def __len__(self) -> int:
        return len(self.values)

    def find_missing_rows(self) -> list[int]:
        """Return the indices of the rows whose value is missing."""
        # A NaN propagates to the norm or the sum, which avoids the search in most columns.
        if not isnan(sum(self.values) if self.norm is None else self.norm):
            return []
        return [row for row, value in enumerate(self.values) if isnan(value)]

    def take_rows(self, rows: Sequence[int]) -> NumericColumn:
        """Return a column of the values at the indices `rows`."""
        texts = self.invalid_cells
        if texts:
            texts = {index: texts[row] for index, row in enumerate(rows) if row in texts}
        return NumericColumn(take_items(self.values, rows), self.column_format, texts)

    def to_categorical(self) -> CategoricalColumn:
        """Return a column that has each distinct number as a level."""
        numbers = sorted(value for value in set(self.values) if not isnan(value))
        code_by_number = {number: code for code, number in enumerate(numbers)}
        codes = [code_by_number.get(value, -1) for value in self.values]
        return CategoricalColumn(codes, list(map(format_label, numbers)), self.column_format)


class CategoricalColumn:
    """A column of labels. Each code is an index into `levels`, or -1 for a missing value.

    Every level occurs at least once. The levels are in the order of `sort_labels`, unless a data
    frame declared another.
    """

    def __init__(
        self,
        codes: Sequence[int],
        levels: list[str],
        column_format: ColumnFormat | None = None,
        has_declared_order: bool = False,
    ) -> None:
        self.codes = codes
        self.levels = levels
        self.column_format = column_format or ColumnFormat()
        self.has_declared_order = has_declared_order

    def __len__(self) -> int:
        return len(self.codes)

    def find_missing_rows(self) -> list[int]:
        """Return the indices of the rows whose value is missing."""
        if min(self.codes, default=0) >= 0:
            return []
        return [row for row, code in enumerate(self.codes) if code < 0]

    def take_rows(self, rows: Sequence[int]) -> CategoricalColumn:
        """Return a column of the labels at the indices `rows`, without unused levels."""
        codes = take_items(self.codes, rows)
        order = self.levels if self.has_declared_order else None
        return build_categorical_column(codes, self.levels, self.column_format, order)

    def to_categorical(self) -> CategoricalColumn:
        """Return this column."""
        return self


def build_categorical_column(
    codes: Sequence[int],
    labels: Sequence[str | None],
    column_format: ColumnFormat | None = None,
    order: Sequence[str] | None = None,
) -> CategoricalColumn:
    """Return the column whose row i is `labels[codes[i]]`, with its levels sorted or in `order`.

    A label of None, or a code of -1, is a missing value.

    >>> column = build_categorical_column([1, 0, 1, 2], ["yes", "no", None, "unused"])
    >>> column.codes, column.levels
    ([0, 1, 0, -1], ['no', 'yes'])
    """
    labels = [*labels, None]  # the code -1 selects the last item
    used_labels = {labels[code] for code in set(codes)}
    if order:
        levels = [level for level in order if level in used_labels]
    else:
        levels = sort_labels(label for label in used_labels if label is not None)
    code_by_level: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    new_codes = [code_by_level.get(label, -1) for label in labels]
    return CategoricalColumn(
        take_items(new_codes, codes), levels, column_format, has_declared_order=bool(order)
    )
