"""Properties of the conditional fit, with and without separation."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.solvers import conditional
from purelogit.testing import check_gradient
from tests.support.approximation import to_approx
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.grouped_data import compute_enumerated_loss, generate_strata

METHODS = [{}, {"robust": True}, {"l2": 2.0}, {"l1": 1.0}]
SHAPES = [(2, 1), (5, 1), (5, 4), (6, 3), (7, 2), (3, 0)] * 4


def fit_conditional(rows, terms="x1 + x2 + g", **options):
    return fit_quietly(rows, formula=f"y ~ {terms} + strata(s)", **options)


def to_loose_approx(expected):
    return to_approx(expected, rel=1e-5, abs=1e-5)


def assert_same_fit(actual, expected):
    assert actual.coefficients == to_loose_approx(expected.coefficients)
    assert actual.std_errors == to_loose_approx(expected.std_errors)
    assert actual.log_likelihood == to_loose_approx(expected.log_likelihood)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([1.0, 40.0]), st.sampled_from(METHODS))
def test_matched_pairs_equal_fit_to_differences(seed, slope, options):
    rows = sorted(generate_strata(seed, [(2, 1)] * 20, slope), key=lambda row: row["s"])
    # Every other difference is negated, so that the binary fit has two classes.
    cases = [row for row in rows if row["y"]]
    controls = [row for row in rows if not row["y"]]
    differences = [
        {name: (-1) ** i * (case[name] - control[name]) for name in ("x1", "x2")} | {"y": 1 - i % 2}
        for i, (case, control) in enumerate(zip(cases, controls))
    ]
    expected = fit_quietly(differences, formula="y ~ x1 + x2 - 1", **options)
    assert_same_fit(fit_conditional(rows, "x1 + x2", **options), expected)


@pytest.mark.parametrize("l2", [0.0, 3.0])
def test_fit_minimizes_enumerated_loss(l2):
    rows = [row | {"w": 0.5 + row["s"] % 4} for row in generate_strata(0, SHAPES)]
    model = fit_conditional(rows, "x1", offset="x2", weights="w", l2=l2)
    y, strata, weights = zip(*[(row["y"], row["s"], row["w"]) for row in rows])

    def compute_objective(beta):
        scores = [beta[0] * row["x1"] + row["x2"] for row in rows]
        return compute_enumerated_loss(scores, y, strata, weights) + l2 * beta[0] ** 2 / 2

    check_gradient(compute_objective, lambda at: [0.0], [model.coefficients["x1"]])


@pytest.mark.parametrize("options", [*METHODS, {"l2": 2.0, "standardize": True}])
def test_shifts_of_strata_and_uninformative_strata_change_nothing(options):
    rows = generate_strata(1, SHAPES)
    shifted = [row | {"x2": row["x2"] + 1e6 * row["s"]} for row in rows]
    shifted += [row | {"s": 99, "y": 1} for row in rows[:9]]
    assert_same_fit(fit_conditional(shifted, **options), fit_conditional(rows, **options))


@pytest.mark.parametrize("options", METHODS)
def test_count_of_stratum_equals_copies_of_it(options):
    rows = [row | {"w": 1 + row["s"] % 3} for row in generate_strata(2, SHAPES)]
    copies = [row | {"s": row["s"] + 100 * k} for row in rows for k in range(row["w"])]
    weighted = fit_conditional(rows, weights="w", weights_are="counts", **options)
    assert_same_fit(weighted, fit_conditional(copies, **options))


@pytest.mark.parametrize("options", METHODS)
def test_counts_within_strata_equal_repeated_rows(options):
    rows = [row | {"w": 1 + i % 3} for i, row in enumerate(generate_strata(3, SHAPES))]
    repeated = [row for row in rows for _ in range(row["w"])]
    weighted = fit_conditional(rows, weights="w", weights_are="counts", **options)
    assert_same_fit(weighted, fit_conditional(repeated, **options))


def test_discordant_pairs_give_mcnemar_odds_ratio():
    exposures = [(1, 0)] * 12 + [(0, 1)] * 4 + [(1, 1), (0, 0)] * 5
    rows = [{"s": s, "x": pair[i], "y": 1 - i} for s, pair in enumerate(exposures) for i in (0, 1)]
    model = fit_conditional(rows, "x")
    assert model.coefficients == to_loose_approx({"x": math.log(3)})
    assert model.std_errors == to_loose_approx({"x": math.sqrt(1 / 12 + 1 / 4)})


def test_column_that_differs_by_constant_of_stratum_is_dropped():
    rows = generate_strata(4, SHAPES)
    rows = [
        row | {"year": 1950.1 + 1.3 * row["s"] + row["x1"], "sex": row["s"] % 2} for row in rows
    ]
    model = fit_conditional(rows, "x1 + year + sex")
    assert model.dropped == ["year", "sex"]
    assert_same_fit(model, fit_conditional(rows, "x1"))
    with assert_raises_code("all_columns_zero"):
        fit_conditional(rows, "sex")


def test_separated_level_changes_no_other_term():
    rows = generate_strata(5, SHAPES)
    events = [row | {"g": "z", "y": 1} for row in rows[:6]]
    expected, model = fit_conditional(rows), fit_conditional(events + rows)
    assert (model.method, model.separated) == ("prior", ["g[z]"])
    assert model.std_errors == to_loose_approx(expected.std_errors | {"g[z]": None})
    assert model.log_likelihood == to_loose_approx(expected.log_likelihood)
    assert 1 < model.coefficients["g[z]"] < 8


def test_complete_separation_ranks_every_event_first():
    model = fit_conditional(generate_strata(6, SHAPES, slope=1e6), "x1")
    assert (model.separated, model.log_likelihood, model.concordance) == (["x1"], 0.0, 1.0)


def test_search_for_separation_is_limited(monkeypatch):
    monkeypatch.setattr(conditional, "MAX_PAIR_ENTRIES", 100)
    with assert_raises_code("too_many_pairs"):
        fit_conditional(generate_strata(6, SHAPES, slope=1e6), "x1")


def test_robust_errors_need_two_informative_strata():
    with assert_raises_code("single_stratum"):
        fit_conditional(generate_strata(7, [(30, 10), (4, 0)]), "x1", robust=True)


def test_counts_equal_repeated_rows_under_separation():
    rows = [row | {"w": 1 + i % 3} for i, row in enumerate(generate_strata(6, SHAPES, slope=1e6))]
    repeated = [row for row in rows for _ in range(row["w"])]
    weighted = fit_conditional(rows, "x1", weights="w", weights_are="counts")
    expected = fit_conditional(repeated, "x1").coefficients
    assert weighted.coefficients == to_loose_approx(expected)


def test_null_model_counts_orders_of_outcomes():
    model = fit_conditional(generate_strata(8, SHAPES))
    expected = -sum(math.log(math.comb(*shape)) for shape in SHAPES)
    assert model.null_deviance == to_loose_approx(-2 * expected)


def test_one_cluster_with_both_outcomes_is_rejected():
    rows = generate_strata(0, [(6, 3)] * 5 + [(3, 0)])
    with assert_raises_code("single_cluster"):
        fit_conditional([row | {"c": row["s"] // 5} for row in rows], "x1", cluster="c")


@pytest.mark.parametrize("outlier", [{"x1": 1e9}, {"o": 1e12}])
def test_outlier_in_first_event_leaves_rest_of_stratum_accurate(outlier):
    rows = [row | {"o": row["x2"] / 10} for row in generate_strata(0, [(6, 3)] * 12)]
    first_event = next(row for row in rows if row["y"])
    other_rows = [row for row in rows if row is not first_event]
    # The outlier makes that event certain, which is the same as removing it.
    actual = fit_conditional([first_event | outlier, *other_rows], "x1", offset="o")
    assert_same_fit(actual, fit_conditional(other_rows, "x1", offset="o"))
