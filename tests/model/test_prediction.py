"""Predicting from raw rows in Python."""

import csv
import io
import math

import pytest

import purelogit
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.paths import PENGUINS

# At dose 1 one in four is cured, and at dose 4 three in four, at either site.
TABLE = {
    "dose": ([1] * 4 + [4] * 4) * 2,
    "site": ["north"] * 8 + ["south"] * 8,
    "cured": ["yes", "no", "no", "no", "yes", "yes", "yes", "no"] * 2,
}
LOW_DOSE = {"dose": 1, "site": "north"}
HIGH_DOSE = {"dose": 4, "site": "south"}


@pytest.fixture(scope="module")
def model():
    return purelogit.fit(TABLE, formula="cured ~ log(dose) + site")


@pytest.mark.parametrize(
    "make_rows",
    [
        lambda: [LOW_DOSE, HIGH_DOSE],
        lambda: iter([LOW_DOSE, HIGH_DOSE]),
        lambda: [{"SITE": " North ", "Dose": "1.0", "unused": None}, {**HIGH_DOSE, "cured": "?"}],
        lambda: {"site": ["north", "south"], "dose": [1, 4]},
        lambda: io.StringIO("site;dose\nnorth;1,0\nsouth;4\n"),
    ],
    ids=["list", "iterator", "other letter case", "columns", "file"],
)
def test_rows_are_matched_by_column_name(model, make_rows):
    expected = [pytest.approx([0.75, 0.25]), pytest.approx([0.25, 0.75])]
    assert model.classes == ["no", "yes"]
    assert model.predict_proba(make_rows()) == expected
    assert model.predict(make_rows()) == ["no", "yes"]


@pytest.mark.parametrize(
    ("row", "code", "column", "text"),
    [
        ({**LOW_DOSE, "site": "west"}, "unseen_level", "site", "'west'"),
        ({**LOW_DOSE, "site": None}, "missing_value", "site", ""),
        ({**LOW_DOSE, "dose": math.nan}, "missing_value", "dose", ""),
        ({**LOW_DOSE, "dose": "NA"}, "missing_value", "dose", ""),
        ({**LOW_DOSE, "dose": "12 mg"}, "invalid_number", "dose", "'12 mg'"),
        ({**LOW_DOSE, "dose": math.inf}, "invalid_number", "dose", "'inf'"),
        ({**LOW_DOSE, "dose": 0}, "undefined_value", "dose", "log(dose)"),
        ({"site": "north"}, "missing_column", "dose", ""),
        ([1, "north"], "invalid_row_type", "dose", "list"),
    ],
)
def test_invalid_row_is_located_or_gives_none(model, row, code, column, text):
    with assert_raises_code(code) as caught:
        model.probability(row)
    assert caught.value.diagnostic.location.column == column
    assert text in str(caught.value)

    rows = [LOW_DOSE, row, HIGH_DOSE]
    with assert_raises_code(code) as caught:
        model.predict(rows)
    assert str(caught.value).startswith("row 2")
    assert "errors='none'" in str(caught.value)
    assert model.predict(rows, errors="none") == ["no", None, "yes"]
    assert model.predict_proba([row], errors="none") == [None]


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0, ["yes", "yes"]), (0.2, ["yes", "yes"]), (0.8, ["no", "no"])]
)
def test_threshold_changes_the_predicted_class(model, threshold, expected):
    assert model.predict([LOW_DOSE, HIGH_DOSE], threshold=threshold) == expected


def test_probability_equal_to_the_threshold_is_positive(model):
    assert model.predict([LOW_DOSE], threshold=model.probability(LOW_DOSE)) == ["yes"]


def test_invalid_arguments_are_rejected(model):
    for threshold in (50, math.nan):
        with assert_raises_code("invalid_threshold"):
            model.predict([LOW_DOSE], threshold=threshold)
    with assert_raises_code("invalid_option"):
        model.predict([LOW_DOSE], errors="skip")


def test_linear_model_has_no_probabilities():
    model = purelogit.fit(TABLE, formula="dose ~ site", model="linear")
    with assert_raises_code("no_probabilities"):
        model.predict_proba([LOW_DOSE])
    with assert_raises_code("no_positive_class"):
        model.probability(LOW_DOSE)


def test_multinomial_model_has_no_positive_class():
    model = purelogit.fit({"y": list("pqrpqr")})
    with assert_raises_code("no_positive_class"):
        model.probability({})
    with assert_raises_code("threshold_requires_binary_model"):
        model.predict([{}], threshold=0.5)


def test_tiny_probability_keeps_its_relative_accuracy():
    model = purelogit.fit(TABLE)  # the log odds are (2·dose − 5)·log(3)/3
    assert model.probabilities({**LOW_DOSE, "dose": 152.5})[0] * 3.0**100 == pytest.approx(1)
    assert model.probabilities({**LOW_DOSE, "dose": -1e300}) == [1.0, 0.0]


@pytest.mark.parametrize(
    "labels", [[0, 1], [-1, 1], [False, True], [0.5, 2.5], [2, 10], ["a", "B"], [1, 2, 10]]
)
def test_classes_are_sorted_and_keep_their_type(labels):
    model = purelogit.fit({"y": labels[::-1] * 2 + labels[-1:]})
    assert repr(model.classes) == repr(labels)
    assert model.predict([{}]) == labels[-1:]


def test_numeric_level_matches_in_any_format():
    model = purelogit.fit(TABLE, features=["dose"], categorical=["dose"])
    rows = [{"dose": cell} for cell in (4, 4.0, "4", "4.00", 2)]
    assert model.predict(rows, errors="none") == ["yes"] * 4 + [None]


def parse_cell(cell):
    if cell in ("", "NA"):
        return None
    return float(cell) if cell[0].isdigit() else cell


@pytest.mark.parametrize("options", [{"target": "sex"}, {"target": "island", "l2": 1, "cv": 2}])
def test_containers_give_the_same_fit_as_the_file(options):
    with open(PENGUINS, encoding="utf-8") as file:
        text_rows = list(csv.DictReader(file))
    rows = [{name: parse_cell(cell) for name, cell in row.items()} for row in text_rows]
    columns = {name: [row[name] or math.nan for row in rows] for name in rows[0]}
    expected = fit_quietly(PENGUINS, **options)
    for data in (text_rows, rows, columns):
        assert fit_quietly(data, **options).to_dict() == expected.to_dict()
        assert expected.predict(data, errors="none") == expected.predict(PENGUINS, errors="none")


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ log(x)"])
def test_digits_with_an_underscore_are_not_a_number(formula):
    model = purelogit.fit({"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]}, formula=formula)
    with assert_raises_code("invalid_number"):
        model.probability({"x": "1_0"})
