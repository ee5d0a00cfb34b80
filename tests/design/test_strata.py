"""The strata of a conditional model: their column, their weights, their limits and their notes."""

from datetime import date
from math import log, sqrt

import pytest
from pytest import approx

import purelogit
from purelogit.design.problem import build_table_problem
from purelogit.options import FitOptions, parse_options
from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note,
    get_note_codes,
    get_suggested_options,
)
from tests.support.synthetic_studies import MATCHED_ROWS
from tests.support.tables import read_data

ROWS = MATCHED_ROWS[:80]
# McNemar's table: a pair of each kind, with the number of such pairs.
PAIR_TABLE = {
    "kind": [1, 1, 2, 2, 3, 3, 4, 4],
    "exposed": [1, 1, 1, 0, 0, 1, 0, 0],
    "n": [40, 40, 30, 30, 10, 10, 90, 90],
    "case": [1, 0] * 4,
}
# Two 2×2 tables, with a row for each cell.
CELL_TABLE = {
    "site": list("aaaabbbb"),
    "exposed": [1, 1, 0, 0] * 2,
    "n": [4, 2, 1, 3, 5, 2, 2, 4],
    "case": [1, 0] * 4,
}
GROUPED_TABLE = {"site": list("aabb"), "exposed": [1, 0] * 2, "n": [6, 4, 7, 6], "k": [4, 1, 5, 2]}


def build_problem(data, **options):
    return build_table_problem(read_data(data), parse_options(FitOptions, options))


def repeat_rows(table):
    rows = [dict(zip(table, cells)) for cells in zip(*table.values())]
    return [row for row in rows for _ in range(row["n"])]


@pytest.mark.parametrize(
    "options",
    [
        {"strata": "SET"},
        {"strata": "set", "no_intercept": True},
        {"strata": "set", "formula": "case ~ ."},
        {"formula": "case ~ . + strata(set)"},
        {"formula": "case ~ strata(set) + age + smoker + bmi - 1", "strata": "set"},
    ],
)
def test_strata_column_is_not_a_feature(options):
    problem = build_problem(ROWS, **options)
    assert (problem.target.kind, problem.sample.roles.strata) == ("conditional", "set")
    assert problem.design.names == ["intercept", "age", "smoker[yes]", "bmi"]
    assert problem.omitted_columns == []


@pytest.mark.parametrize(
    "make_label", [lambda i: f"P{i}", lambda i: i / 8, lambda i: 10**18 + i, date.fromordinal]
)
def test_any_column_type_gives_the_same_strata(make_label):
    rows = [row | {"set": make_label(row["set"] + 730_000)} for row in ROWS]
    strata = build_problem(rows, strata="set").sample.strata
    assert list(strata.codes) == [row["set"] - 1 for row in ROWS]


def test_row_with_no_stratum_is_dropped_even_with_imputation():
    rows = [ROWS[0] | {"set": None}, *ROWS[1:]]
    sample = build_problem(rows, strata="set", impute=True).sample
    assert (sample.row_count, sample.dropped_rows.missing_counts) == (79, {"set": 1})


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"formula": "case ~ bmi + strata(set, age)"}, "several_strata_columns"),
        ({"formula": "case ~ bmi + strata(set) + strata(age)"}, "several_strata_columns"),
        ({"formula": "case ~ bmi * strata(set)"}, "misplaced_strata"),
        ({"formula": "case ~ strata(set):bmi"}, "misplaced_strata"),
        ({"formula": "case ~ (bmi + strata(set))^2"}, "misplaced_strata"),
        ({"formula": "case ~ bmi - strata(set)"}, "misplaced_strata"),
        ({"formula": "case ~ strata(set)"}, "no_terms"),
        ({"formula": "case ~ bmi + strata(set)", "strata": "age"}, "conflicting_options"),
        ({"formula": "case ~ bmi + strata(set)", "model": "linear"}, "conflicting_options"),
        ({"formula": "case ~ bmi + strata(set)", "firth": True}, "conflicting_options"),
        ({"strata": "set", "model": "ordinal"}, "conflicting_options"),
        ({"strata": "set", "target": "age"}, "strata_require_binary_target"),
        ({"strata": "case", "target": "case"}, "target_reused"),
        ({"strata": "set", "target": "age", "positive": ROWS[0]["age"]}, "no_informative_strata"),
        ({"strata": "set", "cluster": "smoker"}, "stratum_spans_clusters"),
        ({"strata": "set", "weights": "bmi"}, "varying_stratum_weights"),
    ],
)
def test_invalid_options_are_rejected(options, code):
    with assert_raises_code(code):
        build_problem(ROWS, **options)


def test_note_counts_strata_with_one_outcome():
    rows = [row | {"case": int(row["set"] == 1)} if row["set"] <= 3 else row for row in ROWS]
    note = get_note(fit_quietly(rows, strata="set"), "uninformative_strata")
    assert [note.details[key] for key in ("count", "stratum_count", "row_count")] == [3, 20, 12]


def test_counts_of_whole_strata_give_mcnemars_estimate():
    model = fit_quietly(PAIR_TABLE, strata="kind", weights="n")
    assert model.coefficients["exposed"] == approx(log(30 / 10))
    assert model.std_errors["exposed"] == approx(sqrt(1 / 30 + 1 / 10))
    assert get_note_codes(model) == ["stratum_weights", "frequency_weights"]


@pytest.mark.parametrize("features", [["smoker"], ["smoker", "bmi"]])
def test_whole_weights_of_surveyed_strata_are_sampling_weights(features):
    names = ["set", *features, "case"]
    rows = [{"w": 100 + row["set"]} | {name: row[name] for name in names} for row in ROWS]
    sample = build_problem(rows, strata="set", weights="w").sample
    assert (sample.weight_kind, sample.weights_repeat_rows) == ("sampling", False)


def test_varying_counts_and_trials_repeat_rows():
    expected = fit_quietly(repeat_rows(CELL_TABLE), strata="site", exclude="n")
    counted = fit_quietly(CELL_TABLE, strata="site", weights="n")
    assert "weights_repeat_rows" in get_note_codes(counted)
    for model in (counted, fit_quietly(GROUPED_TABLE, strata="site", trials="n")):
        assert model.coefficients == approx(expected.coefficients)
        assert model.std_errors == approx(expected.std_errors)
        assert model.log_likelihood == approx(expected.log_likelihood)


def test_weights_that_cannot_repeat_rows_are_rejected():
    with assert_raises_code("varying_stratum_weights"):
        build_problem(CELL_TABLE, strata="site", weights="n", weights_are="sampling")
    with assert_raises_code("trials_with_stratum_weights"):
        build_problem({"w": [2, 2, 3, 3]} | GROUPED_TABLE, strata="site", trials="n", weights="w")


def test_evaluation_applies_the_saved_reading_of_the_weights(tmp_path):
    fit_quietly(CELL_TABLE, strata="site", weights="n").save(tmp_path / "model.json")
    model = purelogit.load(tmp_path / "model.json")
    constant_counts = CELL_TABLE | {"n": [2] * 8}
    repeated = [row | {"n": 1} for row in repeat_rows(constant_counts)]
    expected = purelogit.evaluate(model, repeated)["log_loss"]
    assert purelogit.evaluate(model, constant_counts)["log_loss"] == approx(expected)

    model = fit_quietly(PAIR_TABLE, strata="kind", weights="n")
    with assert_raises_code("varying_stratum_weights"):
        purelogit.evaluate(model, PAIR_TABLE | {"n": list(range(1, 9))})
    with assert_raises_code("missing_strata_column"):
        purelogit.evaluate(model, {"exposed": [0, 1], "case": [0, 1]})


@pytest.mark.parametrize(
    ("stratum_count", "size", "event_count", "is_accepted"),
    [
        (1, 2000, 500, True),
        (1, 2000, 1500, True),
        (1, 2000, 501, False),
        (20, 2000, 500, True),
        (21, 2000, 500, False),
        (1, 10**15, 10**14, False),
    ],
)
def test_limit_on_size_times_the_rarer_outcome(stratum_count, size, event_count, is_accepted):
    row = {"x": 0.5, "n": size, "k": event_count}
    rows = [{"s": stratum, **row} for stratum in range(stratum_count)]
    options = {"strata": "s", "trials": "n", "features": "x"}
    if is_accepted:
        assert build_problem(rows, **options).sample.weights_repeat_rows
    else:
        with assert_raises_code("strata_too_large"):
            build_problem(rows, **options)


def test_identifier_note_suggests_strata_only_for_a_binary_model():
    def list_suggestions(**options):
        rows = [{"person_id": f"P{row['set'] // 2}", **row} for row in MATCHED_ROWS]
        note = get_note(fit_quietly(rows, **options), "omitted_columns")
        return {name for part in note.details.values() for name in get_suggested_options(part)}

    assert {"cluster", "strata"} <= list_suggestions()
    assert "strata" not in list_suggestions(strata="set") | list_suggestions(model="ordinal")


def test_conditional_model_type_requires_strata_and_changes_nothing_else():
    options = {"formula": "case ~ smoker + bmi + strata(set)"}
    expected = purelogit.fit(ROWS, **options).statistics
    assert purelogit.fit(ROWS, model="conditional", **options).statistics == expected
    with assert_raises_code("missing_option"):
        purelogit.fit(ROWS, model="conditional", formula="case ~ bmi")


@pytest.mark.parametrize("options", [{"l2": 1}, {"l1": 0.1}, {"auto": True, "l2": 1}])
def test_penalized_fit_names_the_terms_that_are_constant_within_strata(options):
    model = fit_quietly(ROWS, formula="case ~ age * bmi + strata(set)", **options)
    assert get_note(model, "constant_within_strata").details["names"] == "age"
    assert {b for name, b in model.coefficients.items() if name.split("[")[0] == "age"} == {0}
    model = fit_quietly(ROWS, formula="case ~ bmi + strata(set)", **options)
    assert "constant_within_strata" not in get_note_codes(model)


def test_auto_finds_an_effect_in_a_column_that_varies_mostly_between_strata():
    def fit_trend(rows):
        model = purelogit.fit(rows, target="case", features="bmi", strata="set", auto=True, l2=10)
        [factor] = model.design.factors
        return factor.sd, model.coefficients["bmi[trend]"]

    shifted_rows = [row | {"bmi": row["bmi"] + 1000 * int(row["set"])} for row in ROWS]
    sd, trend = fit_trend(ROWS)
    shifted_sd, shifted_trend = fit_trend(shifted_rows)
    assert shifted_sd == approx(sd)
    assert shifted_trend == approx(trend, rel=0.5)  # the knots, and so the segments, differ
