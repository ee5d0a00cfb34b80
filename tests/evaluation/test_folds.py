"""Folds divide trials and counts as separate observations, and keep strata whole."""

import math
import random
from statistics import fmean, pstdev

import pytest
from pytest import approx

import purelogit
from purelogit.design.problem import build_table_problem
from purelogit.evaluation.folds import assign_folds
from purelogit.options import FitOptions, parse_options
from purelogit.tables.sources import read_table
from tests.support.diagnostics import assert_raises_code, fit_quietly

RATES = {"a": 0.1, "b": 0.5, "c": 0.9}


def list_splits(table, **keywords):
    """Return the sample of `table`, and its five splits."""
    problem = build_table_problem(read_table(table), parse_options(FitOptions, keywords))
    folds = assign_folds(problem, 5, seed=0)
    return problem.sample, [folds.split(fold) for fold in range(5)]


@pytest.mark.parametrize("size", [1000, 10**10])
@pytest.mark.parametrize("layout", ["trials", "weighted trials", "frequency table"])
def test_every_group_is_in_every_fold(layout, size):
    successes = [round(rate * size) for rate in RATES.values()]
    if layout == "frequency table":
        counts = [*successes, *(size - k for k in successes)]
        table = {"g": [*RATES] * 2, "w": counts, "y": [1, 1, 1, 0, 0, 0]}
    else:
        table = {"g": [*RATES], "n": [size] * 3, "y": successes}
    if layout == "weighted trials":
        table["w"] = [0.3] * 3
    roles = {role: name for role, name in (("weights", "w"), ("trials", "n")) if name in table}

    model = fit_quietly(table, "y", auto=True, cv=5, **roles)

    assert {g: model.probability({"g": g}) for g in RATES} == approx(RATES, abs=0.01)
    entropies = [-p * math.log(p) - (1 - p) * math.log(1 - p) for p in RATES.values()]
    assert model.cv["log_loss"] == approx(fmean(entropies), abs=0.005)


def test_each_count_is_held_out_once_and_trains_the_other_folds():
    counts = [1, 2.5, 0.25, 7, 10**6, 3 * 10**9]
    table = {"x": list(range(6)), "w": counts, "y": [0, 1] * 3}
    _, splits = list_splits(table, weights="w", weights_are="counts")
    for part, multiple in (("held_out", 1), ("training", 4)):
        subsets = [dict(zip(*getattr(split, part))) for split in splits]
        totals = [sum(subset.get(i, 0) for subset in subsets) for i in range(6)]
        assert totals == approx([multiple * count for count in counts], rel=1e-12)


@pytest.mark.parametrize("count", [50, 10**9], ids=["shuffled", "binomial"])
def test_part_of_a_count_varies_as_in_a_random_sample(count):
    table = {"x": list(range(200)), "n": [2 * count] * 200, "y": [count] * 200}
    _, splits = list_splits(table, trials="n")
    parts = [part for split in splits for part in split.held_out.counts]
    assert pstdev(parts) == approx(math.sqrt(count * 0.2 * 0.8), rel=0.1)


def test_row_stays_whole_with_its_sampling_weight():
    table = {"x": list(range(10)), "w": list(range(100, 110)), "y": [0, 1] * 5}
    _, splits = list_splits(table, weights="w")
    assert sorted(i for split in splits for i in split.held_out.indices) == list(range(10))


def test_cluster_keeps_its_trials_in_one_fold():
    table = {"x": list(range(10)), "c": list("aabbccddee"), "n": [100] * 10, "y": [40] * 10}
    sample, splits = list_splits(table, trials="n", cluster="c")
    clusters = [{sample.clusters.codes[i] for i in split.held_out.indices} for split in splits]
    assert sorted(map(list, clusters)) == [[0], [1], [2], [3], [4]]


@pytest.mark.slow
@pytest.mark.parametrize("trial_count", [10, 10_000])
def test_noise_in_trials_is_not_learned(trial_count):
    generator = random.Random(0)
    standardized_areas = []
    for _ in range(20):
        table = {
            "g": [f"{first}{second}" for first in "abcdef" for second in "abcdefghij"] * 2,
            "n": [trial_count] * 120,
            "y": [generator.binomialvariate(trial_count) for _ in range(120)],
        }
        area = purelogit.fit(table, trials="n", l2=1, cv=5).cv["auc"]
        standardized_areas.append((area - 0.5) * math.sqrt(trial_count))
    # Equal parts of each count would give the AUC of the training rows, which is 0.4 on this scale.
    assert fmean(standardized_areas) == approx(0, abs=0.06)


def generate_noise_strata(stratum_count, feature_count, seed):
    """Return strata of four rows. Each has its own level and event rate, and no feature matters."""
    generator = random.Random(seed)
    rows = []
    for stratum in range(stratum_count):
        rate = generator.random()
        for _ in range(4):
            features = {f"x{j}": 3 * rate + generator.gauss(0, 1) for j in range(feature_count)}
            rows.append({"s": stratum, **features, "y": int(generator.random() < rate)})
    return rows


@pytest.mark.parametrize(
    ("name", "options"),
    [("s", {}), ("site", {"cluster": "site"}), ("person_id", {"exclude": "site", "cv": 5})],
)
def test_folds_keep_strata_whole_and_balance_the_informative_ones(name, options):
    rows = [
        {"site": f"S{row['s'] // 2}", "person_id": f"P{row['s'] // 3}", **row}
        for row in generate_noise_strata(90, 1, seed=0)
    ]
    informative = {row["s"] for row in rows if row["y"]} & {r["s"] for r in rows if not r["y"]}
    _, splits = list_splits(rows, strata="s", features="x0", **options)

    informative_counts = []
    for training, held_out in splits:
        assert sorted(training.indices + held_out.indices) == list(range(len(rows)))
        held_out_rows = [rows[i] for i in held_out.indices]
        assert {row[name] for row in held_out_rows}.isdisjoint(
            rows[i][name] for i in training.indices
        )
        informative_counts.append(len({row["s"] for row in held_out_rows} & informative))
    assert max(informative_counts) - min(informative_counts) <= 1


def test_counts_of_whole_strata_are_divided_among_the_folds():
    table = {"s": [1, 1, 2, 2], "x": [1, 0, 0, 1], "w": [30, 30, 10, 10], "y": [1, 0, 1, 0]}
    _, splits = list_splits(table, strata="s", weights="w")
    held_out_totals = [0.0] * 4
    for _, held_out in splits:
        assert held_out.counts[::2] == held_out.counts[1::2]
        for i, count in zip(*held_out):
            held_out_totals[i] += count
    assert held_out_totals == table["w"]


def test_each_fold_needs_an_informative_stratum():
    table = {"s": [1, 1, 2, 2, 3, 3, 4, 4], "x": [1, 0, 0, 2] * 2, "y": [1, 0, 1, 0, 0, 0, 1, 1]}
    assert fit_quietly(table, strata="s", l2=1, cv=2).cv["folds"] == 2
    with assert_raises_code("too_many_folds"):
        fit_quietly(table, strata="s", l2=1, cv=3)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"l2": "auto"}])
def test_cross_validation_of_noise_in_strata_is_at_chance(options):
    results = [
        fit_quietly(generate_noise_strata(60, 6, seed), strata="s", cv=4, **options).cv
        for seed in range(20)
    ]
    assert fmean(cv["concordance"] for cv in results) == approx(0.5, abs=0.04)
    assert fmean(cv["log_loss"] / cv["chance_log_loss"] for cv in results) > 0.99
