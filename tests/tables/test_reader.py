"""Reading delimited files: row widths, line numbers, limits, encodings and compression."""

import gzip
import io
import pickle
import sys
import tracemalloc

import pytest

from purelogit.options import ReadOptions
from purelogit.tables.reader import parse_block
from purelogit.tables.sources import open_table, table_from
from purelogit.tables.table import RowLocator, build_table
from tests.support.cli import get_output, run_process
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.paths import ROOT
from tests.support.tables import (
    BODY,
    CLEAN_COLUMNS,
    CLEAN_TEXT,
    get_read_error,
    list_values,
    read_columns,
    read_data,
    read_records,
)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CLEAN_TEXT.replace("2.25,south,1", "2.25,south"), 3),
        (CLEAN_TEXT.replace("1.5,north,0", "1.5,north"), 2),
        ("1.5,north\n" + BODY, 1),
    ],
)
def test_short_row_is_rejected(text, line):
    error = get_read_error(text)
    assert (error.code, error.location.number) == ("too_few_cells", line)
    assert error.details["reason"].details["column"] == ("y" if line > 1 else "x3")
    assert get_suggested_options(error)["drop_lines"] == [line]
    assert read_columns(text, drop_lines=[line])


@pytest.mark.parametrize(
    ("text", "line", "cell_count", "options"),
    [
        (CLEAN_TEXT + "1,north,0,7\n", 6, 4, {"drop_lines": [6]}),
        ("dose,y\n" + BODY, 2, 3, {"skip": 1}),
        ("age,x\n31,1,0\n25,2,1\n47,3,1\n", 2, 3, {"skip": 1}),
    ],
)
def test_long_row_is_rejected(text, line, cell_count, options):
    error = get_read_error(text)
    assert (error.code, error.location.number) == ("too_many_cells", line)
    assert error.details["reason"].details["count"] == cell_count
    assert options.keys() <= get_suggested_options(error).keys()
    assert read_columns(text, **options)


@pytest.mark.parametrize(
    ("text", "invalid_lines"),
    [(CLEAN_TEXT.replace("2.25,", '2.25,"'), [3]), (CLEAN_TEXT.replace("south", '"south'), [3, 5])],
)
def test_unclosed_quote_is_rejected(text, invalid_lines):
    error = get_read_error(text)
    assert (error.code, str(error.location)) == ("unclosed_quote", "line 3")
    assert read_columns(text, drop_lines=invalid_lines)


def test_unmatched_quote_is_literal_in_tab_separated_text():
    assert read_columns('n\tsize\n1\t"big\n2\tsmall\n')["size"] == ['"big', "small"]


def test_line_numbers_count_from_the_start_of_the_file_across_chunks():
    rows = ['1,"two\nlines"\n\n'] * 9000 + ["2,plain\n"] * 30000
    table = read_data("Title\n\nx,note\n" + "".join(rows) + ",\n3,last")
    assert table.row_count == 39001
    locations = [table.where(row) for row in (0, 8999, 9000, 39000)]
    assert locations == ["line 4", "line 27001", "line 27004", "line 57005"]


def test_cell_length_is_limited():
    assert read_data(CLEAN_TEXT + f"1,{'x' * 131_072},0\n").row_count == 5
    error = get_read_error(CLEAN_TEXT + f"1,{'x' * 131_073},0\n")
    assert (error.code, error.details["limit"]) == ("cell_too_long", 131_072)


def test_line_length_is_limited():
    class InfiniteFile(io.StringIO):
        def read(self, size):
            return "x" * size

        readline = read

    error = get_read_error(InfiniteFile())
    assert (error.code, str(error.location)) == ("line_too_long", "line 1")


@pytest.mark.slow
def test_wide_table_is_read():
    names = [f"g{j}" for j in range(20_000)]
    rows = [",".join(str(i * j % 7) for j in range(20_000)) for i in range(4)]
    table = read_data("\n".join([",".join(names), *rows]))
    assert table.names == names
    assert list_values(table.column("G19998")) == [0, 6, 5, 4]


@pytest.mark.slow
def test_numbers_take_about_eight_bytes_per_cell(tmp_path):
    peaks = []
    for row_count in (20_000, 60_000):
        path = tmp_path / f"{row_count}.csv"
        path.write_text("a,b,c,d\n" + "1.25,NA,3.5,1\n" * row_count)
        tracemalloc.start()
        table_from(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / (40_000 * 4) < 11


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_encoding_other_than_utf8_must_be_specified(tmp_path, encoding):
    path = tmp_path / "data.csv"
    path.write_bytes("café,y\n1,0\n".encode(encoding))
    error = get_read_error(path)
    assert error.code == "invalid_encoding"
    assert "encoding" in get_suggested_options(error)
    assert table_from(path, encoding=encoding).names == ["café", "y"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "cp037"])
def test_file_of_many_chunks_is_read_in_any_encoding(tmp_path, encoding):
    path = tmp_path / "data.csv"
    path.write_bytes(("n,drink\n" + "1,café\n" * 25_000 + "2,thé\n").encode(encoding))
    table = table_from(path, encoding=encoding)
    assert table.column("drink").levels == ["café", "thé"]
    assert table.where(25_000) == "line 25002"


def test_line_feed_byte_inside_a_character_does_not_split_the_row(tmp_path):
    path = tmp_path / "data.csv"
    text = "上" * 50  # U+4E0A, which ends in the byte 0x0A
    path.write_bytes(("n,text\n" + f"1,{text}\n" * 3000).encode("utf-16-be"))
    assert table_from(path, encoding="utf-16-be").column("text").levels == [text]


def test_unknown_encoding_is_rejected(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text(CLEAN_TEXT)
    error = get_read_error(path, encoding="klingon")
    assert (error.code, error.details["name"]) == ("unknown_encoding", "klingon")


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis"])
def test_encoding_is_not_guessed_but_the_likely_ones_are_listed(encoding):
    content = "年代,y\n1,0\n".encode(encoding)
    error = get_read_error(io.BytesIO(content))
    assert [option.value for option in error.options] == ["cp1252", "gbk", "shift_jis", "utf-16"]
    assert table_from(io.BytesIO(content), encoding=encoding).names == ["年代", "y"]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|", " ", "    "])
@pytest.mark.parametrize("padding_count", [0, 140])
def test_quoted_cells_are_unchanged(delimiter, padding_count):
    lines = ["(3 rows)", "```", "```csv", "\\.", "---+---", " a  b\tc ", '"  "', "\ufeffx"]
    cells = [*(f"first\n{line}\nlast" for line in lines), "(3 rows)", "a   b\tc"]
    cells = ["plain" * 100] * padding_count + cells
    rows = ['1{}"{}"\n'.format(delimiter, cell.replace('"', '""')) for cell in cells]
    text = f"n{delimiter}text\n{''.join(rows)}(10 rows)\n"

    assert list_values(read_data(text).parse_texts("text")) == cells
    assert [record["text"] for _, record in read_records(text, categorical=["text"])] == cells


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('```\nx\n"(3 rows)"\nb\nb\n```\n', {"x": ["(3 rows)", "b", "b"]}),
        ("x y\n" + "1 2\n" * 3 + "(3 rows)\n", {"x": [1] * 3, "y": [2] * 3}),
        ('# of visits,"a, b"\n1,2\n3,4\n', {"# of visits": [1, 3], "a, b": [2, 4]}),
    ],
)
def test_only_unquoted_decorations_are_skipped(text, expected):
    assert read_columns(text) == expected


def test_standard_input_is_read():
    code = "from purelogit.tables.sources import table_from; print(table_from('-').row_count)"
    text = "\ufeff" + CLEAN_TEXT + BODY * 5000
    assert get_output(run_process([sys.executable, "-c", code], ROOT, text)).strip() == "20004"


@pytest.mark.parametrize("name", ["data.csv.GZ", "data.csv", "data.xlsx"])
@pytest.mark.parametrize("encode", [gzip.compress, bytes])
def test_format_is_recognized_by_content_not_by_name(tmp_path, name, encode):
    path = tmp_path / name
    path.write_bytes(encode(CLEAN_TEXT.encode()))
    assert read_columns(path) == CLEAN_COLUMNS


def test_corrupt_gzip_file_is_rejected(tmp_path):
    path = tmp_path / "data.csv.gz"
    compressed = gzip.compress(CLEAN_TEXT.encode())
    for content in (compressed[:-12], compressed[:10] + b"\xff" * 30):
        path.write_bytes(content)
        assert get_read_error(path).code == "invalid_gzip"


def test_open_binary_file_is_read_and_stays_open():
    file = io.BytesIO(CLEAN_TEXT.encode())
    assert read_columns(file) == CLEAN_COLUMNS
    assert not file.closed


def test_unbuffered_file_and_literal_text_are_rejected():
    with open(__file__, "rb", buffering=0) as file:
        assert get_read_error(file).code == "binary_file"
    with assert_raises_code("text_as_path"):
        table_from("a,b\n1,2\n")


@pytest.mark.parametrize(
    ("name", "value"), [("separator", "ab"), ("decimal", ";"), ("skip", -1), ("header", "no")]
)
def test_invalid_option_is_rejected_by_name(name, value):
    error = get_read_error(CLEAN_TEXT, **{name: value})
    assert (error.code, list(get_suggested_options(error))) == ("invalid_option", [name])


def test_blocks_can_be_parsed_in_another_process_and_merged():
    def copy_by_pickle(value):
        return pickle.loads(pickle.dumps(value))

    first_half = "1;0,5;north\n2;1;south\n"
    second_half = "3+;2;north\n\n1;NA;\n"
    text = "a;b;c\n" + first_half + second_half
    with open_table(io.StringIO(text), ReadOptions()) as reader:
        dialect = copy_by_pickle(reader.dialect)
        resolver = copy_by_pickle(reader.create_format_resolver([], None))
    with pytest.raises(AttributeError):
        dialect.delimiter = ","

    lines, buffers = parse_block(first_half, 2, dialect, resolver, str)
    later_lines, later_buffers = copy_by_pickle(parse_block(second_half, 4, dialect, resolver, str))
    for buffer, later_buffer in zip(buffers, later_buffers):
        buffer.extend(later_buffer)
    locate = RowLocator("line", [*lines, *later_lines])
    table = build_table(dialect.names, buffers, locate, resolver)
    assert {name: list_values(table.column(name)) for name in "abc"} == read_columns(text)
    assert table.where(3) == "line 6"
