"""No spreadsheet finds a formula in the CSV that is written, whatever delimiter it expects."""

import pytest

from purelogit.tables.csv_writer import format_csv_row
from tests.support.workbooks import convert_with_libreoffice

ESCAPED_CELLS = {
    "=5": "'=5",
    "@5": "'@5",
    "-1+A1": "'-1+A1",
    "ok;=1+1;z": "ok;'=1+1;z",
    ";+A1": ";'+A1",
    "a; =1+1;": "a;' =1+1;",
    'a;"=1+1";': '"a;\'""=1+1"";"',
    "a\t=1+1\tb": '"a\t\'=1+1\tb"',
    "a\n=1+1;b": '"a\n\'=1+1;b"',
}


@pytest.mark.parametrize("cell", ESCAPED_CELLS)
def test_formula_is_escaped(cell):
    assert format_csv_row(["1", cell, "2"]) == f"1,{ESCAPED_CELLS[cell]},2"


@pytest.mark.parametrize("cell", ["-5", "+1.5", "-1e-3", "-8.9%", "-$5", "-", "a;b", "1;-2", "a=b"])
def test_number_and_plain_text_are_unchanged(cell):
    assert format_csv_row([cell]) == cell


@pytest.mark.external
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_libreoffice_imports_no_formula(tmp_path, delimiter):
    openpyxl = pytest.importorskip("openpyxl")
    lines = ["=1+1", *(format_csv_row(["-5", cell, "2"]) for cell in ESCAPED_CELLS)]
    path = tmp_path / "rows.csv"
    path.write_text("\n".join(lines))
    # The delimiter, the quote, UTF-8, the first line; the eleventh field trims spaces.
    input_filter = f"CSV:{ord(delimiter)},34,76,1,,1033,false,true,false,false,true"
    sheet = openpyxl.load_workbook(convert_with_libreoffice(path, "xlsx", input_filter)).active

    formulas = [cell.coordinate for row in sheet for cell in row if cell.data_type == "f"]
    assert formulas == ["A1"]  # the line that was not escaped
    assert delimiter != "," or sheet["A2"].value == -5
