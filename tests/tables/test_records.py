"""Streaming the records of a model, and applying its saved formats to streams and tables alike."""

import pickle

import pytest

from purelogit.core.column_format import ColumnFormat
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.tables import list_values, read_data, read_records

POINT = ColumnFormat(decimal_separator=".")
GROUPED_COMMA = ColumnFormat(decimal_separator=",", has_grouping=True)
DAY_FIRST = ColumnFormat(date_order="dmy")
CODED = ColumnFormat(missing_codes=["-999"])


def get_cells(records, name):
    return [record[name] for _, record in records]


def test_columns_are_matched_by_name_and_parsed():
    text = "Title\nSITE;id;Dose;grade\nnorth;7;1,5;0,5\n\nsouth;8;1,234;1\nnorth;9;;1\n"
    assert read_records(text, ["dose"], ["site", "grade"]) == [
        ("line 3", {"dose": 1.5, "site": "north", "grade": 0.5}),
        ("line 5", {"dose": 1.234, "site": "south", "grade": "1"}),
        ("line 6", {"dose": None, "site": "north", "grade": "1"}),
    ]


def test_ambiguous_number_is_rejected_with_its_location():
    with assert_raises_code("ambiguous_decimal_separator") as caught:
        read_records("x;y\n1,234;0\n", ["x"])
    assert str(caught.value.diagnostic.location) == "line 2, column x"
    assert "decimal" in get_suggested_options(caught.value.diagnostic)


def test_single_column_has_no_delimiter():
    assert get_cells(read_records("x\n1,5\n2,5\n", ["x"]), "x") == [1.5, 2.5]
    records = read_records("x\nNew York\nSan Jose\n", categorical=["x"])
    assert get_cells(records, "x") == ["New York", "San Jose"]


def test_iterator_of_dicts_is_streamed():
    rows = iter([{"X": "1,5", "id": 1}, {"id": 2}])
    assert read_records(rows, ["x"]) == [("row 1", {"x": 1.5}), ("row 2", {"x": None})]


def test_duplicate_name_is_rejected_only_when_used():
    text = "note,x,note\na,1,b\nc,2,d\n"
    assert read_records(text, ["x"])[0] == ("line 2", {"x": 1})
    with assert_raises_code("duplicate_column_name"):
        read_records(text, categorical=["note"])


@pytest.mark.parametrize("data", ["x,y\n1,2\n", {"x": [1]}, [{"x": 1}]])
def test_optional_column_may_be_absent(data):
    ((_, record),) = read_records(data, ["x"], optional=["z"])
    assert record == {"x": 1, "z": None}


def test_required_column_must_be_present():
    with assert_raises_code("unknown_column") as caught:
        read_records({"x": [1]}, ["x"], ["z"])
    assert caught.value.diagnostic.details["name"] == "'z'"


@pytest.mark.parametrize(
    ("text", "saved_format", "options", "expected"),
    [
        ("x;y\n6.100;0\n", GROUPED_COMMA, {}, [6100]),
        ("x,y\n6.100,0\n", GROUPED_COMMA, {}, [6100]),
        ("x;y\n6.100;0\n", GROUPED_COMMA, {"decimal": "point"}, [6.1]),
        ("x,y\n6.100,0\n0.5,1\n", GROUPED_COMMA, {}, [6.1, 0.5]),
        ("x;y\n6,100;0\n0,5;1\n", POINT, {}, [6.1, 0.5]),
        ("x;y\n6.100;0\n1.000,5;1\n", POINT, {}, [6100, 1000.5]),
        ('x,y\n"1,5",0\n', POINT, {}, [1.5]),
        ("x;y\n-999,0;0\n-1;1\n2;1\n", CODED, {"missing": -1}, [None, None, 2]),
        ("x,y\n-999,0\n", CODED, {"not_missing": -999}, [-999]),
        ("x,y\n02/01/1970,0\n", DAY_FIRST, {}, [1]),
        ("x,y\n02/01/1970,0\n01/13/1970,1\n", DAY_FIRST, {}, [31, 12]),
    ],
)
def test_table_and_stream_apply_a_saved_format_identically(text, saved_format, options, expected):
    formats = {"X": saved_format}
    table = pickle.loads(pickle.dumps(read_data(text, formats, **options)))
    assert list_values(table.column("x")) == expected
    records = read_records(text, ["X"], column_formats=formats, **options)
    assert get_cells(records, "X") == expected


@pytest.mark.parametrize(
    ("text", "saved_format", "code"),
    [
        ("x;y\n6.100;0\n950;1\n", POINT, "ambiguous_decimal_separator"),
        ("x;y\n6.100;0,5\n", POINT, "ambiguous_decimal_separator"),
        ('x,y\n"6,100",0\n', GROUPED_COMMA, "ambiguous_decimal_separator"),
        ("x,y\n6.100,0.5\n", GROUPED_COMMA, "ambiguous_decimal_separator"),
        ("x,y\n02/01/1970,0\n", ColumnFormat(date_order="ymd"), "ambiguous_date_order"),
    ],
)
def test_ambiguous_cell_is_rejected_in_a_file_of_another_locale(text, saved_format, code):
    formats = {"x": saved_format, "y": saved_format}
    with assert_raises_code(code) as from_table:
        read_data(text, formats).column("x")
    with assert_raises_code(code) as from_stream:
        read_records(text, ["x"], column_formats=formats)
    for caught in (from_table, from_stream):
        assert str(caught.value.diagnostic.location) == "line 2, column x"


def test_python_number_is_never_parsed_as_text():
    data = {"x": [6.125, "6.125", None]}
    formats = {"x": GROUPED_COMMA}
    assert list_values(read_data(data, formats).column("x")) == [6.125, 6125, None]
    assert get_cells(read_records(data, ["x"], column_formats=formats), "x") == [6.125, 6125, None]


@pytest.mark.parametrize(
    "text", ['v,y\n"1,5",0\n"2,5",1\n', "v;y\n1,5;0\n2.5;1\n", "v;y\n1,5;0\n2;1\n"]
)
def test_numeric_levels_get_the_labels_of_training(text):
    column = read_data(text).column("v", categorical=True)
    formats = {"v": column.column_format}
    expected = list_values(column)
    assert list_values(read_data(text, formats).column("v", categorical=True)) == expected
    cells = get_cells(read_records(text, categorical=["v"], column_formats=formats), "v")
    assert list(map(column.column_format.parse_label, cells)) == expected
