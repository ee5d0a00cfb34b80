"""From a table to a Problem, and the subsets and encodings that later stages derive from one."""

import pickle

import pytest
from pytest import approx

from purelogit.design.problem import (
    build_table_problem,
    build_training_problem,
    describe_excluded_rows,
    describe_missing_codes,
    describe_omitted_columns,
    encode_held_out_rows,
    encode_problem,
    restrict_problem,
)
from purelogit.options import FitOptions, WeightKind, parse_options
from purelogit.tables.sources import table_from
from tests.support.diagnostics import assert_raises_code, get_suggested_options

TABLE = {
    "x": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0],
    "g": ["aa", "bb", "aa", "bb", "aa", "bb", "cc", "cc"],
    "y": [0, 1, 1, 0, 0, 1, 0, 1],
}
DEFAULTS = FitOptions()


def make_problem(columns=TABLE, **options):
    return build_table_problem(table_from(columns), parse_options(FitOptions, options))


def list_columns(X):
    return [X.get_column(j) for j in range(X.column_count)]


def test_grouped_row_is_a_failure_and_a_success_observation():
    problem = make_problem({"x": [1, 2, 3], "n": [4, 0, 2], "k": [1, 0, 2]}, trials="n")
    sample = problem.sample
    assert list(sample.source_rows) == [0, 0, 2]
    assert list(sample.y) == [0, 1, 1]
    assert list(sample.weights) == [3, 1, 2]
    assert (sample.row_count, sample.observation_count) == (2, 3)
    assert problem.X.get_column(1) == [1, 1, 3]


def test_rows_keep_their_location_after_others_are_dropped():
    table = TABLE | {"x": [None, *TABLE["x"][1:]], "w": [1, 0, 1, 1, 1, 1, 1, 1]}
    sample = make_problem(table, target="y", weights="w").sample
    assert str(sample.locate(0)) == "row 3"
    assert sample.dropped_rows == (1, {"x": 1})


def test_sampling_weights_are_scaled_to_mean_one_only_without_a_penalty():
    table = TABLE | {"w": [0.5, 5.5] * 4}
    problem = make_problem(table, target="y", weights="w")
    assert problem.sample.weight_kind == WeightKind.SAMPLING
    assert problem.scaled_weights == approx([0.5 / 3, 5.5 / 3] * 4)
    assert list(problem.sample.weights) == table["w"]
    assert list(make_problem(table, target="y", weights="w", l2=1).scaled_weights) == table["w"]


def test_training_design_is_refitted_and_an_unseen_held_out_level_is_an_error():
    problem = make_problem()
    training = build_training_problem(problem, range(6), None, DEFAULTS)
    assert training.design.names == ["intercept", "x", "g[bb]"]

    held_out = encode_held_out_rows(problem, [5, 7], None, training.design)
    assert list_columns(held_out.X) == [[1, 1], [6, 8], [1, 0]]
    assert {row: error.code for row, error in held_out.errors.items()} == {1: "unseen_level"}


def test_training_subset_without_a_class_is_rejected_only_if_validated():
    problem = make_problem(features=["x"])
    with assert_raises_code("empty_class"):
        build_training_problem(problem, [0, 3, 4], None, DEFAULTS)
    training = build_training_problem(problem, [0, 3, 4], None, DEFAULTS, validate=False)
    assert training.sample.row_count == 3


def test_restricted_problem_keeps_the_rows_of_the_full_one():
    problem = make_problem(TABLE | {"x": [None, *TABLE["x"][1:]]}, formula="y ~ x * g")
    restricted = restrict_problem(problem, {"g"}, DEFAULTS)
    assert restricted.design.names == ["intercept", "g[bb]", "g[cc]"]
    assert restricted.sample.row_count == 7


def test_encoding_some_terms_leaves_the_other_columns_zero():
    problem = make_problem()
    X = encode_problem(problem, problem.design, problem.design.terms[1:2]).X
    zeros = [0] * 8
    assert list_columns(X) == [zeros, TABLE["x"], zeros, zeros]


def test_problem_can_be_pickled():
    problem = make_problem(formula="y ~ ns(x, 2) + g")
    copy = pickle.loads(pickle.dumps(problem))
    assert list_columns(copy.X) == list_columns(problem.X)
    assert str(copy.sample.locate(2)) == "row 3"


@pytest.mark.parametrize(("name", "expected"), [("x", {"impute": True, "auto": True}), ("y", {})])
def test_imputation_is_suggested_only_for_a_missing_feature(name, expected):
    (note,) = describe_excluded_rows(make_problem(TABLE | {name: [None, *TABLE[name][1:]]}))
    assert note.code == "dropped_rows"
    assert get_suggested_options(note) == expected


def test_identifier_column_is_omitted_unless_it_is_named():
    table = {"patient_id": list(range(101, 109)), **TABLE}
    problem = make_problem(table)
    assert problem.omitted_columns == ["patient_id"]
    assert [note.code for note in describe_omitted_columns(problem)] == ["omitted_columns"]
    assert make_problem(table, features=["patient_id"]).design.names == ["intercept", "patient_id"]


@pytest.mark.parametrize(
    ("last_values", "expected"),
    [([999, 999], [["x=999"]]), ([-9, -9], [["x=-9"]]), ([7, 999], []), ([500, 500], [])],
)
def test_repeated_outlying_code_is_reported(last_values, expected):
    notes = describe_missing_codes(make_problem(TABLE | {"x": TABLE["x"][:6] + last_values}))
    assert [get_suggested_options(note)["missing"] for note in notes] == expected


@pytest.mark.parametrize("first_value", [0.0, None])
def test_code_outside_the_screened_subsample_is_reported(first_value):
    x = [first_value, 99999, 1, 99999, *(i % 50 / 7 for i in range(3996))]
    problem = make_problem({"x": x, "y": [0, 1] * 2000}, impute=True)
    [note] = describe_missing_codes(problem)
    assert get_suggested_options(note)["missing"] == ["x=99999"]


@pytest.mark.parametrize(
    ("columns", "options", "code"),
    [
        ({}, {"formula": "y ~ y"}, "target_reused"),
        ({}, {"formula": "y ~ 0"}, "no_terms"),
        ({}, {"formula": "log(y) ~ x"}, "invalid_response"),
        ({}, {"formula": "y ~ log(g)"}, "numeric_column_required"),
        ({}, {"formula": "y ~ x:g", "text": "g"}, "text_in_interaction"),
        ({}, {"features": "x", "baseline": {"g": "aa"}}, "unused_column_option"),
        ({}, {"baseline": {"g": "zz"}}, "unknown_level"),
        ({}, {"baseline": {"g": "cc"}, "min_count": 3}, "rare_baseline"),
        ({}, {"baseline": {"y": 1}, "positive": 1}, "positive_is_baseline"),
        ({}, {"target": "g", "offset": "x"}, "multinomial_offset"),
        ({}, {"target": "x"}, "singleton_class"),
        ({}, {"formula": "y ~ C(x) * g"}, "more_terms_than_rows"),
        ({"y": [1] * 8}, {}, "single_class"),
        ({"y": [None] * 8}, {"target": "y"}, "single_class"),
        ({"y": [0, 0.25, 0.5, 1] * 2}, {}, "proportion_target"),
        ({"x": [-1] * 8}, {"weights": "x"}, "negative_weight"),
        ({"x": [0] * 8}, {"weights": "x"}, "all_weights_zero"),
        ({"x": [1.5] * 8}, {"trials": "x"}, "fractional_count"),
        ({"y": [2] * 8}, {"trials": "x"}, "successes_out_of_range"),
        ({"x": [1, 2] * 4}, {"formula": "y ~ ns(x, 3)"}, "duplicate_knots"),
        ({"x": [1, 2, 3] + [None] * 5}, {}, "most_rows_missing"),
        ({"x": [1, None, None, 4, 5, None, 7, None]}, {}, "class_entirely_missing"),
        ({"x": [1, None] * 4, "g": [None, "aa"] * 4}, {}, "no_complete_rows"),
    ],
)
def test_invalid_problem_is_rejected(columns, options, code):
    with assert_raises_code(code):
        make_problem(TABLE | columns, **options)


def test_too_many_classes_reports_the_count_and_the_limit():
    table = {"x": list(range(202)), "y": [f"class {k}" for k in range(101)] * 2}
    with assert_raises_code("too_many_classes") as caught:
        make_problem(table)
    details = caught.value.diagnostic.details
    assert (details["count"], details["limit"]) == (101, 100)


@pytest.mark.parametrize(("first_x", "has_dropped_rows"), [(1.0, False), (None, True)])
def test_too_many_terms_suggests_exclude_only_if_rows_were_dropped(first_x, has_dropped_rows):
    with assert_raises_code("more_terms_than_rows") as caught:
        make_problem(TABLE | {"x": [first_x, *TABLE["x"][1:]]}, formula="y ~ C(x) * g")
    diagnostic = caught.value.diagnostic
    assert diagnostic.details["row_count"] == (7 if has_dropped_rows else 8)
    assert ("exclude" in get_suggested_options(diagnostic)) == has_dropped_rows
