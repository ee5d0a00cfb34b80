"""Reading JSON Lines and JSON arrays of records."""

import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.tables import (
    CLEAN_COLUMNS,
    get_read_error,
    read_columns,
    read_data,
    read_records,
    read_rows,
)

RECORDS = [dict(zip(CLEAN_COLUMNS, cells)) for cells in zip(*CLEAN_COLUMNS.values())]
VALUES = {
    "x": st.none() | st.floats(-1e9, 1e9),
    "ok": st.none() | st.booleans(),
    "site": st.sampled_from([None, "north", "a,b", "two\nlines", "é\u2028e", "(3 rows)"]),
}


def format_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.mark.parametrize(
    "text",
    [
        format_lines(RECORDS),
        "\ufeff\n" + format_lines(RECORDS).replace("\n", "\r\n\r\n"),
        "# [1] a comment\n" + format_lines(RECORDS) + "// another\n",
        f"```json\n{format_lines(RECORDS)}```",
        format_lines([RECORDS[0], *(dict(reversed(record.items())) for record in RECORDS[1:])]),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
    ],
    ids=[
        "lines",
        "Windows",
        "comments",
        "fence",
        "key order",
        "indented",
        "array",
        "indented array",
    ],
)
def test_json_gives_the_clean_columns(text):
    assert list(read_columns(text).items()) == list(CLEAN_COLUMNS.items())
    assert read_columns(io.BytesIO(gzip.compress(text.encode()))) == CLEAN_COLUMNS


@given(st.lists(st.fixed_dictionaries({}, optional=VALUES), min_size=1, max_size=8))
def test_json_lines_equal_the_list_of_dicts(records):
    records = [{"x": 1.234, "ok": True, "site": "north"}, *records]
    text = format_lines(records)
    assert read_columns(text, all_rows=True) == read_columns(records, all_rows=True)


def test_record_may_span_chunks():
    records = [{"x": i, "note": "a" * 50} for i in range(3000)]
    table = read_data("\n".join(json.dumps(record, indent=1) for record in records))
    assert (list(table.column("x").values), table.where(2999)) == (list(range(3000)), "line 11997")


def test_nested_object_is_flattened_and_array_is_text():
    records = [{"user": None, "tags": []}, {"user": {"age": 3, "a": {"b": 1}}, "tags": ["é", 1.5]}]
    expected = {"user.age": [None, 3], "user.a.b": [None, 1], "tags": ["[]", '["é", 1.5]']}
    assert read_columns(format_lines(records)) == expected


def test_last_column_stays_last_when_other_keys_come_later():
    records = [{"y": 0}, *[{"x": 1, "y": 1}] * 3000, {"y": 0, "late": 5}, {"x": 2, "y": 0}]
    records.insert(3, {"y": 1, "early": 4})
    columns = read_columns(format_lines(records))
    assert list(columns) == ["x", "early", "late", "y"]
    assert columns["late"] == [None] * 3002 + [5, None]


def test_stream_finds_a_column_that_starts_after_the_sample():
    text = format_lines([*[{"x": 1}] * 300, {"other": 1, "Late": 5}, {}])
    assert read_records(text, ["x", "late"])[-3:] == [
        ("line 300", {"x": 1, "late": None}),
        ("line 301", {"x": None, "late": 5}),
        ("line 302", {"x": None, "late": None}),
    ]


@pytest.mark.parametrize("record_count", [3, 300])
def test_stream_rejects_a_column_that_no_record_has(record_count):
    records = [{"x": 1}] * record_count
    with assert_raises_code("unknown_column"):
        read_records(format_lines(records), ["x", "late"])
    _, last_record = read_records(format_lines([*records, {"late": None}]), ["x", "late"])[-1]
    assert last_record == {"x": None, "late": None}


def test_blank_line_is_no_record():
    assert read_rows('{"x": 1.234}\n\n{"x": null}\n') == [(1, ["1.234"]), (3, [""])]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('{"dose": 1,}', "invalid_json"),
        ('{"dose": "a', "invalid_json"),
        ('{"dose": 1', "invalid_json"),
        (f'{{"dose": {"9" * 5000}}}', "invalid_json"),
        ("7", "invalid_json_record"),
        ("[1, 2]", "invalid_json_record"),
        ('{"dose": 1, "dose": 2}', "duplicate_json_key"),
        ('{"a.b": 1, "a": {"b": 2}}', "duplicate_json_key"),
        ('{"site": "\\u0000"}', "invalid_text_cell"),
        ('{"site": "\\ud800"}', "invalid_text_cell"),
        ('{"dose": Infinity}', "non_finite_cell"),
        ('{"a":' * 33 + "1" + "}" * 33, "nesting_too_deep"),
        ('{"a":' + "[" * 32 + "]" * 32 + "}", "nesting_too_deep"),
        ('{"a":' * 500_000 + "1" + "}" * 500_000, "nesting_too_deep"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_record_is_located(line, code):
    text = format_lines(RECORDS[:2]) + line + "\n" + format_lines(RECORDS[2:])
    error = get_read_error(text)
    assert (error.code, error.location.number) == (code, 3)
    assert get_suggested_options(error).get("drop_lines", [3]) == [3]
    assert read_columns(text, drop_lines=[3]) == CLEAN_COLUMNS


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (json.dumps(RECORDS)[:-1], "invalid_json"),
        (format_lines(RECORDS)[:-2], "invalid_json"),
        (json.dumps({"data": RECORDS}), "invalid_json_record"),
        (json.dumps(CLEAN_COLUMNS), "invalid_json_record"),
        ("[[1, 2], [3, 4]]", "invalid_json_record"),
        ("[1, 2]\n[3, 4]\n", "invalid_json_record"),
        ("Trial\n" + format_lines(RECORDS), "invalid_json"),
        ("[]", "empty_file"),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_is_no_table_is_rejected(text, code):
    assert get_read_error(text).code == code


@pytest.mark.slow
def test_records_with_ever_new_keys_are_rejected():
    assert get_read_error(format_lines({i: 1} for i in range(9000))).code == "table_too_sparse"


def test_record_of_an_array_is_located_by_its_position():
    assert str(get_read_error('[{"x": 1}, {"x": 1e999}]').location) == "row 2, column x"


@pytest.mark.parametrize("name", ["{id}", "[1]", "[dose]", "[0-10)"])
def test_column_name_in_brackets_is_not_json(name):
    assert read_columns(f"{name},y\n1,0\n", header=True) == {name: [1], "y": [0]}
