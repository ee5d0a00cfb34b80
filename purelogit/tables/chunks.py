"""Reading a source once, as a series of small tables, each parsed by a model's saved formats.

The reader makes some decisions from a whole column or table. Three things carry those over:

- A chunk that raises an error is tried again with the rows that follow it. They may settle an
  ambiguous cell, or have more faults for the error to list.
- The number and date formats of one chunk are the defaults of the next.
- The search for header and totals rows also sees the first rows, and the sums of those between.
"""

from __future__ import annotations

__lazy_modules__ = [
    "copy",
    "purelogit.tables.column_positions",
    "purelogit.tables.containers",
    "purelogit.tables.declared_codes",
    "purelogit.tables.symbol_inference",
]

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from math import isfinite, nan
from typing import Protocol

from ..core.column_format import ColumnFormat
from ..core.errors import DataError, Diagnostic, Option
from ..core.model import Model
from ..core.type_aliases import Vector
from ..options import ReadOptions
from ..parallel import SERIAL
from .cell_buffer import CellBuffer, pack_numbers
from .column_parser import FormatResolver
from .column_positions import resolve_positional_names
from .columns import NumericColumn, make_name_key
from .containers import read_container_columns
from .declared_codes import describe_unmatched_codes
from .reader import Block, TableReader, merge_blocks
from .sources import is_file, open_table
from .symbol_inference import is_quantity
from .table import RowLocator, Table, build_table, fill_blank_names

CHUNK_CELL_COUNT = 1 << 18  # 2 MB of numbers
MIN_CHUNK_ROW_COUNT = 1 << 10  # with fewer, the fixed cost of each column would dominate
MAX_CHUNK_ROW_COUNT = 1 << 14  # which bounds a chunk of a few long texts
MAX_RETRY_FACTOR = 32  # a chunk that fails grows to at most this multiple of its size
INSPECTED_CELL_COUNT = 5  # of a column of text, to see if it may hold numbers
UNMATCHED_CODE_NOTE = "unmatched_missing_code"
TWO_READINGS = r"[.,]\d{3}(?!\d)"  # the pattern of a number such as 1,234

type NamedCells = list[tuple[str, CellBuffer]]


class TableConsumer(Protocol):
    """Takes the rows of a source in order, for its `model`."""

    model: Model

    def add_table(self, table: Table) -> Mapping[str, NumericColumn]:
        """Use the rows of `table`, and return the columns that were parsed as numbers or dates.

        A call that raises DataError must change nothing, since its rows may be passed again.
        """


def stream_tables(
    data: object, options: ReadOptions, consumers: Sequence[TableConsumer]
) -> list[Diagnostic]:
    """Pass every row of `data` to each consumer, and return the reader's notes for the first.

    `data` is anything that `read_table` takes. A container is in memory, so it is one table.
    """
    if not is_file(data):
        return _pass_container(data, options, consumers)
    with open_table(data, options, consumers[0].model.scorer.required_columns) as reader:
        streams = [_ChunkStream(reader, consumer) for consumer in consumers]
        resolver = _combine_resolvers([stream.formats.resolver for stream in streams])
        for block in reader.iter_blocks(resolver, SERIAL):
            for stream in streams:
                stream.add_block(block)
        for stream in streams:
            stream.pass_chunk(is_last=True)
    return streams[0].list_notes()


def _pass_container(
    data: object, options: ReadOptions, consumers: Sequence[TableConsumer]
) -> list[Diagnostic]:
    resolvers = [FormatResolver(options, each.model.design.column_formats) for each in consumers]
    names, buffers = read_container_columns(data, _combine_resolvers(resolvers).nan_by_missing_code)
    locate = RowLocator("row", range(1, len(buffers[0]) + 1 if buffers else 1))
    tables = [build_table(names, buffers, locate, resolver) for resolver in resolvers]
    for consumer, table in zip(consumers, tables):
        consumer.add_table(table)
    return tables[0].diagnostics


def _combine_resolvers(resolvers: Sequence[FormatResolver]) -> FormatResolver:
    """Return a resolver under which the reader parses only the cells that all `resolvers` would."""
    if len(resolvers) == 1:
        return resolvers[0]
    combined = copy(resolvers[0])
    combined.is_point_decimal = all(resolver.is_point_decimal for resolver in resolvers)
    combined.nan_by_missing_code = {
        code: nan
        for code in combined.nan_by_missing_code
        if all(code in resolver.nan_by_missing_code for resolver in resolvers)
    }
    return combined


class _ChunkStream:
    """Collects the blocks of `reader` into tables for one `consumer`."""

    def __init__(self, reader: TableReader, consumer: TableConsumer) -> None:
        self._reader = reader
        self._consumer = consumer
        self._names = reader.names
        if not reader.dialect.has_header:
            self._names = resolve_positional_names(consumer.model, reader.names, reader.sample_rows)
        self.formats = _FormatTracker(reader, self._names, consumer.model.design.column_formats)
        self._earlier_rows = _RowSummary()
        self._notes: list[Diagnostic] = []
        self._unmatched_codes: Sequence[object] | None = None

        row_count = CHUNK_CELL_COUNT // max(1, len(reader.dialect.names))
        self._chunk_row_count = min(max(row_count, MIN_CHUNK_ROW_COUNT), MAX_CHUNK_ROW_COUNT)
        self._required_row_count = self._chunk_row_count
        self._pending_blocks: list[Block] = []
        self._pending_row_count = 0

    def add_block(self, block: Block) -> None:
        """Take the next `block`, after passing on the earlier ones if they fill a chunk."""
        line_numbers, _ = block
        if not line_numbers:
            return
        if self._pending_row_count >= self._required_row_count:
            # A short block is probably the last, and a few rows alone could mislead the parser.
            previous_line_numbers, _ = self._pending_blocks[-1]
            if 2 * len(line_numbers) > len(previous_line_numbers):
                self.pass_chunk(is_last=False)
        self._pending_blocks.append(block)
        self._pending_row_count += len(line_numbers)

    def pass_chunk(self, *, is_last: bool) -> None:
        """Pass the pending rows to the consumer, or keep them if more rows may resolve an error."""
        blocks = self._pending_blocks
        try:
            table, cells_by_name = self._build_checked_table(is_last)
            columns = self._consumer.add_table(table)
        except DataError:
            if is_last or self._pending_row_count >= MAX_RETRY_FACTOR * self._chunk_row_count:
                raise
            self._required_row_count = 2 * self._pending_row_count
            return
        self.formats.update(columns, cells_by_name)
        self._record_notes(table)
        if not is_last:
            self._earlier_rows.add_rows(blocks[0], table, cells_by_name)
        self._pending_blocks = []
        self._pending_row_count = 0
        self._required_row_count = self._chunk_row_count

    def list_notes(self) -> list[Diagnostic]:
        """Return the notes on the whole source."""
        notes = list(self._notes)
        if self._unmatched_codes:
            notes.append(describe_unmatched_codes(self._unmatched_codes))
        return [*notes, *self._reader.diagnostics]

    def _build_checked_table(self, is_last: bool) -> tuple[Table, NamedCells]:
        """Return the table of the pending rows, or raise DataError if one of them is not data."""
        blocks = self._pending_blocks
        resolver = self.formats.resolver
        earlier_blocks = self._earlier_rows.list_blocks()
        if not earlier_blocks:
            return self._build_table(blocks, resolver)
        if is_last or _may_have_non_data_rows(blocks, self._names):
            self._build_table([*earlier_blocks, *blocks], resolver)
        unchecked_resolver = copy(resolver)
        unchecked_resolver.options = replace(resolver.options, all_rows=True)
        return self._build_table(blocks, unchecked_resolver)

    def _build_table(
        self, blocks: list[Block], resolver: FormatResolver
    ) -> tuple[Table, NamedCells]:
        reader = self._reader
        line_numbers, buffers = merge_blocks(map(_copy_block, blocks), len(reader.dialect.names))
        names = [*self._names, *reader.list_names(len(buffers))[len(self._names) :]]
        table = build_table(names, buffers, RowLocator(reader.unit, line_numbers), resolver)
        return table, list(zip(fill_blank_names(names), buffers))

    def _record_notes(self, table: Table) -> None:
        if self._unmatched_codes is None:  # the other notes are about the start of the file
            self._notes = [note for note in table.diagnostics if note.code != UNMATCHED_CODE_NOTE]
            self._unmatched_codes = table.unmatched_codes
        self._unmatched_codes = [
            code for code in self._unmatched_codes if code in table.unmatched_codes
        ]


class _FormatTracker:
    """The formats of a file's columns: the `saved_formats`, as far as its cells have kept them.

    Attributes:
        resolver: What decides the formats of the next chunk.
    """

    def __init__(
        self, reader: TableReader, names: Sequence[str], saved_formats: Mapping[str, ColumnFormat]
    ) -> None:
        self._create_resolver = partial(reader.create_format_resolver, names)
        self._formats = dict(saved_formats)
        self._ambiguous_names: set[str] = set()  # of columns with a cell that has two readings
        self.resolver = self._create_resolver(self._formats)

    def update(self, columns: Mapping[str, NumericColumn], cells_by_name: NamedCells) -> None:
        """Adopt the formats of `columns`, or raise DataError if one would change earlier rows."""
        texts_by_key = {make_name_key(name): cells.text_segments for name, cells in cells_by_name}
        has_changed = False
        for name, column in columns.items():
            texts = texts_by_key.get(make_name_key(name))
            if not texts:  # plain numbers, which are the same in every format
                continue
            column_format = column.column_format
            earlier_format = self.resolver.get_saved_format(name)
            if name in self._ambiguous_names:
                self._check_same_reading(name, earlier_format, column_format)
            elif column_format.date_order or any(map(re.compile(TWO_READINGS).search, texts)):
                self._ambiguous_names.add(name)
            if vars(column_format) != vars(earlier_format):
                self._formats[name] = column_format
                has_changed = True
        if has_changed:
            self.resolver = self._create_resolver(self._formats)

    def _check_same_reading(self, name: str, earlier: ColumnFormat, later: ColumnFormat) -> None:
        options = self.resolver.options
        if earlier.date_order != later.date_order and not options.date_order:
            option = Option("date_order")
        elif earlier.decimal_separator != later.decimal_separator and not options.decimal:
            option = Option("decimal")
        else:
            return
        raise DataError(
            "late_format_change",
            "the later rows of column {name} show another format than the one in which its earlier "
            "rows were read: specify the format with {option}",
            name=name,
            option=option,
        )


class _RowSummary:
    """Stands for the rows before a chunk: the first block, and one row with the others' sums."""

    def __init__(self) -> None:
        self._first_block: Block | None = None
        self._sums: list[float] = []

    def list_blocks(self) -> list[Block]:
        """Return the blocks to put before the next chunk, which are none before the first."""
        if self._first_block is None:
            return []
        return [self._first_block, ([0], [pack_numbers([total or nan]) for total in self._sums])]

    def add_rows(self, first_block: Block, table: Table, cells_by_name: NamedCells) -> None:
        """Add the rows of `table`, which starts with `first_block`."""
        start = 0
        if self._first_block is None:
            self._first_block = first_block
            start = len(first_block[0])
        self._sums += [0.0] * (len(cells_by_name) - len(self._sums))
        for j, (name, cells) in enumerate(cells_by_name):
            values = _parse_quantities(table, name, cells)[start:]
            total = sum(values)
            self._sums[j] += total if isfinite(total) else sum(filter(isfinite, values))


def _may_have_non_data_rows(blocks: Sequence[Block], names: Sequence[str]) -> bool:
    """Return False if no cell shows a subtotal or a repeated header, which saves a search."""
    # Any one column shows a repeated header, and a long name is the least likely to be in a cell.
    name = max(names, key=len)
    for _, buffers in blocks:
        texts = (text for cells in buffers for text in cells.text_segments)
        if any("total" in text.lower() for text in texts):
            return True
        if any(name in text for text in buffers[names.index(name)].text_segments):
            return True
    return False


def _parse_quantities(table: Table, name: str, cells: CellBuffer) -> Vector:
    """Return the numbers of the column `name`, or none unless its `cells` are all numbers."""
    if not cells.text_segments:
        return cells.parse_numbers(".", ()) or ()
    if any(map(is_quantity, cells.get_first_labels(INSPECTED_CELL_COUNT))):
        with suppress(DataError):  # reported if the model uses the column
            if isinstance(column := table.column(name), NumericColumn):
                return column.values
    return ()


def _copy_block(block: Block) -> Block:
    """Return a copy of `block` for `merge_blocks`, which modifies the arrays that it is given."""
    line_numbers, buffers = block
    copies = [CellBuffer(norm=cells.norm) for cells in buffers]
    for cells, cells_copy in zip(buffers, copies):
        cells_copy.segments = [segment[:] for segment in cells.segments]
        cells_copy.number_spellings = frozenset(cells.number_spellings)
    return line_numbers, copies
