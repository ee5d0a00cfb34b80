"""The score test of proportional odds. `test_grouped_against_r` compares its values with R's."""

import random
from bisect import bisect_right
from math import log
from statistics import NormalDist

import pytest
from pytest import approx

from purelogit.inference import proportional_odds
from tests.support.diagnostics import fit_quietly, get_note, get_note_codes, get_suggested_options
from tests.support.graded_patients import GRADED_ROWS, fit_ordinal, list_odds_tests
from tests.support.patients import set_column, shift_column

SPARSE_THRESHOLDS = (-3.0, -0.5, 1.0, 4.0)  # each extreme class has about 4% of the rows
CLUSTER_SIZE = 10


def fit_counts(counts_by_group):
    """Return the checked fit of a table that has each group's number of rows in each class."""
    rows = [
        {"group": group, "y": y, "n": count}
        for group, counts in counts_by_group.items()
        for y, count in enumerate(counts)
        if count
    ]
    return fit_quietly(
        rows, formula="y ~ group", model="ordinal", weights="n", weights_are="counts", checks=True
    )


def simulate_rows(generator, row_count, correlation=0.0, treated_scale=1.0):
    """Return rows whose logistic errors have this normal `correlation` within each cluster.

    The odds are proportional unless `treated_scale` changes the errors of the treated clusters.
    """
    rows = []
    for cluster in range(row_count // CLUSTER_SIZE):
        treated = cluster % 2
        shared_error = generator.gauss(0, correlation**0.5)
        for _ in range(CLUSTER_SIZE):
            u = NormalDist().cdf(generator.gauss(shared_error, (1 - correlation) ** 0.5))
            error = log(u / (1 - u)) * (treated_scale if treated else 1.0)
            x = generator.gauss(0, 1)
            y = bisect_right(SPARSE_THRESHOLDS, 0.7 * x + treated + error)
            weight = generator.lognormvariate(0, 0.8)
            rows.append({"y": y, "x": x, "treated": treated, "cluster": cluster, "weight": weight})
    return rows


def fit_simulated(rows, **options):
    return fit_quietly(rows, formula="y ~ x + treated", model="ordinal", checks=True, **options)


def test_statistic_of_two_groups_equals_pearsons_despite_a_separated_split():
    # Freeing the only term saturates the model, and group b has no row in the lowest class.
    counts_by_group = {"a": [5, 16, 13, 2, 1], "b": [0, 6, 13, 10, 7]}
    model = fit_counts(counts_by_group)
    pearson_statistic = sum(
        (count - sum(counts) * p) ** 2 / (sum(counts) * p)
        for group, counts in counts_by_group.items()
        for count, p in zip(counts, model.probabilities({"group": group}))
    )
    assert list_odds_tests(model, "statistic") == approx([pearson_statistic] * 2)
    assert list_odds_tests(model, "df") == [3, 3]
    assert "nonproportional_odds" not in get_note_codes(model)


def test_rejection_names_the_term_and_suggests_a_multinomial_model():
    model = fit_simulated(simulate_rows(random.Random(1), 400, treated_scale=2.0))
    note = get_note(model, "nonproportional_odds")
    assert note.details["terms"] == "treated"
    assert get_suggested_options(note)["model"] == "logistic"


@pytest.mark.parametrize(("seed", "has_note"), [(7, True), (13, False)])
def test_single_term_gets_the_note_only_after_bonferronis_adjustment(seed, has_note):
    model = fit_simulated(simulate_rows(random.Random(seed), 100))
    overall, *by_term = list_odds_tests(model, "p_value")
    assert min(by_term) < 0.05 < overall
    assert ("nonproportional_odds" in get_note_codes(model)) == has_note == (min(by_term) < 0.025)


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"robust": True}, "score"),
        ({"cluster": "clinic"}, "Rao-Scott score"),
        ({"weights": "sampling_weight"}, "Rao-Scott score"),
    ],
)
def test_method_is_corrected_only_for_clusters_and_sampling_weights(options, method):
    model = fit_ordinal(formula="grade ~ smoke", checks=True, **options)
    assert model.proportional_odds["method"] == method


def test_separated_level_leaves_the_test_of_the_other_levels_unchanged():
    overlapping = {"a": [5, 16, 13], "b": [9, 6, 13]}
    expected = list_odds_tests(fit_counts(overlapping), "p_value")
    model = fit_counts({**overlapping, "c": [0, 0, 4]})
    assert list_odds_tests(model, "p_value") == approx(expected)
    assert list_odds_tests(model, "df") == [1, 1]


def test_groups_that_share_one_class_have_no_test():
    model = fit_counts({"a": [5, 16, 0], "b": [0, 6, 13]})
    assert list_odds_tests(model, "p_value") == [None, None]
    assert get_note(model, "undefined_proportional_odds_test").details["terms"] == "group"


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "ill ~ age"},
        {"formula": "grade ~ 1"},
        {"formula": "grade ~ reported_age", "impute": True},
        {"formula": "grade ~ age + site + smoke"},
    ],
    ids=["two classes", "no terms", "imputed", "too large"],
)
def test_model_without_a_test_has_a_note_and_the_other_checks(options, monkeypatch):
    monkeypatch.setattr(proportional_odds, "MAX_ALTERNATIVE_COEFFICIENTS", 19)
    model = fit_ordinal(checks=True, **options)
    assert model.proportional_odds is None
    assert "undefined_proportional_odds_test" in get_note_codes(model)
    assert len(model.influential) == 5


def test_result_is_invariant_to_shifts_class_order_and_constant_columns():
    options = {"formula": "grade ~ age + site + smoke", "offset": None, "checks": True}
    expected = list_odds_tests(fit_ordinal(**options), "statistic")
    shifted = fit_ordinal(shift_column(GRADED_ROWS, "age", 1.7e9), **options)
    assert list_odds_tests(shifted, "statistic") == approx(expected, rel=1e-5)
    reversed_model = fit_ordinal(order=[5, 4, 3, 2, 1], **options)
    assert list_odds_tests(reversed_model, "statistic") == approx(expected)
    constant = fit_ordinal(set_column(GRADED_ROWS, "smoke", 1.0), **options)
    assert list(constant.proportional_odds["terms"]) == ["age", "site"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row_count", "correlation", "options"),
    [(100, 0.0, {}), (200, 0.0, {"weights": "weight"}), (300, 0.6, {"cluster": "cluster"})],
    ids=["independent", "weighted", "clustered"],
)
def test_type_one_error_is_near_five_percent_with_sparse_classes(row_count, correlation, options):
    generator = random.Random(25)
    p_values = []
    for _ in range(200):
        model = fit_simulated(simulate_rows(generator, row_count, correlation), **options)
        p_values.append(model.proportional_odds["terms"]["treated"]["p_value"])
    # At 5%, the number of rejections is 10, with a standard deviation of 3.
    assert 2 <= sum(p_value < 0.05 for p_value in p_values) <= 18
