"""Separated data: its detection, the finite values and their invariances, and Firth's estimate."""

import math
import random
from functools import partial
from statistics import fmean
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import purelogit
from purelogit import ConvergenceError
from purelogit.linalg.column_matrix import ColumnMatrix
from purelogit.solvers import existence, saturation, solve, subspace
from purelogit.solvers.families import Binomial, Multinomial
from purelogit.solvers.firth import Firth
from purelogit.solvers.lbfgs import find_minimum
from purelogit.solvers.leverage import compute_max_eta_variance
from purelogit.solvers.objective import Loss, Observations
from purelogit.solvers.solution import NO_SEPARATION, SeparationStatus, SolverSettings
from tests.support.approximation import to_approx
from tests.support.design_matrices import generate_uniform
from tests.support.diagnostics import assert_raises_code, fit_quietly, get_note

approx = partial(pytest.approx, rel=1e-6, abs=1e-6)
seeds = st.integers(0, 10**6)
class_counts = st.sampled_from([2, 3])


def generate_separated_rows(seed, class_count, is_separated_by_numbers):
    """Return rows in which level "pure" has only class 0, and optionally so has every u < v."""
    generator = random.Random(seed)
    rows = []
    for i in range(48):
        u = generator.gauss(0, 1)
        v = generator.gauss(0, 1)
        g = ["a", "b", "c", "pure"][i % 4]
        y = i // 4 % class_count
        if is_separated_by_numbers:
            if i < 8:  # these rows ensure that every class occurs
                u = v + 1
            y = 1 + i // 4 % (class_count - 1) if u > v else 0
        rows.append({"u": u, "v": v, "g": g, "w": 1 + i % 3, "y": 0 if g == "pure" else y})
    return rows


def generate_many_levels(seed, level_count, row_count):
    generator = random.Random(seed)
    return [
        {
            "x": generator.gauss(0, 1),
            "g": f"g{i % level_count:03}",
            "h": generator.choice("pqrs"),
            "y": generator.randrange(2),
        }
        for i in range(row_count)
    ]


def generate_rows_with_outlier(outlier, small_level, outlier_level):
    """Return rows with a coefficient of 1.5, a level of three failures, and an outlying success."""
    generator = random.Random(3)
    xs = [generator.gauss(0, 1) for _ in range(200)]
    rows = [
        {"x": x, "g": "bc"[i % 2], "y": int(generator.random() < purelogit.sigmoid(1.5 * x))}
        for i, x in enumerate(xs)
    ]
    rows += [{"x": x, "g": small_level, "y": 0} for x in (0.1, -0.2, 0.4)]
    return [*rows, {"x": outlier, "g": outlier_level, "y": 1}]


def predict_probabilities(model, rows):
    return [p for row in model.predict_proba(rows) for p in row]


def assert_invariant_to_baseline_class(rows):
    model = fit_quietly(rows)
    reversed_model = fit_quietly([{**row, "y": 2 - row["y"]} for row in rows])
    probabilities = [p for row in reversed_model.predict_proba(rows) for p in row[::-1]]
    assert probabilities == approx(predict_probabilities(model, rows))


# Detection


@pytest.mark.parametrize(
    ("y", "status", "infinite_coefficients", "excluded_rows"),
    [
        ([0, 1, 0, 1, 0, 1], SeparationStatus.NONE, [], []),
        ([0, 0, 0, 1, 1, 1], SeparationStatus.QUASI_COMPLETE, [(0, 1)], [0, 1, 4, 5]),
        ([0, 0, 1, 1, 1, 1], SeparationStatus.COMPLETE, [(0, 0), (0, 1)], range(6)),
    ],
)
def test_solution_describes_the_separation(y, status, infinite_coefficients, excluded_rows):
    X = ColumnMatrix.from_columns(6, [[1.0] * 6, [-2.0, -1.0, 0.0, 0.0, 1.0, 2.0]])
    separation = solve.solve(Observations(X, y), SolverSettings(2, has_intercept=True)).separation
    assert separation.status is status
    assert list(separation.infinite_coefficients) == infinite_coefficients
    assert separation.excluded_pairs == {(i, 1 - y[i]) for i in excluded_rows}


@settings(max_examples=10)
@given(seeds, st.sampled_from(["g + h", "x + g + h - 1", "g:h - 1", "x + h + g"]))
def test_pure_level_fast_path_matches_general_detection(seed, terms):
    rows = generate_many_levels(seed, 8, 36)
    counted = fit_quietly(rows, formula=f"y ~ {terms}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solve, "detect_pure_levels", lambda _: NO_SEPARATION)
        searched = fit_quietly(rows, formula=f"y ~ {terms}")
    assert counted.separated == searched.separated
    assert counted.notes == searched.notes
    assert counted.coefficients == approx(searched.coefficients, abs=1e-5)


@pytest.mark.parametrize("level", ["a", "z"], ids=["baseline", "other level"])
@pytest.mark.parametrize("outlier", [99, 999, 1e6, 1e9])
def test_level_determined_by_one_saturated_row_is_numerically_separated(outlier, level):
    rows = generate_rows_with_outlier(outlier, level, level)
    model = fit_quietly(rows)
    without_outlier = fit_quietly(rows[:-1])
    assert model.method == "prior"
    assert model.separated == without_outlier.separated
    assert get_note(model, "separation").details["status"] is SeparationStatus.NUMERICAL
    assert model.std_errors == to_approx(without_outlier.std_errors)
    assert model.coefficients["x"] == approx(without_outlier.coefficients["x"])
    assert 0.05 < model.probability(rows[-2]) < 0.5


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("pure_value", [0, 1])
def test_pure_indicator_is_found_by_counting(monkeypatch, class_count, pure_value):
    rows = generate_separated_rows(0, class_count, is_separated_by_numbers=False)
    rows = [row | {"flag": int((row["g"] == "pure") == pure_value)} for row in rows]
    expected = predict_probabilities(fit_quietly(rows, formula="y ~ u + C(flag)"), rows)
    monkeypatch.setattr(solve, "detect_separation", None)
    assert predict_probabilities(fit_quietly(rows, formula="y ~ u + flag"), rows) == approx(
        expected
    )


@pytest.mark.parametrize("level", ["a", "z"], ids=["baseline", "other level"])
def test_pure_level_in_a_tall_table_is_found_by_counting(monkeypatch, level):
    rows = generate_many_levels(0, 2, 1000) + [{"x": 0, "g": level, "h": "p", "y": 0}] * 100
    monkeypatch.setattr(solve, "detect_separation", None)
    assert fit_quietly(rows, formula="y ~ g + h").method == "prior"


def generate_tall_table(class_count):
    """Return a table that is large enough for a sampled start, and whose x determines y."""
    xs = generate_uniform(4500, 0)
    return {"x": xs, "y": [min(class_count - 1, int((x + 1) * 1.5)) for x in xs]}


@pytest.mark.parametrize("class_count", [2, 3])
def test_tall_table_is_separated_from_its_boundary_rows(monkeypatch, class_count):
    table = generate_tall_table(class_count)
    evaluated_row_counts = []
    evaluate = Loss.evaluate

    def record_evaluation(loss, beta):
        if type(loss) is Loss:
            evaluated_row_counts.append(loss.observations.row_count)
        return evaluate(loss, beta)

    monkeypatch.setattr(Loss, "evaluate", record_evaluation)
    model = fit_quietly(table)
    assert get_note(model, "separation").details["status"] is SeparationStatus.COMPLETE
    assert evaluated_row_counts.count(len(table["x"])) <= 4


def test_tall_table_with_one_misclassified_row_keeps_maximum_likelihood(monkeypatch):
    table = generate_tall_table(2)
    table["y"][1] = 1 - table["y"][1]
    find_separating_start = Mock(wraps=existence._find_separating_start)
    monkeypatch.setattr(existence, "_find_separating_start", find_separating_start)
    model = fit_quietly(table)
    find_separating_start.assert_called_once()

    monkeypatch.setattr(existence, "MAX_BOUNDARY_ROUNDS", 0)
    assert model.method == "mle"
    assert model.coefficients == approx(fit_quietly(table).coefficients)


def test_level_determined_by_unsaturated_row_keeps_maximum_likelihood():
    assert fit_quietly(generate_rows_with_outlier(15, "z", "z")).method == "mle"


def test_outlier_in_pure_level_does_not_hide_separation():
    table = {"x": [0.2, -1.2, 1.7, -1e15, 0.7], "g": list("cabac"), "y": [0, 1, 0, 1, 1]}
    assert fit_quietly(table).separated == ["x", "g[b]", "g[c]"]


def test_dependency_violated_by_outlier_raises():
    with assert_raises_code("no_convergence", ConvergenceError):
        fit_quietly(generate_rows_with_outlier(1e15, "z", "a"))


@pytest.mark.parametrize("penalty", [{}, {"l1": 50}, {"l2": 50}])
def test_intercept_undetermined_by_extreme_offsets_raises(penalty):
    table = {"x": [1, 2, 3], "o": [74.3, 61.7, -37.2], "n": [2, 5, 5], "y": [1, 3, 3]}
    formula = "y ~ x" if penalty else "y ~ 1"
    with assert_raises_code("no_convergence", ConvergenceError):
        fit_quietly(table, formula=formula, trials="n", offset="o", **penalty)


# The finite values


@pytest.mark.slow
@given(seeds, class_counts, st.booleans(), st.sampled_from([0, 2000, 1e6]))
def test_predictions_are_invariant_to_baseline_order_and_linear_transformation(
    seed, class_count, is_separated_by_numbers, shift
):
    rows = generate_separated_rows(seed, class_count, is_separated_by_numbers)
    transformed_rows = [
        {
            **row,
            "u": (row["u"] + 3 * row["v"]) * 1e-7,
            "v": row["u"] - row["v"] + shift,
            "g": row["g"].replace("pure", "Pure"),
        }
        for row in rows
    ]
    model = fit_quietly(rows, target="y", weights="w")
    shuffled_rows = random.Random(seed).sample(transformed_rows, len(rows))
    other = fit_quietly(shuffled_rows, formula="y ~ g + v + u", weights="w", baseline={"g": "Pure"})
    assert model.method == other.method == "prior"
    expected = predict_probabilities(model, rows)
    assert predict_probabilities(other, transformed_rows) == approx(expected)


@pytest.mark.slow
@given(seeds, st.booleans())
def test_predictions_are_invariant_to_baseline_class(seed, is_separated_by_numbers):
    assert_invariant_to_baseline_class(generate_separated_rows(seed, 3, is_separated_by_numbers))


@pytest.mark.slow
@given(seeds, class_counts, st.booleans())
def test_predictions_in_an_interaction_are_invariant_to_baseline_and_origin(
    seed, class_count, is_separated_by_numbers
):
    rows = generate_separated_rows(seed, class_count, is_separated_by_numbers)
    shifted_rows = [{**row, "u": row["u"] + 2000} for row in rows]
    model = fit_quietly(rows, formula="y ~ v + g * u")
    other = fit_quietly(shifted_rows, formula="y ~ u * g + v", baseline={"g": "pure"})
    assert predict_probabilities(other, shifted_rows) == approx(predict_probabilities(model, rows))


@pytest.mark.parametrize("class_count", [2, 4])
def test_predictions_without_an_intercept_are_invariant_to_origin(class_count):
    rows = [
        {**row, "y": row["y"] + (class_count - 2) * (row["h"] < "r")}
        for row in generate_many_levels(2, 15, 60)
    ]
    shifted_rows = [{**row, "x": row["x"] + 1e5} for row in rows]
    model = fit_quietly(rows, formula="y ~ x + g - 1")
    other = fit_quietly(shifted_rows, formula="y ~ x + g - 1")
    assert model.method == "prior"
    assert predict_probabilities(other, shifted_rows) == approx(predict_probabilities(model, rows))


def test_multinomial_predictions_are_invariant_to_baseline_class():
    assert_invariant_to_baseline_class(generate_separated_rows(0, 3, True))


@pytest.mark.parametrize("baseline", "abc")
@pytest.mark.parametrize("trials", [1, 9, 10**6])
def test_pure_level_gets_two_observations_at_the_base_rate(trials, baseline):
    table = {"g": list("abc"), "n": [trials, 50, 70], "y": [0, 2, 4]}
    model = fit_quietly(table, target="y", trials="n", baseline={"g": baseline})
    base_rate = 6 / (trials + 120)
    expected = [2 * base_rate / (trials + 2), 2 / 50, 4 / 70]
    assert [model.probability({"g": g}) for g in "abc"] == approx(expected, rel=1e-4, abs=0)


def test_absent_class_gets_one_observation_at_the_base_rates():
    table = {"g": list("aaabb"), "w": [5, 3, 2, 4, 6], "y": list("uvwuv")}
    model = fit_quietly(table, weights="w", weights_are="counts")
    p_w = 2 / 20 / (10 + 1)
    assert model.probabilities({"g": "b"}) == approx([0.4 * (1 - p_w), 0.6 * (1 - p_w), p_w])


@pytest.mark.slow
@given(seeds)
def test_level_with_no_event_is_predicted_below_the_base_rate(seed):
    generator = random.Random(seed)
    rows = [
        {
            "x": (x := generator.gauss(0, 1)),
            "g": f"g{i % 30}",
            "y": int(x + generator.gauss(0, 2) > 3),
        }
        for i in range(200)
    ]
    rows.append({"x": -2.0, "g": "single", "y": 0})
    model = fit_quietly(rows, formula="y ~ x + g")
    base_rate = fmean(row["y"] for row in rows)
    for level in {row["g"] for row in rows} - {row["g"] for row in rows if row["y"]}:
        assert fmean(model.probability(row) for row in rows if row["g"] == level) < base_rate


@pytest.mark.parametrize("outliers", [[], [9999.0], [1e9]])
def test_threshold_on_a_skewed_column_is_recovered(outliers):
    generator = random.Random(0)
    xs = [generator.lognormvariate(0, 2) for _ in range(300)]
    rows = [{"x": x, "y": int(x > 1)} for x in xs + outliers]
    model = fit_quietly(rows)
    assert model.predict([{"x": 0.9}, {"x": 1.1}]) == [0, 1]
    assert (model.log_likelihood, model.auc) == (0, 1)


def test_many_pure_levels_are_each_fitted_as_if_alone():
    counts = range(1, 301)
    table = {
        "g": ["mixed", *map("g{}".format, counts)],
        "n": [90_000, *counts],
        "y": [900] + [0] * 300,
    }
    model = fit_quietly(table, formula="y ~ g", trials="n")
    base_rate = 900 / sum(table["n"])
    probabilities = [model.probability({"g": f"g{count}"}) for count in counts]
    assert probabilities == approx(
        [2 * base_rate / (count + 2) for count in counts], rel=1e-4, abs=0
    )


def test_skipping_saturated_rows_changes_no_coefficient(monkeypatch):
    generator = random.Random(0)
    xs = [generator.lognormvariate(0, 3) for _ in range(300)]
    table = {"x": xs, "y": [int(x > 0.1) for x in xs]}
    expected = fit_quietly(table).coefficients
    monkeypatch.setattr(saturation, "MAX_MARGINS", ())
    assert fit_quietly(table).coefficients == approx(expected)


def test_leverages_from_the_covariance_equal_those_from_its_factor(monkeypatch):
    rows = generate_separated_rows(0, 2, is_separated_by_numbers=True)
    expected = fit_quietly(rows, target="y", weights="w").coefficients
    monkeypatch.setattr(subspace, "STRICT_PIVOT_RATIO", math.inf)
    assert fit_quietly(rows, target="y", weights="w").coefficients == approx(expected)


@pytest.mark.parametrize(("flagged_margin", "active_count"), [(10.0, 5), (60.0, 11)])
def test_saturated_rows_are_skipped_unless_a_column_depends_on_them(flagged_margin, active_count):
    margins = [flagged_margin, *range(5, 400, 11)]
    flags = [1.0] + [0.0] * (len(margins) - 1)
    observations = Observations(
        ColumnMatrix.from_columns(len(margins), [margins, flags]), [1] * len(margins)
    )
    loss = saturation.SaturatedLoss(Binomial(), observations)
    point = loss.evaluate([1.0, 0.0])
    expected = Loss(Binomial(), observations).compute_hessian(point)
    for row, expected_row in zip(loss.compute_hessian(point), expected, strict=True):
        assert row == pytest.approx(expected_row, rel=1e-12, abs=0)
    assert len(loss.get_active_rows()[0]) == active_count


def test_row_is_not_skipped_while_one_wrong_class_is_probable():
    # The scores are 0, x and 2x. The flag saturates row 1 against class 0, but not against class 1.
    xs = [2.0, 1.0, *range(200, 210)]
    flags = [0.0, 1.0] + [0.0] * 10
    observations = Observations(ColumnMatrix.from_columns(12, [xs, flags]), [1] + [2] * 11)
    loss = saturation.SaturatedLoss(Multinomial(3), observations)
    point = loss.evaluate([1.0, 300.0, 2.0, 300.0])
    expected = Loss(Multinomial(3), observations).compute_hessian(point)
    for row, expected_row in zip(loss.compute_hessian(point), expected, strict=True):
        assert row == pytest.approx(expected_row, rel=1e-12, abs=0)
    assert loss.get_active_rows()[0] == [0, 1]


@pytest.mark.parametrize("firth", [False, True])
def test_profile_p_values_agree_with_profile_intervals(firth):
    outcomes = set()
    for n in range(2, 12, 3):
        table = {"g": ["a", "b"], "n": [20, n], "y": [10, n]}
        model = fit_quietly(table, trials="n", ci="profile", firth=firth)
        outcomes.add((model.p_values["g[b]"] < 0.05, model.conf_low["g[b]"] > 0))
    assert outcomes == {(True, True), (False, False)}


# Firth's estimate


def test_firth_keeps_strong_coefficient_despite_outlier():
    rows = generate_rows_with_outlier(9999, "z", "b")
    expected = fit_quietly(rows[:-1], firth=True).coefficients["x"]
    assert fit_quietly(rows, firth=True).coefficients["x"] == approx(expected)


def test_firth_selects_local_maximum_near_zero_when_it_is_higher():
    # Near zero, the outlier's information is worth more than this weak effect's likelihood.
    table = {"x": [-1, -1, -1, 1, 1, 1, 1e6], "y": [0, 0, 1, 0, 1, 1, 1]}
    assert fit_quietly(table).coefficients["x"] == approx(math.log(2))
    assert abs(fit_quietly(table, firth=True).coefficients["x"]) < 1e-5


@pytest.mark.parametrize("family", [Binomial(), Multinomial(3)], ids=["binary", "multinomial"])
def test_firth_variance_from_an_evaluation_equals_that_from_a_pass(family):
    xs = generate_uniform(30, 0)
    X = ColumnMatrix.from_columns(len(xs), [[1.0] * len(xs), xs])
    y = [i % family.class_count for i in range(len(xs))]
    size = 2 * family.predictor_count
    objective = Firth(Loss(family, Observations(X, y), [1.0] * size))
    result = find_minimum(objective, [0.0] * size)
    expected = compute_max_eta_variance(objective, result.factor)
    assert objective.find_max_eta_variance(result) == approx(expected)

    objective.evaluate([1.0] * size)  # the cached variance is now of another point
    assert objective.find_max_eta_variance(result) == approx(expected)
