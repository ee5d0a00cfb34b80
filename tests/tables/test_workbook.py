"""Reading .xlsx workbooks: cell types, number formats, sheets, limits and damage."""

import gzip
import io
import random
import re
import sys
from contextlib import suppress
from xml.etree import ElementTree

import pytest

from purelogit import DataError
from purelogit.tables import xml_archive
from tests.support.cli import get_output, run_process
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.paths import ROOT
from tests.support.tables import (
    CLEAN_COLUMNS,
    CLEAN_TEXT,
    get_read_error,
    read_columns,
    read_data,
    read_rows,
)
from tests.support.workbooks import (
    NAMESPACE,
    build_archive,
    build_parts,
    build_workbook,
    format_rows,
)

CLEAN_ROWS = [list(CLEAN_COLUMNS), *zip(*CLEAN_COLUMNS.values())]
CLEAN_PARTS = build_parts({"Data": format_rows(CLEAN_ROWS)})
SHEET_PATH = "xl/worksheets/0.xml"
NEEDS_CALCULATION = '<calcPr fullCalcOnLoad="1"/>'


def read_cell(cell, **keywords):
    """Return the text that the reader gives to the XML `cell`."""
    ((_, cells),) = read_rows(build_workbook([["n", "value"], [1, cell]], **keywords), header=True)
    return cells[1]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('<c t="s"><v>0</v></c>', "plain"),
        ('<c t="s"><v>1</v></c>', "rich text"),
        ('<c t="s"><v>2</v></c>', "東京"),
        ('<c t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c>', "ab"),
        ("a_x000D_\nb _x005F_x0041_ _xD83D__xDE00_", "a\nb _x0041_ 😀"),
        ('<c t="b"><v>1</v></c>', "TRUE"),
        ('<c t="b"><v>0</v></c>', "FALSE"),
        ('<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', "#DIV/0!"),
        ('<c t="d"><v>2024-03-17T09:30:00</v></c>', "2024-03-17T09:30:00"),
        ("<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>", "0.3"),
        ("<c><f>A1*0</f><v>0</v></c>", "0"),
        ('<c t="str"><f>A1</f><v>text</v></c>', "text"),
        ('<c t="str"><f>""</f><v></v></c>', ""),
        ("<c><v>1234567890123456789</v></c>", "1234567890123456789"),
        ("<c><v>1.25E-2</v></c>", "0.0125"),
        (1.234, "1.234"),
    ],
)
def test_cell_has_the_text_of_its_value(cell, expected):
    strings = (
        "<si><t>plain</t></si>"
        "<si><r><rPr><b/></rPr><t>rich </t></r><r><t>text</t></r></si>"
        "<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si>"
    )
    assert read_cell(cell, strings=strings) == expected


@pytest.mark.parametrize(
    ("number_format", "value", "expected"),
    [
        (9, 0.089, "8.9%"),
        (10, -0.08125, "-8.125%"),
        ("0.0\\ %;[Red]-0.0\\ %", 0.07, "7%"),
        ('0.0"%"', 8.9, "8.9"),
        ("0\\%", 8.9, "8.9"),
        (14, 45368, "2024-03-17"),
        (31, 45368, "2024-03-17"),
        (22, 45368.3958333333, "2024-03-17 09:30:00"),
        ("DD/MM/YYYY", 59, "1900-02-28"),
        ("DD/MM/YYYY", 61, "1900-03-01"),
        ("DD/MM/YYYY", -1, "1899-12-29"),
        ("DD/MM/YYYY", 1e9, "1000000000"),
        ('[$-804]yyyy"年"m"月";@', 45352, "2024-03-01"),
        ("yyyy-mm-dd hh:mm:ss.000", 45368.5, "2024-03-17 12:00:00"),
        (20, 0.3958333333, "9:30"),
        (20, 45368.5, "2024-03-17 12:00:00"),
        ("hh:mm:ss AM/PM", 0.3958333333, "09:30:00"),
        ("mm:ss.0", 1.5 / 86400, "0:00:01.500"),
        (46, 400.5, "9612:00:00"),
        ("[mm]", -0.5, "-12:00"),
        (4, 1234.5678, "1234.5678"),
        ("[Red]General", 45368, "45368"),
        ('General" days"', 3, "3"),
        ("0.00E+00", 45368, "45368"),
        ("#,##0\\ [$USD]_m", 45368, "45368"),
        ("0 mm", 12, "12"),
    ],
)
def test_number_format_decides_the_kind_of_value(number_format, value, expected):
    assert read_cell(f'<c s="1"><v>{value}</v></c>', formats=[number_format]) == expected


@pytest.mark.parametrize(("serial", "expected"), [(0, "1904-01-01"), (43906, "2024-03-17")])
def test_1904_date_system_is_applied(serial, expected):
    settings = '<workbookPr date1904="1"/>'
    assert read_cell(f'<c s="1"><v>{serial}</v></c>', formats=[14], settings=settings) == expected


@pytest.mark.parametrize("value", ["", "<v/>", "<v>0</v>"])
def test_formula_without_a_result_is_rejected(value):
    rows = [["x", "y"], [1, 5], [2, f"<c><f>A3</f>{value}</c>"]]
    error = get_read_error(build_workbook(rows, settings=NEEDS_CALCULATION))
    assert (error.code, str(error.location)) == ("uncalculated_formula", "line 3, column B")
    columns = read_columns(build_workbook(rows, settings=NEEDS_CALCULATION), drop_lines=[3])
    assert columns == {"x": [1], "y": [5]}


def test_zero_among_other_results_is_no_placeholder():
    rows = [["x", "y"], [0, "<c><f>A2</f><v>0</v></c>"], [2, "<c><f>A3</f><v>2</v></c>"]]
    assert read_columns(build_workbook(rows, settings=NEEDS_CALCULATION))["y"] == [0, 2]


def test_error_cell_is_located_by_the_row_of_the_sheet():
    rows = [["Trial"], [], *CLEAN_ROWS, ['<c t="e"><v>#REF!</v></c>', "north", 1]]
    assert str(get_read_error(build_workbook(rows)).location) == "line 8, column dose"


def test_sparse_cells_keep_their_columns_and_rows():
    rows = format_rows([[None, "a", "two\nlines", "c"], [None, 1, 2, 3]])
    rows += '<row r="7"><c r="B7"><v>4</v></c><c r="D7"><v>5</v></c><c r="XFD7" s="0"/></row>'
    rows += '<row r="9"><c r="C9"><v>6</v></c></row>'
    expected = {"a": [1, 4, None], "two lines": [2, None, 6], "c": [3, 5, None]}
    assert read_columns(build_workbook(rows)) == expected
    assert read_data(build_workbook(rows)).where(2) == "line 9"


def test_title_margin_and_empty_rows_are_skipped():
    rows = [["Trial"], [], *([None] * 4 + list(row) for row in CLEAN_ROWS + CLEAN_ROWS[1:] * 2)]
    rows.insert(5, [None, " "])
    expected = {name: values * 3 for name, values in CLEAN_COLUMNS.items()}
    assert read_columns(build_workbook(rows)) == expected


@pytest.mark.slow
def test_comment_in_a_late_row_is_an_overflow_column():
    rows = [["x", "y"], *([i, i % 2] for i in range(5000)), [7, 1, None, "checked"]]
    table = read_data(build_workbook(rows))
    assert [str(table.infer_type(name)) for name in table.names[1:]] == ["numeric", "overflow"]
    assert read_rows(build_workbook(rows))[-1] == (5002, ["7", "1"])


def test_strict_namespace_prefixes_and_gzip_are_accepted():
    strict_namespace = "http://purl.oclc.org/ooxml/spreadsheetml/main"
    parts = {path: xml.replace(NAMESPACE, strict_namespace) for path, xml in CLEAN_PARTS.items()}
    parts[SHEET_PATH.upper()] = parts.pop(SHEET_PATH).encode("utf-16")
    content = gzip.compress(build_archive(parts).read())
    assert read_columns(io.BytesIO(content)) == CLEAN_COLUMNS


def test_only_sheet_with_data_is_the_default():
    sheets = {"Empty": '<row><c s="0"/></row>', "Data": format_rows(CLEAN_ROWS), "Last": ""}
    assert read_columns(build_archive(build_parts(sheets))) == CLEAN_COLUMNS
    assert get_read_error(build_workbook("")).code == "empty_file"


def test_several_sheets_with_data_require_the_sheet_option():
    parts = build_parts({"Notes": format_rows([["Trial"]]), "Data": format_rows(CLEAN_ROWS)})
    error = get_read_error(build_archive(parts))
    assert (error.code, get_suggested_options(error)) == ("ambiguous_sheet", {"sheet": "Notes"})
    assert read_columns(build_archive(parts), sheet="DATA") == CLEAN_COLUMNS
    assert get_read_error(build_archive(parts), sheet="Other").code == "unknown_sheet"
    assert get_read_error(CLEAN_TEXT, sheet="Data").code == "sheet_without_workbook"


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ("<row>" + "<a>" * 64 + "</a>" * 64 + "</row>", "nesting_too_deep"),
        ("<row><c><v>abc</v></c></row>", "invalid_workbook"),
        ('<row><c t="s"><v>3</v></c></row>', "invalid_workbook"),
        ('<row><c r="AAAA1"><v>3</v></c></row>', "invalid_workbook"),
        ('<row r="2"/><row r="1"><c><v>3</v></c></row>', "invalid_workbook"),
        ("<row>", "invalid_workbook"),
        (format_rows([["a_x0000_"]]), "invalid_text_cell"),
    ],
    ids=["nesting", "number", "string", "column", "row order", "XML", "NUL"],
)
def test_invalid_sheet_is_rejected(rows, code):
    assert get_read_error(build_workbook(rows)).code == code


def test_parts_at_default_paths_need_no_relationship():
    rows = format_rows([["site", "day"], ['<c t="s"><v>0</v></c>', '<c s="1"><v>45000</v></c>']])
    parts = build_parts({"Data": rows}, strings="<si><t>north</t></si>", formats=[14])
    del parts["_rels/.rels"]
    parts["xl/sharedStrings.xml"] = parts.pop("xl/strings.xml")
    links_path = "xl/_rels/workbook.xml.rels"
    parts[links_path] = re.sub('<Relationship Id="id[12]".*?>', "", parts[links_path])
    assert read_rows(build_archive(parts), header=True) == [(2, ["north", "2023-03-15"])]


def test_negative_string_index_is_rejected():
    workbook = build_workbook([['<c t="s"><v>-1</v></c>']], strings="<si><t>north</t></si>")
    assert get_read_error(workbook).code == "invalid_workbook"


def test_document_type_is_rejected():
    document_type = '<?xml version="1.0"?><!-- <a> --><!DOCTYPE a [<!ENTITY b "c">]>'
    parts = CLEAN_PARTS | {SHEET_PATH: document_type + CLEAN_PARTS[SHEET_PATH]}
    assert get_read_error(build_archive(parts)).code == "invalid_workbook"


@pytest.mark.parametrize(
    ("limit", "rows"),
    [
        ("MAX_UNPACKED_SIZE", "<row/>" * 20_000),
        ("MAX_ELEMENT_SIZE", f"<row>{'<c/>' * 40_000}</row>"),
        ("MAX_UNPACKED_SIZE", '<row><c t="s"><v>0</v></c></row>' * 200),
        ("MIN_RATIO_CHECKED_SIZE", " " * 1_000_000),
    ],
    ids=["part", "row", "repeated string", "compression ratio"],
)
def test_unpacked_size_is_limited(monkeypatch, limit, rows):
    monkeypatch.setattr(xml_archive, limit, 100_000)
    workbook = build_workbook(rows, strings=f"<si><t>{'a' * 1000}</t></si>")
    assert get_read_error(workbook).code == "workbook_too_large"


@pytest.mark.slow
def test_damaged_archive_gives_a_table_or_a_data_error(tmp_path):
    content = build_archive(CLEAN_PARTS).read()
    generator = random.Random(0)
    for index in range(4, len(content)):
        damaged = content[:index] + generator.randbytes(2) + content[index + 2 :]
        (tmp_path / "data.xlsx").write_bytes(damaged)
        with suppress(DataError):
            assert read_columns(tmp_path / "data.xlsx") == CLEAN_COLUMNS
    assert get_read_error(io.BytesIO(content[:-30])).code == "invalid_workbook"


@pytest.mark.parametrize("chunk_size", [100, 101, 137, 1 << 14])
@pytest.mark.parametrize("depth", [1, 2])
def test_streamed_elements_equal_those_of_the_whole_tree(monkeypatch, chunk_size, depth):
    monkeypatch.setattr(xml_archive, "CHUNK_SIZE", chunk_size)
    text = f"<a><b/><b><c>1</c><c/></b><d>{format_rows(CLEAN_ROWS)}</d><e/><f><g>2</g></f></a>"
    archive = xml_archive.XmlArchive(build_archive({"part.xml": text}))
    expected = ElementTree.fromstring(text).findall("/".join("*" * depth))
    actual = list(archive.iter_elements("part.xml", depth))
    assert list(map(ElementTree.tostring, actual)) == list(map(ElementTree.tostring, expected))


@pytest.mark.parametrize("padding", [0, 40_000], ids=["in one chunk", "across chunks"])
@pytest.mark.parametrize("is_last", [False, True])
def test_nesting_limit_is_exact(padding, is_last):
    def list_elements(level_count):
        nested = "<a>" * (level_count - 1) + " " * padding + "</a>" * (level_count - 1)
        parts = {"part.xml": f"<a>{nested}{'' if is_last else '<b/>'}</a>"}
        archive = xml_archive.XmlArchive(build_archive(parts))
        return list(archive.iter_elements("part.xml", depth=2))

    assert len(list_elements(xml_archive.MAX_DEPTH)) == 1
    with assert_raises_code("nesting_too_deep"):
        list_elements(xml_archive.MAX_DEPTH + 1)


UNACCELERATED_SCRIPT = """
import sys
sys.modules["_elementtree"] = None
from purelogit.tables.xml_archive import XmlArchive
from xml.etree.ElementTree import ParseError

with open(sys.argv[1], "rb") as file:
    archive = XmlArchive(file)
    print(*[element.text for element in archive.iter_elements("complete.xml", depth=1)])
    try:
        list(archive.iter_elements("truncated.xml", depth=1))
    except ParseError:
        print("rejected")
"""


def test_parts_are_read_without_the_c_accelerator_of_element_tree(tmp_path):
    parts = {"complete.xml": "<a><b>1</b><b>2</b></a>", "truncated.xml": "<a><b>1</b>"}
    path = tmp_path / "parts.zip"
    path.write_bytes(build_archive(parts).getvalue())
    process = run_process([sys.executable, "-c", UNACCELERATED_SCRIPT, path], ROOT)
    assert get_output(process).splitlines() == ["1 2", "rejected"]
