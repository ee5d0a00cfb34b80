"""Properties of the proportional-odds fit, with and without separation."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.solvers import lbfgs
from purelogit.testing import check_gradient
from tests.support.approximation import to_approx
from tests.support.diagnostics import fit_quietly
from tests.support.grouped_data import compute_ordinal_loss, generate_ordinal_rows

seeds = st.integers(0, 10**6)
strengths = st.sampled_from([1.0, 40.0])  # the second separates most tables
METHODS = [{}, {"robust": True}, {"l2": 2.0}, {"l1": 1.0, "standardize": True}]


def fit_ordinal(rows, formula="y ~ x1 + x2 + g", **options):
    return fit_quietly(rows, formula=formula, model="ordinal", **options)


def to_loose_approx(expected):
    return to_approx(expected, rel=1e-5, abs=1e-5)


def build_rows(counts):
    """Return rows from the count of each pair of x and y."""
    return [{"x": x, "y": y} for (x, y), count in counts.items() for _ in range(count)]


@pytest.mark.slow
@given(seeds, strengths, st.sampled_from(METHODS))
def test_two_ordered_classes_equal_binary_fit(seed, slope, options):
    rows = generate_ordinal_rows(seed, 30, class_count=2, slope=slope)
    ordinal = fit_ordinal(rows, **options)
    binary = fit_quietly(rows, "y", **options)
    intercept, *slopes = binary.coefficients.values()
    assert list(ordinal.coefficients.values()) == to_loose_approx([-intercept, *slopes])
    assert ordinal.log_likelihood == to_loose_approx(binary.log_likelihood)
    assert ordinal.separated == binary.separated
    if binary.std_errors:
        expected = dict(zip(ordinal.terms, binary.std_errors.values()))
        assert ordinal.std_errors == to_loose_approx(expected)


@pytest.mark.slow
@given(seeds, strengths, st.integers(3, 5), st.sampled_from(METHODS))
def test_reversed_order_flips_signs(seed, slope, class_count, options):
    rows = generate_ordinal_rows(seed, 30, class_count, slope)
    model = fit_ordinal(rows, **options)
    reversed_model = fit_ordinal(rows, order=list(range(class_count))[::-1], **options)
    expected = {"|".join(name.split("|")[::-1]): -b for name, b in model.coefficients.items()}
    assert reversed_model.coefficients == to_loose_approx(expected)


@pytest.mark.parametrize("l2", [0.0, 3.0])
def test_fit_minimizes_loss_with_free_thresholds(l2):
    rows = [row | {"w": 0.5 + i % 3} for i, row in enumerate(generate_ordinal_rows(0))]
    model = fit_ordinal(rows, "y ~ x1", offset="x2", weights="w", l2=l2)

    def compute_objective(parameters):
        *thresholds, slope = parameters
        scores = [slope * row["x1"] + row["x2"] for row in rows]
        y, weights = zip(*[(row["y"], row["w"]) for row in rows])
        return compute_ordinal_loss(scores, y, thresholds, weights) + l2 * slope**2 / 2

    check_gradient(compute_objective, lambda at: [0.0] * 4, list(model.coefficients.values()))


@pytest.mark.parametrize("options", METHODS)
def test_counts_equal_repeated_rows(options):
    rows = [row | {"w": 1 + i % 3} for i, row in enumerate(generate_ordinal_rows(1))]
    weighted = fit_ordinal(rows, weights="w", weights_are="counts", **options)
    repeated = fit_ordinal([row for row in rows for _ in range(row["w"])], **options)
    assert weighted.coefficients == to_loose_approx(repeated.coefficients)
    assert weighted.std_errors == to_loose_approx(repeated.std_errors)


def test_timestamps_change_only_thresholds():
    rows = generate_ordinal_rows(2)
    shifted_rows = [row | {"x2": 1.7e9 + row["x2"]} for row in rows]
    model, shifted = fit_ordinal(rows), fit_ordinal(shifted_rows)
    for name in ("x1", "x2", "g[b]"):
        assert shifted.coefficients[name] == to_loose_approx(model.coefficients[name])
        assert shifted.std_errors[name] == to_loose_approx(model.std_errors[name])
    assert shifted.probabilities(shifted_rows[0]) == to_loose_approx(model.probabilities(rows[0]))


def test_column_that_thresholds_absorb_is_dropped_and_checked():
    rows = [row | {"x3": 7 - row["x1"]} for row in generate_ordinal_rows(3)]
    model = fit_ordinal(rows, "y ~ x1 + x3")
    assert model.dropped == ["x3"]
    assert model.probabilities(rows[0]) == to_loose_approx(
        fit_ordinal(rows, "y ~ x1").probabilities(rows[0])
    )
    assert model.predict([rows[0] | {"x3": 0.0}], errors="none") == [None]


def test_wide_ridge_equals_ridge_on_rescaled_column():
    rows = generate_ordinal_rows(4, 12)
    copies = [{f"c{j}": row["x1"] for j in range(64)} | {"y": row["y"]} for row in rows]
    wide = fit_quietly(copies, "y", model="ordinal", l2=64.0)
    assert wide.probabilities(copies[0]) == to_loose_approx(
        fit_ordinal(rows, "y ~ x1", l2=1.0).probabilities(rows[0])
    )


def test_separated_level_changes_no_other_term():
    rows = generate_ordinal_rows(5)
    top_rows = [row | {"g": "z", "y": 3} for row in rows[:5]]
    expected, model = fit_ordinal(rows), fit_ordinal(rows + top_rows)
    assert (model.method, model.separated) == ("prior", ["g[z]"])
    assert model.std_errors == to_loose_approx(expected.std_errors | {"g[z]": None})
    assert model.log_likelihood == to_loose_approx(expected.log_likelihood)
    assert model.predict(top_rows) == [3] * 5


def test_class_that_straddles_separation_keeps_its_probability():
    model = fit_ordinal(build_rows({(0, 0): 20, (0, 1): 1, (1, 1): 1, (1, 2): 20}), "y ~ x")
    assert model.coefficients["0|1"] == to_loose_approx(math.log(20))
    assert model.std_errors == to_loose_approx({"0|1": math.sqrt(1.05), "1|2": None, "x": None})
    _, middle, top = model.probabilities({"x": 0})
    assert middle > 3 * top


def test_complete_separation_classifies_every_row():
    rows = build_rows({(x, min(x // 5, 2)): 1 for x in range(15)})
    model = fit_ordinal(rows, "y ~ x")
    assert (model.separated, model.log_likelihood) == (["x"], 0.0)
    assert model.predict(rows) == [row["y"] for row in rows]


def test_uneven_weights_give_minimum_with_nearly_collinear_columns():
    rows = generate_ordinal_rows(6)
    rows = [
        row | {"w": 1 + 500 * (i % 2), "x3": row["x1"] + row["x2"] / 1e4}
        for i, row in enumerate(rows)
    ]
    model = fit_ordinal(rows, "y ~ x1 + x3", weights="w")
    assert model.log_likelihood == to_loose_approx(
        fit_ordinal(rows, "y ~ x1 + x2", weights="w").log_likelihood
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"l2": 1.0}, {"l1": 1.0}])
def test_sampled_start_does_not_change_fit_with_classes_of_one_row(options, monkeypatch):
    rows = [row | {"y": 2 * row["y"]} for row in generate_ordinal_rows(0, 4000)]
    for row, rare_class in zip(rows[5:], (1, 3, 5)):
        row["y"] = rare_class
    actual = fit_ordinal(rows, **options)
    monkeypatch.setattr(lbfgs, "MIN_SAMPLE_SIZE", math.inf)
    assert actual.coefficients == to_loose_approx(fit_ordinal(rows, **options).coefficients)
