"""Tuning finds the penalty of minimum held-out loss, in any units."""

import math
import random

import pytest
from pytest import approx

import purelogit
from purelogit.evaluation.tuning import find_best_index
from tests.support.diagnostics import assert_raises_code, fit_quietly, suppress_fit_warnings

for_each_penalty = pytest.mark.parametrize("penalty", ["l1", "l2"])


def make_table(signal, row_count=120, column_count=12, is_linear=False, seed=0):
    """Return normal columns, of which only x0 and x1 affect y."""
    generator = random.Random(seed)
    table = {
        f"x{j}": [generator.gauss(0, 1) for _ in range(row_count)] for j in range(column_count)
    }
    scores = [signal * (a - b) + generator.gauss(0, 1) for a, b in zip(table["x0"], table["x1"])]
    return {**table, "y": scores if is_linear else [int(score > 0) for score in scores]}


def make_rows(row_count, is_linear):
    """Return rows of 20 normal features, of which only x0 and x1 affect y."""
    generator = random.Random(row_count)
    rows = []
    for _ in range(row_count):
        row = {f"x{j}": generator.gauss(0, 1) for j in range(20)}
        score = row["x0"] - row["x1"] + generator.gauss(0, 1)
        rows.append({**row, "y": score if is_linear else score > 0})
    return rows


def test_best_index_minimizes_the_total_loss():
    curves = [{k: (k - minimum) ** 2 for k in range(-1, 5)} for minimum in (1.0, 2.5)]
    assert find_best_index(curves) == approx(1.75)


def test_best_index_is_one_that_every_fold_computed():
    decreasing = {k: 10.0 - k for k in range(6)}
    assert find_best_index([decreasing, {-1: 3.0, 0: 0.0, 1: 0.5}]) == 1


def compute_excess_loss(penalty, seed):
    """Return the cross-validated loss of the tuned penalty, as a fraction above a grid's best."""
    table = make_table(0.4, row_count=300, column_count=3, seed=seed)

    def compute_loss(strength):
        # These are the folds of tuning, which gives four fifths of the rows that part of a penalty.
        model = purelogit.fit(table, cv=5, standardize=True, **{penalty: 0.8 * strength})
        return model.cv["log_loss"]

    tuned = purelogit.fit(table, **{penalty: "auto"})
    return (
        compute_loss(getattr(tuned, penalty)) / min(compute_loss(2.0**k) for k in range(-2, 7)) - 1
    )


@for_each_penalty
@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 12), marks=pytest.mark.slow)])
def test_tuned_penalty_is_near_the_minimum_of_its_folds(penalty, seeds):
    assert max(compute_excess_loss(penalty, seed) for seed in seeds) < 0.005


@for_each_penalty
@pytest.mark.parametrize(
    ("model_type", "loss"),
    [pytest.param("logistic", "log_loss", marks=pytest.mark.slow), ("linear", "rmse")],
)
def test_tuned_penalty_outperforms_extreme_ones_and_is_independent_of_units(
    penalty, model_type, loss
):
    training_rows = make_rows(60, model_type == "linear")
    test_rows = make_rows(400, model_type == "linear")
    tuned = fit_quietly(training_rows, model=model_type, **{penalty: "auto"})
    strength = getattr(tuned, penalty)
    same, weak, strong = (
        fit_quietly(training_rows, model=model_type, standardize=True, **{penalty: value})
        for value in (strength, 1e-3 * strength, 1e3 * strength)
    )
    assert tuned.standardize
    assert tuned.coefficients == approx(same.coefficients)
    tuned_loss = purelogit.evaluate(same, test_rows)[loss]
    for extreme in (weak, strong):
        assert tuned_loss < purelogit.evaluate(extreme, test_rows)[loss]

    rescaled_rows = [
        {**row, "x0": row["x0"] * 1e-9, "x5": row["x5"] * 1e9} for row in training_rows
    ]
    rescaled = fit_quietly(rescaled_rows, model=model_type, **{penalty: "auto"})
    assert getattr(rescaled, penalty) == approx(strength)
    assert rescaled.coefficients["x1"] == approx(tuned.coefficients["x1"])


@pytest.mark.slow
@for_each_penalty
@pytest.mark.parametrize("scale", [1e-7, 1e7 * math.pi])
def test_scale_of_weights_changes_no_coefficient(penalty, scale):
    table = make_table(1.0)
    generator = random.Random(1)
    weights = [generator.uniform(0.5, 3) for _ in table["y"]]
    options = {"weights": "w", penalty: "auto"}
    model = fit_quietly({"w": weights, **table}, **options)
    scaled = fit_quietly({"w": [scale * weight for weight in weights], **table}, **options)
    assert scaled.coefficients == approx(model.coefficients, abs=1e-6)


@pytest.mark.slow
@for_each_penalty
def test_noise_is_strongly_shrunk_under_class_weights(penalty):
    table = make_table(0.0, row_count=300, column_count=20)
    y = table.pop("y")
    X = [list(row) for row in zip(*table.values())]

    def compute_squared_norm(**options):
        estimator = purelogit.LogisticRegression(class_weight={0: 1, 1: 10}, **options)
        with suppress_fit_warnings():
            estimator.fit(X, y)
        return sum(coefficient**2 for coefficient in estimator.coef_[0])

    assert compute_squared_norm(**{penalty: "auto"}) < compute_squared_norm() / 10


@for_each_penalty
def test_nearly_exact_fit_is_negligibly_shrunk(penalty):
    model = fit_quietly(make_table(1e4, is_linear=True), model="linear", **{penalty: "auto"})
    assert model.coefficients["x0"] == approx(1e4, rel=2e-3)


@for_each_penalty
def test_mean_and_offset_of_target_do_not_change_the_penalty(penalty):
    table = make_table(0.5, is_linear=True)
    generator = random.Random(2)
    offsets = [1e3 * generator.random() for _ in table["y"]]
    shifted_y = [y + offset + 1e11 for y, offset in zip(table["y"], offsets)]
    options = {"model": "linear", penalty: "auto"}
    model = fit_quietly(table, **options)
    shifted = fit_quietly({"base": offsets, **table, "y": shifted_y}, offset="base", **options)
    assert getattr(shifted, penalty) == approx(getattr(model, penalty), rel=1e-3)


def test_level_that_is_absent_from_one_training_set_is_accepted():
    table = {"g": ["a"] + ["b", "c", "d"] * 40, **make_table(1.0, row_count=121, column_count=2)}
    model = fit_quietly(table, l2="auto")
    assert 1.0 < model.coefficients["x0"] < 2.5
    assert -2.5 < model.coefficients["x1"] < -1.0


def test_tuning_requires_a_training_set_with_every_class():
    with assert_raises_code("too_few_rows_to_tune"):
        fit_quietly({"x": [1, 2], "y": [0, 1]}, l2="auto")
