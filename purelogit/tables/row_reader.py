"""The reader of formats that store each cell by itself, as a workbook and JSON do.

Such a format only supplies rows of text, which are then treated as those of a delimited file.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice

from ..core.errors import DataError, Location
from ..options import ReadOptions
from ..parallel import Workers
from .column_parser import FormatResolver
from .containers import is_valid_text, make_text_error
from .delimiters import MAX_CELL_LENGTH, SAMPLE_ROW_COUNT, NumberedRow, RowSample, pad_or_truncate
from .reader import Block, TableReader, normalize_line_breaks, pack_rows
from .sniffer import sniff_rows

BLOCK_CELL_COUNT = 8192  # which fit in the processor's cache
MIN_BLOCK_ROW_COUNT = 64
# A file stores no empty cell, so a small one could describe a table that exhausts the memory.
MAX_SPARSE_CELL_COUNT = 5_000_000
MAX_CELLS_PER_VALUE = 500


class RowReader(TableReader):
    """The reader of `rows` that may omit their last cells, and whose width may therefore grow."""

    def __init__(
        self, rows: Iterable[NumberedRow], options: ReadOptions, expected_names: Sequence[str]
    ) -> None:
        remaining_rows = map(self._normalize_row, rows)
        first_rows = list(islice(remaining_rows, SAMPLE_ROW_COUNT + 1))
        width = max((len(cells) for _, cells in first_rows), default=0)
        _validate_density(len(first_rows) * width, _count_values(first_rows))
        sample = RowSample(_resize_rows(first_rows, width), delimiter="\t")
        super().__init__(sniff_rows(sample, options.header, expected_names), options)

        data_rows = [row for row in first_rows if row[0] >= self.dialect.first_line]
        self._rows = chain(data_rows, remaining_rows)

    def _iter_non_empty_rows(self) -> Iterator[NumberedRow]:
        return _resize_rows(self._rows, len(self.dialect.names))

    def iter_blocks(self, resolver: FormatResolver, workers: Workers) -> Iterator[Block]:
        names = list(self.dialect.names)
        row_count = 0
        value_count = 0
        block_row_count = max(MIN_BLOCK_ROW_COUNT, BLOCK_CELL_COUNT // len(names))
        for rows in batched(self._rows, block_row_count):
            width = max(len(names), *(len(cells) for _, cells in rows))
            row_count += len(rows)
            value_count += _count_values(rows)
            _validate_density(row_count * width, value_count)

            names = pad_or_truncate(names, width)
            dialect = self.dialect._replace(names=tuple(names))
            yield pack_rows(_resize_rows(rows, width), dialect, resolver)

    def _normalize_row(self, row: NumberedRow) -> NumberedRow:
        """Return `row` as a text file would give it, or raise DataError if none could hold it."""
        number, cells = row
        text = "".join(cells)
        if len(text) <= MAX_CELL_LENGTH and text.isprintable():
            return row
        if not all(map(is_valid_text, cells)):
            raise make_text_error(Location(self.unit, number))
        return number, [normalize_line_breaks(cell) if "\r" in cell else cell for cell in cells]


class _PaddedNumeral(str):
    """A numeral with a fourth decimal, which `str` removes again for a column name or an output."""

    __slots__ = ()

    def __str__(self) -> str:
        digits, _, suffix = self.rpartition("0")
        return digits + suffix


def make_number_cell(digits: str, suffix: str = "") -> str:
    """Return the cell for a number that the file stores as a number, and that `digits` spell.

    As text, 1.234 is a thousand times larger for a model of a file with decimal commas. But
    1.2340 has only one value, whatever the separators.

    >>> cell = make_number_cell("1.234", "%")
    >>> cell, str(cell)
    ('1.2340%', '1.234%')
    """
    return _PaddedNumeral(f"{digits}0{suffix}") if digits[-4:-3] == "." else digits + suffix


def _resize_rows(rows: Iterable[NumberedRow], width: int) -> Iterator[NumberedRow]:
    for number, cells in rows:
        yield number, cells if len(cells) == width else pad_or_truncate(cells, width)


def _count_values(rows: Iterable[NumberedRow]) -> int:
    return sum(len(cells) - cells.count("") for _, cells in rows)


def _validate_density(cell_count: int, value_count: int) -> None:
    if cell_count > max(MAX_SPARSE_CELL_COUNT, MAX_CELLS_PER_VALUE * value_count):
        raise DataError(
            "table_too_sparse",
            "the table spans {cell_count:,} cells, of which fewer than 1 in {limit} has a value: "
            "remove the cells or keys that do not belong to its columns",
            cell_count=cell_count,
            limit=MAX_CELLS_PER_VALUE,
        )
