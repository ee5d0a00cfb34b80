"""The classes of an ordinal target are ordered by the user or by their values, never by name."""

import pytest

from purelogit.design.class_order import MAX_ORDINAL_CLASSES
from purelogit.design.problem import build_table_problem
from purelogit.options import FitOptions, parse_options
from tests.support.diagnostics import assert_raises_code, fit_quietly, get_note
from tests.support.tables import read_data

GRADES = ["Low", "Medium", "High"]


def build_columns(labels):
    return {"x": [i % 5 / 2 for i in range(4 * len(labels))], "y": list(labels) * 4}


def build_problem(data, read_options=None, **options):
    table = read_data(data, **(read_options or {}))
    return build_table_problem(table, parse_options(FitOptions, {"model": "ordinal", **options}))


def list_classes(labels, **options):
    return build_problem(build_columns(labels), **options).target.labels


def test_sample_holds_indices_into_the_order():
    problem = build_problem(build_columns(["High", "Low", "Medium"]), order=GRADES)
    assert (problem.target.kind, problem.target.labels) == ("ordinal", GRADES)
    assert problem.sample.y[:3] == [2, 0, 1]


def test_numbers_are_ordered_by_value():
    assert list_classes(["10", "2", "-1", "0.5"]) == ["-1", "0.5", "2", "10"]


@pytest.mark.parametrize("labels", [GRADES, ["no", "yes"], ["1", "2", "3+"], ["1-2", "3-5", "6-9"]])
def test_text_classes_need_an_order(labels):
    with assert_raises_code("order_required") as caught:
        list_classes(labels)
    assert all(label in str(caught.value) for label in labels)
    assert list_classes(labels, order=labels[::-1]) == labels[::-1]


@pytest.mark.parametrize(
    ("labels", "order", "expected"),
    [
        (GRADES, [" low", "MEDIUM ", "High"], GRADES),
        (GRADES, "Low, Medium, High", GRADES),
        (["A", "B", "C"], ["c", "b", "a"], ["C", "B", "A"]),
        (["aa", "Aa", "AA"], ["aa", "Aa", "AA"], ["aa", "Aa", "AA"]),
        ([1, 2, 10], [10, 2.0, "01"], ["10", "2", "1"]),
        ([True, False], [True, False], ["True", "False"]),
        (["None", "Some"], [None, "Some"], ["None", "Some"]),
        (["No", "Yes, often"], ["No", "Yes, often"], ["No", "Yes, often"]),
        (["Yes", "Yes, often", "No"], "No,Yes,yes,often", ["No", "Yes", "Yes, often"]),
        (["a", "b", "a,b"], ["a", "b", "a,b"], ["a", "b", "a,b"]),
    ],
)
def test_order_matches_other_spellings(labels, order, expected):
    assert list_classes(labels, order=order) == expected


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"order": ["Low", "High"]}, "incomplete_order"),
        ({"order": ["Low", "Medum", "High"]}, "incomplete_order"),
        ({"order": [*GRADES, "low"]}, "repeated_class_in_order"),
        ({"order": set(GRADES)}, "invalid_option"),
        ({"order": GRADES, "model": "logistic"}, "missing_option"),
        ({"order": GRADES, "positive": "Low"}, "conflicting_options"),
        ({"order": GRADES, "baseline": {"Y": "Low"}}, "conflicting_options"),
        ({"order": GRADES, "firth": True}, "conflicting_options"),
        ({"trials": "x"}, "conflicting_options"),
        ({"formula": "cbind(y, x) ~ 1"}, "conflicting_options"),
        ({"order": GRADES, "no_intercept": True}, "ordinal_without_intercept"),
        ({"order": GRADES, "formula": "y ~ x - 1"}, "ordinal_without_intercept"),
    ],
)
def test_invalid_options_are_rejected(options, code):
    with assert_raises_code(code):
        list_classes(GRADES, **options)


def test_class_in_no_row_is_omitted_with_a_note():
    model = fit_quietly(build_columns(GRADES), model="ordinal", order=["None", *GRADES])
    assert model.labels == GRADES
    assert get_note(model, "absent_classes").details["labels"] == "'None'"


@pytest.mark.parametrize(("cell", "label"), [("NA", "NA"), (None, "None")])
def test_class_that_was_read_as_missing_is_rejected(cell, label):
    with assert_raises_code("class_read_as_missing"):
        list_classes([cell, *GRADES], order=[label, *GRADES])


def test_not_missing_makes_a_class_of_a_missing_code():
    order = ["NA", "1", "2"]
    assert list_classes(order, order=order, read_options={"not_missing": "NA"}) == order


def test_classes_of_one_row_are_accepted_up_to_the_limit():
    def build_distinct_classes(count):
        return build_problem({"x": [i % 7 for i in range(count)], "y": list(range(count))})

    assert len(build_distinct_classes(MAX_ORDINAL_CLASSES).target.labels) == MAX_ORDINAL_CLASSES
    with assert_raises_code("too_many_classes"):
        build_distinct_classes(MAX_ORDINAL_CLASSES + 1)


@pytest.mark.parametrize(("name", "order"), [("a|b", ["a", "b"]), ("x", ["a", "b|c", "a|b", "c"])])
def test_threshold_cannot_share_its_name(name, order):
    columns = build_columns(order)
    with assert_raises_code("duplicate_threshold_name"):
        build_problem({name: columns["x"], "y": columns["y"]}, order=order)


@pytest.mark.external
def test_only_an_ordered_data_frame_column_gives_the_order():
    pd = pytest.importorskip("pandas")
    pl = pytest.importorskip("polars")
    pa = pytest.importorskip("pyarrow")
    columns = build_columns(GRADES)
    y = columns["y"]

    def list_frame_classes(column, **options):
        return build_problem({"x": columns["x"], "y": column}, **options).target.labels

    def build_dictionary(levels, is_ordered=True):
        indices = list(map(levels.index, y))
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=is_ordered)

    for column in [
        pd.Series(pd.Categorical(y, ["Unused", *GRADES], ordered=True)),
        pl.Series(y, dtype=pl.Enum(GRADES)),
        build_dictionary(GRADES),
        pd.Series(pd.arrays.ArrowExtensionArray(build_dictionary(GRADES))),
    ]:
        assert list_frame_classes(column) == GRADES
        assert list_frame_classes(column, order=GRADES[::-1]) == GRADES[::-1]
    for column in [
        pd.Series(y, dtype="category"),
        pl.Series(y, dtype=pl.Categorical),
        build_dictionary(GRADES, is_ordered=False),
        pa.chunked_array([build_dictionary(GRADES)[:6], build_dictionary(GRADES[::-1])[6:]]),
    ]:
        with assert_raises_code("order_required"):
            list_frame_classes(column)
    assert list_frame_classes(pd.Categorical([10, 2, 3] * 4, [3, 10, 2])) == ["2", "3", "10"]
