"""Parsing a column's cells as numbers, levels, dates or texts."""

import datetime as dt

import pytest

from purelogit.core.column_format import ColumnFormat
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.tables import list_values, read_columns, read_data


def parse_cells(cells, categorical=False, **options):
    """Return the values of a file's column `v`, whose `cells` are separated here by "|"."""
    text = "y;v\n" + "".join(f"{i % 2};{cell}\n" for i, cell in enumerate(cells.split("|")))
    return list_values(read_data(text, all_rows=True, **options).column("v", categorical))


def parse_dates(*cells, column_formats=None):
    """Return the date order of a column of `cells`, and its values."""
    column = read_data({"t": cells}, column_formats).parse_dates("t")
    return column.column_format.date_order, list_values(column)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1|NA||nan| 2e3 |N/A", [1, None, None, None, 2000, None]),
        ("1,234|0,5", [1.234, 0.5]),
        ("1,234|1,000.5", [1234, 1000.5]),
        ("1,234|12.5", [1234, 12.5]),
        ("1,234|1,234,567", [1234, 1234567]),
        ("1.234|1.000,5", [1234, 1000.5]),
        ("1.234|2.500", [1.234, 2.5]),
        ("1 234,5|1\u00a0000|7", [1234.5, 1000, 7]),
        ("1e300|5", [1e300, 5]),
        ("12.5%|-50 %|(25%)|0|0.75|NA", [0.125, -0.5, -0.25, 0, 0.75, None]),
        ("12,5\u202f%|150\u00a0%", [0.125, 1.5]),
        ("$67,349|$1,200", [67349, 1200]),
        ("$5|-$5|$-5|($5)|$ (1,200.50)|7", [5, -5, -5, -5, -1200.5, 7]),
        ("1.234,50 €|-3 €", [1234.5, -3]),
        ("67.349 €|950 €", [67349, 950]),
        ("€67,349|€1,200", [67349, 1200]),
        ("R$ 5|R$ 1.234,5", [5, 1234.5]),
        ("USD 5|7.5 USD", [5, 7.5]),
        ("1,200元|5元", [1200, 5]),
    ],
)
def test_numerals_are_parsed_as_numbers(cells, expected):
    assert parse_cells(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        "10-19|20-29|120+",
        "0-5yrs|6-11yrs|12+ yrs",
        "1st|2nd|3rd",
        "4th|5th|6th",
        "<5ft|>=5ft",
        "<=2.3|>2.3",
        "0|1|2|3+|0|0",
        "0|1-2|3 or more",
        "(0,10]|(10,20]",
        "$0-$10|$10-$20|$20+",
        "None|mild|severe",
        "A|B|C|1",
        "Inf|Sup",
        "Nan|Lampang",
        "+|-",
        "none|10mg|20mg",
        "placebo|5 mg|10 mg|20 mg",
        "#1|#2|#FF0000",
        "1a|1b|2a",
        "2010-11|2011-12",
        "2|4|more|more",
        "2|3|4|5more|5more",
        "36 months|60 months|36 months",
        "$|$$|$$$",
        "0-5%|5-10%",
        "RM101|RM102",
    ],
)
def test_labels_and_ranges_are_parsed_as_levels(cells):
    assert parse_cells(cells) == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "line", "code", "option"),
    [
        ("1|2|12 mg|4", 4, "non_numeric_cell", "missing"),
        ("0|0|#DIV/0!", 4, "non_numeric_cell", "missing"),
        ("1.5|-|-|-|-", 3, "non_numeric_cell", "missing"),
        ("1|12 mg|13 mg|14 mg", 3, "non_numeric_cell", "exclude"),
        ("0.3|0.2|<0.01", 4, "non_numeric_cell", "missing"),
        ("1|2|1_000", 4, "non_numeric_cell", "missing"),
        ("2|3|4|5|3-4", 6, "non_numeric_cell", "missing"),
        ("5|6|7|8|9|10|11|12|13|<5", 11, "non_numeric_cell", "missing"),
        ("1|2|-inf", 4, "non_finite_cell", "missing"),
        ("1|2|1e999", 4, "non_finite_cell", "missing"),
        ("yes|no|#REF!", 4, "spreadsheet_error_cell", "missing"),
        ("7|1,234|12", 3, "ambiguous_decimal_separator", "decimal"),
        ("0.125|1.500|1,234", 4, "ambiguous_decimal_separator", "decimal"),
        ("1.234|1.875|1,25", 2, "ambiguous_decimal_separator", "decimal"),
        ("1.200|950|2.500", 2, "ambiguous_decimal_separator", "decimal"),
        ("1.5|2.5|3,5", 4, "unconfirmed_decimal_comma", "decimal"),
        ("2020-01-31|2021-02-03", 2, "temporal_column", "auto"),
        ("31/01/2020 10:00|3/2/21", 2, "temporal_column", "auto"),
        ("31.01.2020|03.02.2021", 2, "temporal_column", "auto"),
        ("Jan 5, 2020|3-Feb-21", 2, "temporal_column", "auto"),
        ("5%|10%|" * 5 + "-", 12, "non_numeric_cell", "missing"),
        ("$5|$7|€6", 4, "non_numeric_cell", "missing"),
        ("5|7|6%", 4, "non_numeric_cell", "missing"),
        ("5%|7%|6", 4, "ambiguous_percentage", "exclude"),
        ("$3.459|$3.199", 2, "ambiguous_decimal_separator", "decimal"),
        ("1,459 €|1,719 €", 2, "ambiguous_decimal_separator", "decimal"),
        ("0|1|0|1|l", 6, "non_numeric_cell", "missing"),
        ("1|2|3|4|5|6|7|8|more|more", 10, "non_numeric_cell", "missing"),
        ("2020-01|2020-02", 2, "temporal_column", "auto"),
        ("12 mg|15 mg", 2, "cell_with_unit", "exclude"),
        ("AA|AA|Aa|aa", 4, "near_duplicate_levels", "exclude"),
        ("AABB|AABB|AaBb", 4, "near_duplicate_levels", "exclude"),
        ("north|north|north.", 4, "near_duplicate_levels", "exclude"),
    ],
)
def test_invalid_cell_is_reported_with_its_location_and_options(cells, line, code, option):
    with assert_raises_code(code) as caught:
        parse_cells(cells)
    error = caught.value.diagnostic
    texts = cells.split("|")
    invalid_text = texts[line - 2]
    assert str(error.location) == f"line {line}, column v"
    assert repr(invalid_text) in str(error)

    options = get_suggested_options(error)
    assert option in options
    assert options["exclude"] == options["categorical"] == ["v"]
    if option == "missing":
        assert options["missing"] == [invalid_text]
    assert len(set(parse_cells(cells, categorical=True))) == len(set(texts))


def test_options_resolve_ambiguous_cells():
    assert parse_cells("7|1,234", decimal="comma") == [7, 1.234]
    assert parse_cells("7|1,234", decimal="point") == [7, 1234]
    assert parse_cells("7|1.234", decimal="comma") == [7, 1234]
    assert parse_cells("1|?|-999.0|2", missing=["?", -999]) == [1, None, None, 2]


def test_cell_that_contradicts_the_decimal_option_is_rejected():
    with assert_raises_code("conflicting_decimal_separator"):
        parse_cells("1.5|1,234", decimal="comma")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('a,v\n1,"1,5"\n2,"2,5"\n', "unconfirmed_decimal_comma"),
        ("a;v\n1,5;1.234\n2,5;850\n", "ambiguous_decimal_separator"),
    ],
)
def test_rest_of_the_file_can_make_a_separator_ambiguous(text, code):
    with assert_raises_code(code) as caught:
        read_data(text).column("v")
    error = caught.value.diagnostic
    assert str(error.location) == "line 2, column v"
    assert ("decimal", "comma") in [(option.name, option.value) for option in error.options]


def test_most_frequent_spelling_becomes_the_level():
    assert parse_cells("YES|Yes|Yes|no|No|no") == ["Yes"] * 3 + ["no"] * 3
    assert parse_cells("New York|New\u00a0York|New York") == ["New York"] * 3
    assert parse_cells("y|Y|Y|n") == ["Y", "Y", "Y", "n"]
    assert parse_cells("cafe\u0301|café|tea") == ["café", "café", "tea"]


def test_numbers_requested_as_levels_get_canonical_labels():
    assert parse_cells("1,000|2|1|0,5", categorical=True) == ["1", "2", "1", "0.5"]
    identifiers = ["9007199254740992", "9007199254740993", "7"]
    assert parse_cells("|".join(identifiers), categorical=True) == identifiers


def test_float_and_identical_text_can_be_two_levels():
    table = read_data({"v": [1.234, "1.234"]}, decimal="comma")
    assert list_values(table.column("v", categorical=True)) == ["1.234", "1234"]


def test_column_type_does_not_depend_on_chunk_boundaries():
    table = read_data("a;b;c\n" + "1;2;3\n" * 30_000 + "3+;0,5;12 mg\n")
    assert table.column("a").levels == ["1", "3+"]
    assert list_values(table.column("b"))[-2:] == [2, 0.5]
    with assert_raises_code("non_numeric_cell") as caught:
        table.column("c")
    assert str(caught.value.diagnostic.location) == "line 30002, column c"


@pytest.mark.parametrize("code", ["?", ".", "NULL", "null", "\\N", "NaT"])
def test_missing_codes_of_other_tools_are_recognized(code):
    assert parse_cells(f"1|{code}|0,5") == [1, None, 0.5]
    assert parse_cells(f"a|{code}") == read_columns({"v": ["a", code]})["v"] == ["a", None]
    assert parse_cells(f"a|{code}|", not_missing=code) == ["a", code, None]


def test_not_missing_code_is_a_level_but_never_a_number():
    table = read_data("region,income\n" + "NA,1\n" * 30_000 + "EU,NA\n", not_missing="NA")
    assert list_values(table.column("region"))[-2:] == ["NA", "EU"]
    assert list_values(table.column("income"))[-2:] == [1, None]


@pytest.mark.parametrize("other", ["4", "V10"])
def test_codes_that_differ_in_trailing_zeros_are_not_merged(other):
    with assert_raises_code("ambiguous_numeric_codes") as caught:
        read_data(f"v,y\n3.1,0\n3.10,1\n{other},1\n").column("v", categorical=True)
    assert str(caught.value).startswith("line 2, column v: '3.1' and '3.10'")


def test_spellings_of_an_integer_are_merged_with_one_note():
    table = read_data("v,y\n1,0\n1.0,1\n2,1\n")
    table.validate_columns(["v"], categorical=["v"])
    assert table.column("v", categorical=True).levels == ["1", "2"]
    (note,) = table.diagnostics
    assert note.code == "merged_number_spellings"
    assert note.details == {"name": "v", "first": "'1'", "second": "'1.0'"}


def test_texts_are_neither_merged_nor_rejected():
    column = read_data({"v": ["YES", " yes", "yes.", "7", "?"]}).parse_texts("v")
    assert list_values(column) == ["YES", "yes", "yes.", "7", None]


def test_column_determines_its_date_order():
    assert parse_dates("02/01/1970", "13/01/1970", None) == ("dmy", [1, 12, None])
    assert parse_dates("02/01/1970", "01/13/1970") == ("mdy", [31, 12])
    assert parse_dates(dt.date(1970, 1, 3), dt.datetime(1970, 1, 1, 6)) == ("ymd", [2, 0.25])
    assert parse_dates(dt.timedelta(hours=6), dt.timedelta(-2)) == ("duration", [0.25, -2])


def test_saved_format_determines_an_ambiguous_date_order():
    formats = {"t": ColumnFormat(date_order="mdy")}
    assert parse_dates("02/01/1970", column_formats=formats) == ("mdy", [31])


def test_ambiguous_date_order_is_rejected():
    with assert_raises_code("ambiguous_date_order") as caught:
        parse_dates("02/01/1970", "03/01/1970")
    assert str(caught.value.diagnostic.location) == "row 1, column t"


def test_date_column_of_a_container_suggests_auto():
    with assert_raises_code("temporal_column") as caught:
        read_data({"t": ["2024-01-02"]}).column("t")
    assert get_suggested_options(caught.value.diagnostic)["auto"] is True


def test_spreadsheet_serial_number_is_not_a_day_count():
    table = read_data("x,y\n45300,0\n", {"x": ColumnFormat(date_order="ymd")})
    with assert_raises_code("invalid_date") as caught:
        table.parse_dates("x")
    assert str(caught.value).startswith("line 2, column x: '45300'")


def test_derived_columns_keep_the_format():
    column = read_data("x;y\n6.100;0\n-9;1\n", decimal="comma", missing=-9).column("x")
    for derived in (column, column.take_rows([0]), column.to_categorical().take_rows([0])):
        assert vars(derived.column_format) == vars(ColumnFormat(["-9"], (), ",", True))


@pytest.mark.parametrize("cell", ["1,234.5", "1,234,567"])
def test_grouped_digits_are_recorded_in_the_format(cell):
    assert read_data({"x": [cell]}).column("x").column_format.has_grouping
