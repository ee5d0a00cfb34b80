"""Fold assignment, and cross-validation compared with a separate fit for each fold."""

from statistics import fmean, stdev

import pytest

import purelogit
from tests.support.diagnostics import assert_raises_code, fit_quietly, get_note
from tests.support.folds import list_held_out_indices
from tests.support.metrics import (
    OPTIONS_BY_KIND,
    TRIAL_ROWS,
    assert_metrics,
    compute_reference_metrics,
    predict_pairs,
)


def list_held_out_rows(**keywords):
    """Return the rows of the trial that each fold holds out."""
    folds = list_held_out_indices(TRIAL_ROWS, **keywords)
    return [[TRIAL_ROWS[i] for i in indices] for indices in folds]


@pytest.mark.parametrize("kind", OPTIONS_BY_KIND)
@pytest.mark.parametrize(
    "penalty",
    [{}, {"l1": 1.0, "standardize": True}, pytest.param({"l2": "auto"}, marks=pytest.mark.slow)],
)
def test_each_fold_is_scored_by_a_separate_fit_to_the_others(kind, penalty):
    options = OPTIONS_BY_KIND[kind] | penalty
    model = purelogit.fit(TRIAL_ROWS, cv=3, **options)
    pairs_by_fold = []
    for held_out_rows in list_held_out_rows(cv=3, **options):
        training_rows = [row for row in TRIAL_ROWS if row not in held_out_rows]
        pairs_by_fold.append(predict_pairs(purelogit.fit(training_rows, **options), held_out_rows))

    auc_statistics = {}
    if model.labels:
        areas = [compute_reference_metrics(pairs)["auc"] for pairs in pairs_by_fold]
        auc_statistics = {"auc": fmean(areas), "auc_sd": stdev(areas)}
    assert_metrics(model.cv, [pair for pairs in pairs_by_fold for pair in pairs], **auc_statistics)
    assert model.cv["folds"] == 3
    assert model.cv["n_obs"] == 90
    assert model.coefficients == purelogit.fit(TRIAL_ROWS, **options).coefficients


@pytest.mark.parametrize("fold_count", [2, 7])
def test_folds_are_stratified_and_determined_by_the_seed(fold_count):
    folds = list_held_out_rows(formula="grade ~ 1", cv=fold_count, seed=1)
    assert folds == list_held_out_rows(formula="grade ~ 1", cv=fold_count, seed=1)
    assert folds != list_held_out_rows(formula="grade ~ 1", cv=fold_count, seed=2)
    for grade in ("high", "low", "mid"):
        sizes = [sum(row["grade"] == grade for row in fold) for fold in folds]
        assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize("kind", OPTIONS_BY_KIND)
def test_each_cluster_is_in_one_fold(kind):
    folds = list_held_out_rows(cv=4, cluster="ward", **OPTIONS_BY_KIND[kind])
    wards_by_fold = [{row["ward"] for row in fold} for fold in folds]
    assert all(wards_by_fold)
    assert sum(map(len, wards_by_fold)) == 12


def test_more_folds_than_clusters_are_rejected():
    with assert_raises_code("too_many_folds") as caught:
        purelogit.fit(TRIAL_ROWS, cv=13, cluster="ward", **OPTIONS_BY_KIND["binary"])
    assert caught.value.diagnostic.details["unit_count"] == 12


def test_row_whose_level_is_absent_from_training_is_counted_in_a_note():
    rows = [{**TRIAL_ROWS[0], "arm": "herbs"}, *TRIAL_ROWS[1:]]
    model = fit_quietly(rows, cv=3, **OPTIONS_BY_KIND["linear"])
    assert model.cv["n_obs"] == 89
    note = get_note(model, "unscored_held_out_rows")
    assert note.details["row_count"] == 1
    assert "herbs" in note.details["reasons"]


def test_class_with_one_row_fails_with_the_cause():
    with assert_raises_code("fold_fit_failed") as caught:
        purelogit.fit({"x": [1, 2, 3, 4, 5], "y": [0, 0, 1, 0, 0]}, cv=2)
    assert caught.value.diagnostic.details["cause"].code == "empty_class"


@pytest.mark.parametrize("cluster", [None, "ward"])
def test_every_trial_is_held_out_once(cluster):
    rows = [{**row, "w": float(row["w"]) / 2} for row in TRIAL_ROWS]  # some weights are fractions
    options = {"formula": "k ~ age + arm", "trials": "n", "weights": "w", "offset": "base"}
    model = purelogit.fit(rows, cv=4, cluster=cluster, **options)
    in_sample = purelogit.evaluate(model, rows)
    assert list(map(sum, model.cv["confusion"])) == list(map(sum, in_sample["confusion"]))
    assert model.cv["n_obs"] == model.n_obs
    assert in_sample["log_loss"] < model.cv["log_loss"] < 1.2 * in_sample["log_loss"]
