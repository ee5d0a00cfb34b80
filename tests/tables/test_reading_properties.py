"""Properties of the reader: round trips, robustness, and fast paths that equal the general ones."""

import csv
import io
import math
from contextlib import suppress

from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

from purelogit import DataError
from purelogit.core.column_format import ColumnFormat
from purelogit.options import ReadOptions
from purelogit.tables.cell_buffer import parse_float_literals
from purelogit.tables.columns import ColumnType
from purelogit.tables.delimiters import split_columns, split_rows
from purelogit.tables.reader import read_lines
from tests.support.tables import list_values, read_columns, read_data, read_records

NAMES = ["age", "dose (mg)", "Größe", "y", "a,b", "per;cent", "体重"]
LEVELS_WITH_DELIMITERS = ["a,b", "x;y", "p|q"]
LEVELS = [
    "north",
    "New York",
    *LEVELS_WITH_DELIMITERS,
    'say "hi"',
    "two\nlines",
    "é",
    "10-19",
    "None",
]
# At most two decimals, since a number such as 1,234 is ambiguous.
NUMBERS = st.integers(-(10**6), 10**6).map(lambda n: n / 100) | st.integers(-99, 99).map(float)

TOKENS = [*',;\t| "\n\r#.-01a', "1,234", "NA", "Total", "inf", "12 mg", "sep=", "# ", "x,y\n"]
TEXTS = st.text() | st.lists(st.sampled_from(TOKENS), max_size=40).map("".join)

SIMPLE_CELLS = st.sampled_from(['"a"', "1", "b", "-2.5", '"1"'])
SIMPLE_ROWS = st.lists(st.tuples(SIMPLE_CELLS, SIMPLE_CELLS), min_size=1, max_size=3)
IRREGULAR_CELLS = st.lists(st.sampled_from([*'" \t1,\n', '"a"', '""']), max_size=3).map("".join)
FLOAT_LITERALS = st.floats(-1e15, 1e15).map(repr) | st.sampled_from(
    ["", "NA", " ?", "nan", "٣", " 1 "]
)


@st.composite
def tables(draw):
    """Draw two to five columns. The first has only numbers, so that no row is empty."""
    inner_row_count = draw(st.integers(0, 10))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    columns = {}
    for name in names:
        values = draw(st.sampled_from([NUMBERS, st.sampled_from(LEVELS)])) if columns else NUMBERS
        inner_values = st.none() | values if columns else values
        inner = draw(st.lists(inner_values, min_size=inner_row_count, max_size=inner_row_count))
        columns[name] = [draw(values), *inner, draw(values)]
    return columns


@st.composite
def cell_formatters(draw, delimiter):
    """Draw a function that formats a value as a cell of a file with this `delimiter`."""
    is_whitespace = " " in delimiter
    decimal_separator = "." if delimiter == "," else draw(st.sampled_from(".,"))
    should_quote_all = draw(st.booleans())
    padding = draw(st.sampled_from(["{}", " {}", " {} "]))
    missing_code = "NA" if is_whitespace else draw(st.sampled_from(["", "NA"]))

    def format_cell(value):
        text = missing_code if value is None else value
        if isinstance(value, float):
            text = repr(value).removesuffix(".0").replace(".", decimal_separator)
        has_special_character = any(character in text for character in (delimiter[0], '"', "\n"))
        has_other_delimiter = is_whitespace and text in LEVELS_WITH_DELIMITERS
        if should_quote_all or has_special_character or has_other_delimiter:
            text = '"' + text.replace('"', '""') + '"'
        return padding.format(text)

    return format_cell


@st.composite
def files(draw):
    """Draw a table's columns, and its text in a random dialect."""
    columns = draw(tables())
    rows = [list(row) for row in zip(*columns.values())]
    has_header = draw(st.booleans())
    if not has_header:
        columns = {f"x{number}": values for number, values in enumerate(columns.values(), 1)}
    elif draw(st.booleans()):
        rows = [["", *columns]] + [[str(index), *row] for index, row in enumerate(rows)]
    else:
        rows.insert(0, list(columns))

    delimiter = draw(st.sampled_from([",", ";", "\t", "|", " ", "    "]))
    format_cell = draw(cell_formatters(delimiter))
    row_suffix = draw(st.sampled_from(["", delimiter]))
    lines = [delimiter.join(map(format_cell, row)) + row_suffix for row in rows]
    for _ in range(draw(st.integers(0, 2))):
        empty_line = draw(st.sampled_from(["", "  ", delimiter * len(columns)]))
        lines.insert(draw(st.integers(0, len(lines))), empty_line)
    if has_header:
        titles = draw(st.sampled_from([[], ["Results"], ["Trial of May", ""], ["# a, b", "# c"]]))
        lines = titles + lines

    line_ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    byte_order_mark = draw(st.sampled_from(["", "\ufeff"]))
    final_ending = draw(st.sampled_from(["", line_ending]))
    return columns, byte_order_mark + line_ending.join(lines) + final_ending


@given(files())
def test_table_round_trips_in_any_dialect(file):
    columns, text = file
    assert read_columns(text) == columns


@given(TEXTS)
def test_any_text_gives_a_table_or_a_data_error(text):
    with suppress(DataError):
        table = read_data(text)
        for name in table.names:
            table.infer_type(name)
        table.validate_columns(table.names)
        read_records(text, table.names)


@given(st.lists(TEXTS.map(lambda text: text.replace("\0", "")), min_size=1, max_size=8))
def test_quoted_cells_round_trip(cells):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("i", "v"), *enumerate(cells)])
    table = read_data(file.getvalue(), separator=",", header=True, all_rows=True)

    parse_label = ColumnFormat().parse_label
    expected = [parse_label(cell.replace("\r\n", "\n").replace("\r", "\n")) for cell in cells]
    assert list(map(parse_label, list_values(table.parse_texts("v")))) == expected
    assert table.infer_type("v") in (
        ColumnType.NUMERIC,
        ColumnType.CATEGORICAL,
        ColumnType.DATE,
        ColumnType.DURATION,
        ColumnType.EMPTY,
    )


def split_both_ways(rows, delimiter):
    """Return the stripped rows from the fast path, or None, and those from the general path."""
    text = "".join(delimiter.join(row) + "\n" for row in rows)
    general_rows = [[cell.strip() for cell in cells] for _, cells in split_rows(text, delimiter)]
    columns = split_columns(text, delimiter, 2)
    if columns is None:
        return None, general_rows
    return [[cell.strip() for cell in row] for row in zip(*columns)], general_rows


@given(SIMPLE_ROWS, st.tuples(IRREGULAR_CELLS, IRREGULAR_CELLS), st.sampled_from(", \t"))
@example([("1", "1")], ('"b', 'b"'), ",")
@example([("1", "1")], ("1,1,1\n1\n1", "1"), ",")
@example([("1", "1")], ('"a""a"', "1"), ",")
def test_split_columns_agrees_with_split_rows(rows, irregular_row, delimiter):
    fast_rows, general_rows = split_both_ways(rows, delimiter)
    assert fast_rows == general_rows
    fast_rows, general_rows = split_both_ways([*rows, irregular_row], delimiter)
    assert fast_rows in (general_rows, None)


@given(st.lists(FLOAT_LITERALS, min_size=1, max_size=3))
def test_parse_float_literals_agrees_with_parse_number(cells):
    expected = list(map(ColumnFormat(decimal_separator=".").parse_number, cells))
    assert repr(parse_float_literals(cells)) == repr(expected)  # as text, NaN equals NaN
    for other_cell in ("Nan", "1_000", "infinity", "1e999", "0x1", "1,5"):
        assert parse_float_literals([*cells, other_cell]) is None


@given(st.text("a\r\n"), st.integers(1, 4))
def test_line_endings_do_not_depend_on_the_chunk_length(text, length):
    file = io.StringIO(text + "a", newline="")
    chunks = list(iter(lambda: read_lines(file, length, 1, ReadOptions()), ""))
    assert "".join(chunks) == io.StringIO(text + "a\n", newline=None).read()


@settings(max_examples=10)
@example([None], ())
@given(st.lists(st.none() | NUMBERS, max_size=8), st.sampled_from([(), ("7",)]))
def test_norm_from_the_reader_is_that_of_the_values(last_values, missing):
    values = [7.0, *range(10, 12_000), *last_values]  # several blocks, of a file or a container
    text = "".join(f"{'NA' if x is None else x},a\n" for x in values)
    for source in (f"x,y\n{text}", {"x": values}):
        column = read_data(source, missing=missing).column("x")
        expected_rows = [row for row, x in enumerate(column.values) if math.isnan(x)]
        assert column.find_missing_rows() == expected_rows
        if not missing:
            assert column.norm == approx(math.hypot(*column.values), nan_ok=True)
