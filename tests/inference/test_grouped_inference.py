"""Inference for ordinal and conditional models: equivalent fits, separation and the table."""

import csv
from collections import Counter
from math import exp, log

import pytest
from pytest import approx

from purelogit.inference.contrasts import make_interval_predictor
from purelogit.inference.distributions import Z_95
from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note,
    get_note_codes,
    get_suggested_options,
)
from tests.support.graded_patients import GRADED_ROWS, fit_conditional, fit_ordinal
from tests.support.patients import shift_column

POST_ESTIMATION = {"tests": True, "margins": True, "checks": True}
COUNTS = {"weights": "count", "weights_are": "counts"}
SEPARATED_ROWS = [
    {**row, "grade": 5, "ill": 1.0} if row["site"] == "a" else row for row in GRADED_ROWS
]


def list_influence(model, key):
    return [entry[key] for entry in model.influential]


def assert_same_checks(model, expected):
    assert model.test_statistics == approx(expected.test_statistics, rel=1e-5)
    assert model.vif == approx(expected.vif, rel=1e-5)
    for key in ("cooks_distance", "leverage"):
        assert list_influence(model, key) == approx(list_influence(expected, key), rel=1e-5)


def compute_likelihood_ratio(model, columns, term, value, **options):
    """Return the statistic of an ordinal coefficient's `value`, from a fit with that offset."""
    data = {**columns, term: [value * x for x in columns[term]]}
    fixed = fit_quietly(data, "y", model="ordinal", offset=term, **options)
    return 2 * (model.log_likelihood - fixed.log_likelihood)


def read_table(fit, path, **options):
    """Return the rows of the effect table, by term and level."""
    fit(table=path, **options)
    rows = csv.DictReader(path.read_text("utf-8").splitlines())
    return {(row["Term"], row["Level"]): row for row in rows}


def test_two_ordered_classes_have_the_inference_of_the_binary_fit():
    options = {"formula": "ill ~ age + site", **POST_ESTIMATION}
    model = fit_ordinal(**options)
    binary = fit_ordinal(model="logistic", **options)
    assert_same_checks(model, binary)
    assert (model.aic, model.bic, model.lr_df) == approx((binary.aic, binary.bic, binary.lr_df))
    for name, effect in binary.margins.items():
        assert [model.margins[f"{k}/{name}"] for k in (0, 1)] == approx([-effect, effect])
        assert model.margin_errors[f"1/{name}"] == approx(binary.margin_errors[name])
    for row in GRADED_ROWS[:5]:
        assert make_interval_predictor(model)(row) == approx(make_interval_predictor(binary)(row))


def test_matched_pairs_have_the_checks_of_a_fit_to_their_differences():
    rows = []
    differences = []
    for pair, (first, second) in enumerate(zip(GRADED_ROWS[:40], GRADED_ROWS[40:])):
        ill = first["ill"]
        rows += [{**first, "year": pair}, {**second, "year": pair, "ill": 1 - ill}]
        differences.append({"ill": ill} | {x: first[x] - second[x] for x in ("age", "dose")})
    options = {"tests": True, "checks": True}
    model = fit_conditional(rows, formula="ill ~ age + dose", offset=None, **options)
    expected = fit_quietly(differences, formula="ill ~ age + dose - 1", **options)
    assert_same_checks(model, expected)
    pairs = [row_number - 1 for row_number in list_influence(expected, "row")]
    assert list_influence(model, "stratum") == list(map(str, pairs))
    assert list_influence(model, "row") == [2 * pair + 1 for pair in pairs]


def test_trials_within_strata_have_the_inference_of_repeated_rows():
    rows = GRADED_ROWS[:40]
    repeated_rows = [
        {**row, "hits": int(trial < row["hits"])}
        for row in rows
        for trial in range(int(row["tries"]))
    ]
    options = {"formula": "hits ~ age + smoke", "strata": "clinic", "tests": True, "checks": True}
    model = fit_conditional(rows, trials="tries", **options)
    expected = fit_conditional(repeated_rows, **options)
    assert_same_checks(model, expected)
    assert model.lr_statistic == approx(expected.lr_statistic)
    assert model.bic - model.aic == approx(expected.bic - expected.aic)
    assert model.deviance == approx(-2 * model.log_likelihood)


@pytest.mark.parametrize("fit", [fit_ordinal, fit_conditional])
def test_centered_column_has_the_covariance_of_the_raw_coefficients(fit):
    model = fit(shift_column(GRADED_ROWS, "age", 1e6))
    assert model.design.is_centered
    for term in model.terms:
        assert model.contrast({term: 1})["std_error"] == approx(model.std_errors[term])
    with assert_raises_code("unknown_term"):
        model.contrast({model.design.names[0]: 1})


def test_ordinal_interval_is_invariant_to_a_shift_of_a_column():
    shifted_rows = shift_column(GRADED_ROWS, "age", 1e6)
    interval = make_interval_predictor(fit_ordinal(shifted_rows))(shifted_rows[0])
    assert interval == approx(make_interval_predictor(fit_ordinal())(GRADED_ROWS[0]))


def test_conditional_model_has_a_note_instead_of_marginal_effects():
    model = fit_conditional(margins=True)
    assert model.margins is None
    assert "unidentified_marginal_effect" in get_note_codes(model)


def test_term_that_is_constant_within_strata_has_no_check():
    rows = shift_column(GRADED_ROWS, "age", 1e6)
    model = fit_conditional(rows, formula="ill ~ age*year_count", checks=True, tests=True)
    assert list(model.vif) == ["age", "age:year_count"]
    assert model.test_df == {"age:year_count": 1}


def test_row_that_alone_determines_a_coefficient_is_not_influential():
    index = next(i for i, row in enumerate(GRADED_ROWS) if row["grade"] == 3)
    rows = [{**row, "smoke": int(i == index)} for i, row in enumerate(GRADED_ROWS)]
    assert index + 1 not in list_influence(fit_ordinal(rows, checks=True), "row")


@pytest.mark.parametrize("age", [1e5, -1e5])
def test_interval_of_an_extreme_class_is_finite(age):
    predict_interval = make_interval_predictor(fit_ordinal())
    assert predict_interval({**GRADED_ROWS[0], "age": age}) == (1.0, 1.0)


# Separation


@pytest.mark.parametrize("fit", [fit_ordinal, fit_conditional])
def test_separated_baseline_leaves_the_other_levels_estimable(fit):
    options = {"tests": True, "checks": True}
    model = fit(shift_column(SEPARATED_ROWS, "age", 1e4), **options)
    expected = fit([row for row in SEPARATED_ROWS if row["site"] != "a"], **options)
    difference = model.contrast({"site[c]": 1, "site[b]": -1})
    assert difference["std_error"] == approx(expected.std_errors["site[c]"])
    assert model.test_statistics["age"] == approx(expected.test_statistics["age"], rel=1e-5)
    assert model.vif["site"] is None
    distances = list_influence(expected, "cooks_distance")
    assert list_influence(model, "cooks_distance") == approx(distances, rel=1e-5)
    assert list(get_suggested_options(get_note(model, "separation"))["baseline"]) == ["site"]


def test_ordinal_marginal_effect_is_zero_in_the_separated_rows():
    overlapping_rows = [row for row in SEPARATED_ROWS if row["site"] != "a"]
    fraction = len(overlapping_rows) / len(SEPARATED_ROWS)
    model = fit_ordinal(SEPARATED_ROWS, margins=True)
    expected = fit_ordinal(overlapping_rows, margins=True)
    for name in ("1/age", "3/smoke", "5/age"):
        assert model.margins[name] == approx(fraction * expected.margins[name])
        assert model.margin_errors[name] == approx(fraction * expected.margin_errors[name])
    assert model.margin_errors["5/site[b]"] is None


def test_discordant_pairs_of_one_kind_have_a_one_sided_interval():
    rows = [{"pair": pair, "y": y, "x": y} for pair in range(6) for y in (0, 1)]
    model = fit_quietly(rows, formula="y ~ x", strata="pair", ci="profile", tests=True)
    # The likelihood is σ(β)⁶, whose supremum is 1.
    assert model.conf_low["x"] == approx(-log(exp(Z_95**2 / 12) - 1))
    assert model.conf_high["x"] is None
    assert model.test_statistics["x"] == approx(12 * log(2))


def test_profile_passes_starting_points_with_unordered_thresholds():
    columns = {
        "y": [0, 1, 2, 3, 2, 0, 3, 2],
        "x": [3, 4, 3, 3, 4, 4, 1, 1],
        "d": [0, 0, 0, 1, 1, 0, 0, 0],
    }
    model = fit_quietly(columns, "y", model="ordinal", ci="profile", tests=True)
    for term in ("x", "d"):
        statistic = compute_likelihood_ratio(model, columns, term, 0.0)
        assert model.test_statistics[term] == approx(statistic, rel=1e-5)
        for limit in (model.conf_low[term], model.conf_high[term]):
            statistic = compute_likelihood_ratio(model, columns, term, limit)
            assert statistic == approx(Z_95**2, rel=1e-5)


def test_starting_point_with_unordered_thresholds_does_not_bound_the_interval():
    columns = {
        "y": [3, 1, 1, 0, 1, 2, 4, 1],
        "x": [2.5, 0.1, -1.0, -0.2, 1.5, 1.4, 2.2, 0.7],
        "b": [0, 0, 0, 1, 0, 0, 0, 0],
        "c": [1, 0, 1, 0, 1, 1, 0, 0],
        "d": [0, 0, 0, 0, 1, 1, 1, 0],
        "count": [1, 2, 1, 1, 1, 2, 1, 1],
    }
    model = fit_quietly(columns, "y", model="ordinal", ci="profile", **COUNTS)
    statistic = compute_likelihood_ratio(model, columns, "c", model.conf_low["c"], **COUNTS)
    assert statistic == approx(Z_95**2, rel=1e-5)


def test_one_sided_profile_passes_starting_points_with_unordered_thresholds():
    columns = {
        "y": [0, 3, 3, 4, 1, 3, 0, 2],
        "x": [-1.9, -0.9, 1.0, 1.0, -0.8, 0.3, -1.1, -0.3],
        "b": [1, 0, 1, 0, 0, 1, 1, 0],
        "c": [0, 1, 0, 1, 0, 0, 0, 0],
        "d": [0, 1, 0, 0, 1, 0, 0, 0],
        "count": [2, 30, 2, 30, 2, 1, 1, 30],
    }
    model = fit_quietly(columns, "y", model="ordinal", ci="profile", **COUNTS)
    for term in ("x", "c"):
        assert model.conf_high[term] is None
        statistic = compute_likelihood_ratio(model, columns, term, model.conf_low[term], **COUNTS)
        assert statistic == approx(Z_95**2, rel=1e-5)


# The effect table


def test_ordinal_table_counts_each_class_and_omits_the_thresholds(tmp_path):
    table = read_table(fit_ordinal, tmp_path / "table.csv", formula="grade ~ site + age")
    assert list(table) == [("site", "a"), ("site", "b"), ("site", "c"), ("age", "per unit")]
    counts = Counter(row["grade"] for row in GRADED_ROWS if row["site"] == "c")
    row = table["site", "c"]
    assert {grade: int(row[f"N ({grade})"]) for grade in range(1, 6)} == counts
    crude = fit_ordinal(formula="grade ~ site")
    assert float(row["Crude odds ratio"]) == approx(exp(crude.coefficients["site[c]"]), rel=1e-3)


def test_conditional_table_keeps_the_strata_in_crude_fits(tmp_path):
    formula = "ill ~ smoke + age + year_count"
    table = read_table(fit_conditional, tmp_path / "table.csv", formula=formula)
    expected = exp(fit_conditional(formula="ill ~ smoke").coefficients["smoke"])
    assert float(table["smoke", "1"]["Crude odds ratio"]) == approx(expected, rel=1e-3)
    assert table["year_count", "per unit"]["Crude odds ratio"] == "dropped"
