"""Inference on separated data: what is estimable equals the fit on the overlapping rows."""

import csv
import io
import json
import math
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import purelogit
from purelogit import LogisticRegression, sigmoid
from purelogit.inference.distributions import Z_95
from tests.support.approximation import to_approx
from tests.support.cli import run_cli
from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note,
    get_note_codes,
    get_suggested_options,
    suppress_fit_warnings,
)
from tests.support.paths import IRIS

WALD_STATISTICS = ("std_errors", "p_values", "conf_low", "conf_high")
FORMULA = "y ~ x + site"


def generate_rows(seed=0, class_count=2):
    """Return rows of sites a, b and c, in which every class occurs."""
    generator = random.Random(seed)
    rows = []
    for i in range(90):
        x = generator.gauss(0, 1)
        y = int(class_count * sigmoid(x + generator.gauss(0, 2)))
        row = {"x": x, "site": "abc"[i % 3], "ward": i % 11, "y": y}
        rows.append({**row, "w": generator.uniform(1, 3), "o": generator.gauss(0, 1)})
    return rows


def add_pure_site(rows, site="d"):
    """Return `rows`, and three more of a new `site` whose outcome is always 0."""
    return [*rows, *({**row, "site": site, "y": 0} for row in rows[:3])]


def assert_estimable_terms_equal(model, expected_model, terms):
    for statistic in ("coefficients", *WALD_STATISTICS):
        actual = {term: getattr(model, statistic)[term] for term in terms}
        expected = {term: getattr(expected_model, statistic)[term] for term in terms}
        assert actual == to_approx(expected, abs=1e-6), statistic


def save_and_load(model):
    file = io.StringIO()
    model.save(file)
    return purelogit.load(io.StringIO(file.getvalue()))


# Estimable terms


@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {"formula": FORMULA}),
        (2, {"formula": "y ~ site + x - 1"}),
        (2, {"formula": "y ~ site * x"}),
        (2, {"formula": FORMULA, "ci": "profile"}),
        (2, {"formula": FORMULA, "offset": "o"}),
        (2, {"formula": FORMULA, "weights": "w"}),
        (2, {"formula": FORMULA, "weights": "w", "weights_are": "counts"}),
        (2, {"formula": FORMULA, "cluster": "ward"}),
        (3, {"formula": FORMULA, "robust": True}),
    ],
)
def test_estimable_terms_equal_the_fit_on_the_overlapping_rows(class_count, options):
    rows = generate_rows(class_count=class_count)
    model = fit_quietly(add_pure_site(rows), **options)
    overlapping = fit_quietly(rows, **options)
    assert (model.method, overlapping.method) == ("prior", "mle")
    assert_estimable_terms_equal(model, overlapping, overlapping.terms)
    assert model.log_likelihood == to_approx(overlapping.log_likelihood)
    assert model.separated == [term for term in model.terms if "site[d]" in term]
    assert {model.std_errors[term] for term in model.separated} == {None}


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([2, 3]), st.sampled_from([0, 2000, 1.7e9]))
def test_slope_is_unchanged_by_a_separated_baseline(seed, class_count, origin):
    rows = [{**row, "x": origin + 100 * row["x"]} for row in generate_rows(seed, class_count)]
    model = fit_quietly(add_pure_site(rows, "d"), formula=FORMULA, baseline={"site": "d"})
    slopes = [term for term in model.terms if term.endswith("x")]
    assert_estimable_terms_equal(model, fit_quietly(rows, formula=FORMULA), slopes)


def test_trials_equal_their_rows():
    table = {"g": list("abcc"), "x": [1, 3, 0, 2], "n": [9, 5, 7, 8], "y": [0, 2, 4, 6]}
    rows = [
        {"g": g, "x": x, "y": int(trial < y)}
        for g, x, n, y in zip(*table.values())
        for trial in range(n)
    ]
    grouped = fit_quietly(table, formula="y ~ x + g", trials="n")
    assert_estimable_terms_equal(grouped, fit_quietly(rows, formula="y ~ x + g"), grouped.terms)


def test_distant_class_leaves_the_slope_between_the_others():
    rows = generate_rows()
    distant_rows = [{"x": 20 + i / 10, "y": 2} for i in range(10)]
    model = fit_quietly([*distant_rows, *({"x": row["x"], "y": row["y"]} for row in rows)])
    binary = fit_quietly(rows, formula="y ~ x")
    assert model.coefficients["1/x"] == to_approx(binary.coefficients["x"])
    assert model.std_errors["1/x"] == to_approx(binary.std_errors["x"])
    assert model.separated == ["2/x"]
    assert get_note(model, "separation").details["terms"] == "2/x"


def test_separated_baseline_row_keeps_clustered_contrasts():
    rows = generate_rows()
    options = {"formula": FORMULA, "cluster": "ward"}
    pure_row = {**rows[0], "site": "d", "y": 0}
    model = save_and_load(fit_quietly([*rows, pure_row], baseline={"site": "d"}, **options))
    expected = fit_quietly(rows, **options).contrast({"site[b]": 1})
    assert model.contrast({"site[b]": 1, "site[a]": -1}) == to_approx(expected)


def test_clustering_needs_two_clusters_among_the_overlapping_rows():
    table = {"g": list("aaabb"), "y": [0, 1, 1, 0, 0]}
    with assert_raises_code("single_cluster"):
        fit_quietly(table, formula="y ~ g", cluster="g")


def test_checks_and_marginal_effects_are_those_of_the_overlapping_rows():
    rows = generate_rows()
    options = {"formula": FORMULA, "margins": True, "checks": True}
    model = fit_quietly(add_pure_site(rows), **options)
    overlapping = fit_quietly(rows, **options)
    assert model.vif == to_approx({"x": overlapping.vif["x"], "site": None})
    assert model.influential == list(map(to_approx, overlapping.influential))
    # In the limit, x has no effect in the three separated rows.
    assert model.margins["x"] == to_approx(overlapping.margins["x"] * 90 / 93)
    assert model.margin_errors["x"] == to_approx(overlapping.margin_errors["x"] * 90 / 93)
    assert model.margin_errors["site[b]"] > 0
    assert model.margin_errors["site[d]"] is None


def test_rows_that_are_zero_in_every_column_overlap():
    table = {"x": [0, 0, 0, 1, 2], "y": [0, 1, 1, 1, 1]}
    options = {"tests": True, "checks": True, "margins": True, "ci": "profile"}
    model = fit_quietly(table, formula="y ~ x - 1", **options)
    assert model.log_likelihood == to_approx(-3 * math.log(2))
    assert model.test_statistics == to_approx({"x": 4 * math.log(2)})
    assert model.conf_high == {"x": None}


@pytest.mark.slow
def test_type_one_error_rate_is_nominal_with_separated_sites():
    p_values = []
    for seed in range(200):
        generator = random.Random(seed)
        site_effects = [generator.gauss(0, 1.5) for _ in range(60)]
        rows = [
            {
                "site": f"s{site}",
                "treated": int(generator.random() < sigmoid(effect)),
                "y": int(generator.random() < sigmoid(effect)),
            }
            for site, effect in enumerate(site_effects)
            for _ in range(10)
        ]
        p_values.append(fit_quietly(rows).p_values["treated"])
    assert 0.02 <= fmean(p_value < 0.05 for p_value in p_values) <= 0.1


# Terms that are not estimable


def test_undetermined_combinations_have_no_wald_inference():
    model = save_and_load(fit_quietly(add_pure_site(generate_rows()), formula=FORMULA))
    assert [getattr(model, name)["site[d]"] for name in WALD_STATISTICS] == [None] * 4
    contrast = model.contrast({"site[d]": 1, "site[b]": -1})
    assert [key for key, value in contrast.items() if value is not None] == ["estimate"]
    assert model.covariance["x"]["site[d]"] is model.covariance["site[d]"]["site[d]"] is None
    assert model.covariance["x"]["x"] == to_approx(model.std_errors["x"] ** 2)


@pytest.mark.parametrize("origin", [0, 1.7e9])
@pytest.mark.parametrize("baseline", "ad")
def test_only_overlapping_rows_have_prediction_intervals(origin, baseline, tmp_path):
    rows = [{**row, "x": origin + 1000 * row["x"]} for row in generate_rows()]
    path = tmp_path / "rows.csv"
    path.write_text(f"x,site\n{origin},b\n{origin},d\n")

    def predict_intervals(training_rows, **options):
        fit_quietly(training_rows, formula="y ~ site * x", **options).save(tmp_path / "model.json")
        result = run_cli("predict", tmp_path / "model.json", path, "--interval")
        return list(csv.DictReader(io.StringIO(result.stdout)))

    estimable, separated = predict_intervals(add_pure_site(rows), baseline={"site": baseline})
    expected, _ = predict_intervals(rows)
    assert float(estimable["interval_low"]) == to_approx(float(expected["interval_low"]))
    assert separated["interval_low"] == separated["interval_high"] == ""
    assert separated["note"] and float(separated["p_1"]) < 0.5


def test_profile_gives_one_limit_and_a_likelihood_ratio_test():
    table = {"g": ["a", "b"], "n": [8, 20], "y": [0, 5]}
    model = fit_quietly(table, target="y", trials="n", ci="profile")
    # The intercept is the log odds of level a alone, whose loss is −8 log(1 − p).
    upper_limit = math.log(math.expm1(Z_95**2 / 2 / 8))
    assert (model.conf_low["intercept"], model.conf_high["g[b]"]) == (None, None)
    assert model.conf_high["intercept"] == to_approx(upper_limit)
    assert model.p_values["g[b]"] == to_approx(model.lr_p_value)
    assert "to infinity" in model.summary()


def test_profile_is_flat_if_other_terms_separate_the_same_rows():
    table = {"x": [1, 2, 3, 4], "z": [1, 3, 7, 8], "y": [0, 0, 1, 1]}
    model = fit_quietly(table, ci="profile")
    assert (model.conf_low["x"], model.conf_high["x"], model.p_values["x"]) == (None, None, 1)


def test_multinomial_profile_of_an_absent_class_equals_the_binary_profile():
    table = {"g": list("aaabb"), "w": [5, 3, 2, 4, 6], "y": list("uvwuv")}
    options = {"weights": "w", "weights_are": "counts", "ci": "profile"}
    model = fit_quietly(table, **options)
    binary = fit_quietly({"g": list("aab"), "w": [5, 2, 4], "y": list("uwu")}, **options)
    assert model.conf_low["w/g[b]"] is None
    assert model.conf_high["w/g[b]"] == to_approx(binary.conf_high["g[b]"])


@pytest.mark.parametrize("baseline", "abd")
def test_term_test_compares_limits_for_any_baseline(baseline):
    rows = generate_rows()
    model = fit_quietly(
        add_pure_site(rows), formula=FORMULA, baseline={"site": baseline}, tests=True
    )
    limit = fit_quietly(rows, formula=FORMULA).deviance
    expected = {
        "x": fit_quietly(rows, formula="y ~ site").deviance - limit,
        "site": fit_quietly(add_pure_site(rows), formula="y ~ x").deviance - limit,
    }
    assert model.test_statistics == to_approx(expected)
    assert model.test_df == {"x": 1, "site": 3}


def test_separated_term_has_no_wald_test():
    model = fit_quietly(add_pure_site(generate_rows()), formula=FORMULA, robust=True, tests=True)
    assert model.test_p_values == to_approx({"x": model.p_values["x"], "site": None})
    assert "undefined_term_test" in get_note_codes(model)


def test_note_names_a_baseline_that_makes_the_other_levels_estimable():
    rows = add_pure_site(generate_rows())
    model = fit_quietly(rows, formula=FORMULA, baseline={"site": "d"})
    baseline = get_suggested_options(get_note(model, "separation"))["baseline"]
    refit = fit_quietly(rows, formula=FORMULA, baseline=baseline)
    assert (len(model.separated), refit.separated) == (3, ["site[d]"])
    assert "baseline" not in get_suggested_options(get_note(refit, "separation"))


def test_note_names_a_baseline_class_that_overlaps_another():
    note = get_note(fit_quietly(IRIS, features="petal_width"), "separation")
    assert get_suggested_options(note)["baseline"] == {"species": "versicolor"}


# Other uses of a separated model


def test_learning_moves_a_separated_level_and_not_the_others():
    model = fit_quietly(add_pure_site(generate_rows()), formula=FORMULA)
    updated = save_and_load(model)
    for _ in range(10):
        updated = updated.learn({"x": 0.0, "site": "d", "y": 1})
    assert updated.probability({"x": 0.0, "site": "d"}) > 0.6
    assert updated.coefficients["x"] == to_approx(model.coefficients["x"], rel=0.05)
    assert updated.contrast({"site[d]": 1})["std_error"] is None


def test_estimator_fits_separated_arrays():
    X = [[0.0], [1.0], [2.0], [3.0]]
    with suppress_fit_warnings():
        estimator = LogisticRegression().fit(X, [0, 0, 1, 1])
    assert list(estimator.predict(X)) == [0, 0, 1, 1]
    assert set(estimator.model_.std_errors.values()) == {None}


def test_unknown_term_in_a_saved_direction_is_rejected():
    file = io.StringIO()
    fit_quietly(add_pure_site(generate_rows()), formula=FORMULA).save(file)
    data = json.loads(file.getvalue())
    assert data["scoring"]["undetermined"] == [{"site[d]": 1.0}]
    data["scoring"]["undetermined"] = [{"site[z]": 1.0}]
    with pytest.raises(purelogit.DataError, match=r"scoring\.undetermined"):
        purelogit.load(io.StringIO(json.dumps(data)))
