"""Missing-value codes for every column and for one."""

import pytest

from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.saved_models import reload_model
from tests.support.tables import read_columns, read_data

TEXT = "glucose,children,a=b\n0,0,<=5\n0.0,2,x\n90,0,x\n"
COLUMNS = {"glucose": [0, 0.0, 90], "children": [0, 2, 0], "a=b": ["<=5", "x", "x"]}


@pytest.mark.parametrize("data", [TEXT, TEXT.replace(",", ";").replace(".", ","), COLUMNS])
@pytest.mark.parametrize(
    "missing", ["glucose=0", "GLUCOSE = 0.0", {"glucose": 0}, {"Glucose": [0]}]
)
def test_code_applies_to_its_column_only(data, missing):
    columns = read_columns(data, missing=missing)
    assert (columns["glucose"], columns["children"]) == ([None, None, 90], [0, 2, 0])


@pytest.mark.parametrize("missing", ["<=5", "a=b=<=5", [{"a=b": "<=5"}, "NA"]])
def test_equals_sign_may_be_part_of_a_code_or_a_name(missing):
    assert read_columns(TEXT, missing=missing)["a=b"] == [None, "x", "x"]


@pytest.mark.parametrize("missing", ["v=$0", "v=0", "$0.00"])
def test_code_matches_an_amount_with_or_without_its_symbol(missing):
    assert read_columns({"v": ["$0", "$5", "$7"]}, missing=missing)["v"] == [None, 5, 7]


@pytest.mark.parametrize(
    ("missing", "expected"),
    [
        ("-999", "'-999'"),
        ("glucoze=0", "'glucoze=0'"),
        (["children=90", "glucose=90", "x"], "'90' in column children"),
    ],
)
def test_code_that_matches_no_cell_is_noted(missing, expected):
    (note,) = read_data(TEXT, missing=missing).diagnostics
    assert (note.code, note.details["codes"]) == ("unmatched_missing_code", expected)


def test_unknown_column_in_a_dict_is_rejected():
    with assert_raises_code("unknown_column"):
        read_data(TEXT, missing={"glucoze": 0})


def test_code_is_saved_for_its_column_only():
    table = {"a": [0, 1, 2, 3, 4, 5], "b": [1, 0, 3, 0, 2, 1], "y": [9, 1, 5, 3, 7, 6]}
    model = reload_model(fit_quietly(table, model="linear", missing="a=0"))
    assert model.n_obs == 5
    assert [model.design.get_column_format(name).missing_codes for name in "aby"] == [["0"], [], []]
    assert model.predict([{"a": 1, "b": 0}]) == model.scores({"a": 1, "b": 0})
    for row, options in [({"a": 0.0, "b": 1}, {}), ({"a": 1, "b": 0}, {"missing": {"b": 0}})]:
        with assert_raises_code("missing_value"):
            model.predict([row], **options)
