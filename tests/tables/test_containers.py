"""A Python container is read as the same table would be from a file."""

import io
from decimal import Decimal
from fractions import Fraction

import pytest

from purelogit.tables.columns import ColumnType
from purelogit.tables.sources import table_from
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.tables import get_read_error, list_values, read_columns, read_records

TEXT = "x,site,ok,n\n1.5,north,True,1\n,NA,False,2\n0.25,south,True,\n"
COLUMNS = {
    "x": [Decimal("1.5"), float("nan"), Fraction(1, 4)],
    "site": [" north", None, "south"],
    "ok": [True, False, True],
    "n": (1, "2", None),
}


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def test_columns_and_rows_equal_the_file():
    rows = [dict(zip(COLUMNS, cells)) for cells in zip(*COLUMNS.values())]
    del rows[2]["n"]
    for data in (COLUMNS, rows, iter(rows)):
        assert read_columns(data) == read_columns(TEXT)


def test_long_identifiers_stay_distinct():
    column = table_from({"id": [2**60, 2**60 + 1, 10**400]}).column("id", categorical=True)
    assert len(column.levels) == 3


def test_javascript_null_is_missing():
    null = type("JsNull", (), {})()
    assert read_columns({"x": [1, null]}) == {"x": [1, None]}


@pytest.mark.parametrize(
    ("data", "code", "details"),
    [
        (
            {"a": [1, 2], "b": [1]},
            "unequal_column_lengths",
            {"name": "b", "length": 1, "first_name": "a", "first_length": 2},
        ),
        ({"a": 1}, "invalid_column_type", {"name": "a"}),
        ({1: [1], "1": [2]}, "duplicate_column_name", {}),
        ([[1, 2]], "invalid_row_type", {"number": 1, "type": "list"}),
        ([{"a": 1, None: [2]}], "too_many_cells", {}),
        ([], "no_data_rows", {}),
        (None, "unsupported_data_type", {"type": "NoneType"}),
    ],
)
def test_invalid_container_is_rejected(data, code, details):
    error = get_read_error(data)
    assert error.code == code
    assert details.items() <= error.details.items()


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ([1, float("inf")], "non_finite_cell"),
        (["x", "y\0"], "invalid_text_cell"),
        (["x", "\ud800"], "invalid_text_cell"),
    ],
)
def test_invalid_cell_is_located_by_row(cells, code):
    error = get_read_error({"a": cells})
    assert (error.code, str(error.location)) == (code, "row 2, column a")


@pytest.mark.external
def test_data_frame_equals_the_file(pandas):
    frame = pandas.read_csv(io.StringIO(TEXT))
    typed = frame.astype({"x": "float32", "site": "category", "ok": "boolean", "n": "Int64"})
    scalars = {name: list(frame[name].to_numpy()) for name in frame}
    for data in (frame, typed, scalars, frame.to_dict(), frame.set_axis([9, 4, 7])):
        assert read_columns(data) == read_columns(TEXT)
    assert read_columns({"t": [pandas.NaT, pandas.NA, 1]}) == {"t": [None, None, 1]}
    assert read_records(typed, categorical=["SITE"])[0] == ("row 1", {"SITE": "north"})


@pytest.mark.external
def test_datetime_column_is_not_read_as_integers(pandas):
    dates = pandas.Series(["2020-01-02", None], dtype="datetime64[ns]")
    for column in (dates, dates.to_numpy()):
        error = get_read_error({"t": column})
        assert (error.code, str(error.location)) == ("temporal_column", "row 1, column t")


@pytest.mark.external
@pytest.mark.parametrize("order", [["low", "unused", "mid", "high"], [30, 5, 20, 10]])
def test_categorical_keeps_its_declared_order(pandas, order):
    cells = [order[3], order[0], None, order[2]]
    column = table_from(pandas.DataFrame({"v": pandas.Categorical(cells, order)})).column("v")
    assert list_values(column) == [None if cell is None else str(cell) for cell in cells]
    assert column.levels == [str(order[i]) for i in (0, 2, 3)]
    assert column.take_rows([0, 1]).levels == [str(order[0]), str(order[3])]


@pytest.mark.external
def test_pandas_durations_and_zoned_timestamps_are_parsed_as_days(pandas):
    durations = pandas.Series(pandas.to_timedelta([36, None], unit="h"))
    timestamps = pandas.Series(pandas.to_datetime(["1970-01-02 18:00+06:00", None]))
    for cells in (durations, durations.to_numpy(), durations.astype(str), timestamps):
        table = table_from({"t": cells})
        column = table.parse_dates("t")
        assert list_values(column) == [1.5, None]
        assert column.column_format.parse_number(next(iter(cells))) == 1.5
        with assert_raises_code("temporal_column") as caught:
            table.column("t")
        assert f"is a {table.infer_type('t')}" in str(caught.value)


@pytest.mark.external
def test_pyarrow_table_equals_the_file_and_keeps_its_level_order():
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table({"x": [1.5, None, 0.25], "site": ["north", None, "south"]})
    assert read_columns(table) == {name: read_columns(TEXT)[name] for name in ("x", "site")}
    assert read_records(table, ["x"])[0] == ("row 1", {"x": 1.5})
    grades = pyarrow.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True)
    for data in (pyarrow.table({"v": grades}), pyarrow.record_batch({"v": grades})):
        assert table_from(data).column("v").levels == ["low", "high"]


@pytest.mark.external
@pytest.mark.parametrize(("name", "key"), [(None, "__index_level_0__"), ("visit", "visit")])
def test_pandas_index_in_an_arrow_table_is_an_identifier(pandas, name, key):
    pyarrow = pytest.importorskip("pyarrow")
    index = pandas.Index([7, 3, 50, 41, 8, 90, 12, 64], name=name)
    frame = pandas.DataFrame({"x": [1, 2, 3, 4] * 2, "y": [0, 1, 0, 0, 1, 0, 1, 1]}, index)
    table = pyarrow.Table.from_pandas(frame)
    assert table_from(table).infer_type(key) is ColumnType.IDENTIFIER
    assert fit_quietly(table).coefficients == fit_quietly(frame).coefficients
    assert key in fit_quietly(table, features=[key]).coefficients


@pytest.mark.external
def test_categorical_of_digits_has_levels_in_every_library(pandas):
    polars = pytest.importorskip("polars")
    pyarrow = pytest.importorskip("pyarrow")
    cells = ["10", "2", None, "1", "2"]
    dictionary = pyarrow.array(cells).dictionary_encode()
    for column in (
        polars.Series(cells, dtype=polars.Categorical),
        dictionary,
        pyarrow.chunked_array([pyarrow.array([10, 2, None, 1, 2]).dictionary_encode()]),
        pandas.Series(dictionary, dtype=pandas.ArrowDtype(dictionary.type)),
    ):
        parsed = table_from({"v": column}).column("v")
        assert (parsed.levels, list_values(parsed)) == (["1", "2", "10"], cells)


@pytest.mark.external
def test_float32_column_has_the_numbers_that_it_prints(pandas):
    polars = pytest.importorskip("polars")
    pyarrow = pytest.importorskip("pyarrow")
    cells = [0.1, -99.9, None]
    dtypes = ("float32", "Float32", "float32[pyarrow]")
    for column in (
        *(pandas.Series(cells, dtype=dtype) for dtype in dtypes),
        pandas.Series(cells, dtype="float32").to_numpy(),
        polars.Series(cells, dtype=polars.Float32),
        pyarrow.array(cells, pyarrow.float32()),
    ):
        values = read_columns({"x": column}, missing=[-99.9])["x"]
        assert values == [0.1, None, None]
        records = read_records({"x": column}, ["x"], missing=[-99.9])
        assert [record["x"] for _, record in records] == values


@pytest.mark.external
def test_float32_scalars_match_a_missing_code():
    numpy = pytest.importorskip("numpy")
    rows = [{"x": value} for value in numpy.array([0.1, -99.9, 2.5], "float32")]
    assert read_columns(rows, missing=[-99.9]) == {"x": [0.1, None, 2.5]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 2.5], [1, None, 2.5]),
        (["aa", None, "bb"], ["aa", None, "bb"]),
        (["1", None, 2.5], [1, None, 2.5]),
        ([True, None, False], ["True", None, "False"]),
    ],
)
def test_none_is_missing_among_values_of_any_type(values, expected):
    assert read_columns([{"x": value} for value in values]) == {"x": expected}
