"""How the target and unusual feature columns enter the model frame."""

import pytest

from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note,
    get_suggested_options,
)
from tests.support.saved_models import reload_model

TABLE = {"x": [1, 5, 2, 6, 3, 4, 8, 7], "y": [0, 1, 1, 0, 0, 1, 1, 0]}


@pytest.mark.parametrize(
    "labels",
    [
        ("36 months", "60 months"),
        ("$10", "$5"),
        ("0%", "100%"),
        ("0", "yes"),
        ("2020-01-01", "2021-01-01"),
        ("3 days", "7 days"),
        ("-", "1"),
    ],
)
def test_target_of_two_labels_is_two_classes(labels):
    model = fit_quietly(TABLE | {"y": [labels[y] for y in TABLE["y"]]})
    assert model.labels == list(labels)
    assert model.coefficients == fit_quietly(TABLE).coefficients


def test_typing_error_in_a_binary_target_is_no_class():
    with assert_raises_code("non_numeric_cell") as caught:
        fit_quietly(TABLE | {"y": [*TABLE["y"][:-1], "O"]})
    assert caught.value.diagnostic.location.number == 8


def test_note_on_words_among_numbers_gives_the_missing_code():
    table = TABLE | {"x": [1, 2, 1, 2, 3, 3, "refused", "refused"]}
    model = fit_quietly(table)
    assert model.terms == ["intercept", "x[2]", "x[3]", "x[refused]"]
    options = get_suggested_options(get_note(model, "mixed_levels"))
    assert fit_quietly(table, **options).terms == ["intercept", "x"]


def test_numeric_role_reports_the_word_among_numbers():
    with assert_raises_code("numeric_column_required") as caught:
        fit_quietly(TABLE | {"y": [1, 2, 3, "more"] * 2}, model="linear")
    assert caught.value.diagnostic.details["cell"] == "more"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"impute": True},
        {"auto": True, "l2": 1},
        {"impute": True, "features": ["x", "extra"]},
        {"impute": True, "categorical": "extra"},
        {"impute": True, "formula": "y ~ x * extra"},
    ],
)
def test_empty_column_blocks_no_later_row(options):
    model = reload_model(fit_quietly({"extra": [None] * 8} | TABLE, **options))
    assert model.omitted == ["extra"]
    rows = [{"x": 2, "extra": cell} for cell in (3, "word", "1,234", None)]
    assert model.predict_proba(rows) == model.predict_proba([{"x": 2}] * 4)


def test_column_that_is_empty_in_the_complete_rows_is_omitted():
    table = {"extra": [None] * 8 + [1], "x": [*TABLE["x"], 1], "y": [*TABLE["y"], None]}
    assert fit_quietly(table, impute=True).omitted == ["extra"]


@pytest.mark.parametrize("levels", [(False, True), ("f", "t"), ("FALSE", "TRUE"), (0, 1)])
def test_boolean_column_accepts_the_spellings_of_databases(levels):
    table = {"flag": [levels[x % 2] for x in TABLE["x"]], "y": [0, 1, 1, 0, 1, 0, 0, 1]}
    model = fit_quietly(table, categorical="flag", l2=1, min_count=1)
    expected = [model.probability({"flag": level}) for level in levels]
    assert expected[0] != expected[1]
    for spellings in [("0", "1.0"), ("F", "t"), ("false", True)]:
        assert [model.probability({"flag": cell}) for cell in spellings] == expected
