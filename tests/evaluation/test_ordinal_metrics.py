"""`evaluate` and cross-validation of an ordinal model."""

from statistics import fmean, stdev

import pytest
from pytest import approx

import purelogit
from tests.support.diagnostics import assert_raises_code, fit_quietly, get_note
from tests.support.folds import list_held_out_indices
from tests.support.metrics import compute_reference_metrics, predict_pairs
from tests.support.synthetic_studies import ORDINAL_OPTIONS, RELIEF_CLASSES, RELIEF_ROWS


def assert_class_metrics(actual, pairs):
    expected = compute_reference_metrics(pairs)
    assert actual["confusion"] == expected["confusion"]
    for name in ("log_loss", "brier", "accuracy"):
        assert actual[name] == approx(expected[name])


@pytest.fixture(scope="module")
def model():
    return purelogit.fit(RELIEF_ROWS, **ORDINAL_OPTIONS)


def test_training_rows_give_the_statistics_of_the_fit(model):
    result = purelogit.evaluate(model, RELIEF_ROWS)
    expected = 0.7226150892146  # survival::concordance of the scores of MASS::polr
    assert (model.concordance, result["concordance"]) == approx((expected, expected))
    assert result["somers_d"] == approx(2 * expected - 1)
    assert result["log_loss"] == approx(-model.log_likelihood / len(RELIEF_ROWS))
    assert result["classes"] == RELIEF_CLASSES
    assert {"auc", "roc", "threshold"}.isdisjoint(result)


def test_weighted_metrics_equal_those_of_repeated_rows():
    rows = [{**row, "n": 1 + i % 4, "shift": i % 5 / 4} for i, row in enumerate(RELIEF_ROWS[:90])]
    model = fit_quietly(rows, weights="n", offset="shift", **ORDINAL_OPTIONS)
    repeated_rows = [{**row, "n": 1} for row in rows for _ in range(row["n"])]
    result = purelogit.evaluate(model, rows)
    assert_class_metrics(result, predict_pairs(model, repeated_rows))
    expected = purelogit.evaluate(model, repeated_rows)["concordance"]
    assert (model.concordance, result["concordance"]) == approx((expected, expected))


def test_two_ordered_classes_have_the_metrics_of_the_binary_model():
    rows = [row for row in RELIEF_ROWS if row["relief"] in ("Fair", "Good")]
    ordinal = purelogit.fit(rows[:60], model="ordinal", order=["Fair", "Good"])
    actual = purelogit.evaluate(ordinal, rows[60:])
    expected = purelogit.evaluate(purelogit.fit(rows[:60]), rows[60:])
    assert actual["concordance"] == approx(expected["auc"])
    for name in ("log_loss", "brier", "accuracy", "calibration_slope"):
        assert actual[name] == approx(expected[name], rel=1e-5)


@pytest.mark.parametrize("relief", RELIEF_CLASSES)
@pytest.mark.parametrize("age", [-1e9, 1e9])
def test_log_loss_is_finite_where_the_probability_underflows(model, relief, age):
    result = purelogit.evaluate(model, [{"treatment": "control", "age": age, "relief": relief}])
    is_predicted = relief == ("Poor" if age > 0 else "Excellent")
    expected = 0 if is_predicted else abs(age * model.coefficients["age"])
    assert result["log_loss"] == approx(expected, rel=1e-6)
    assert result["concordance"] is result["somers_d"] is None


def test_decision_threshold_and_costs_are_rejected(model):
    with assert_raises_code("threshold_requires_binary_model"):
        purelogit.evaluate(model, RELIEF_ROWS, threshold=0.3)
    with assert_raises_code("cost_requires_binary_model"):
        purelogit.evaluate(model, RELIEF_ROWS, cost="5:1")


def test_each_fold_is_scored_with_its_own_thresholds():
    pairs = []
    concordances = []
    for indices in list_held_out_indices(RELIEF_ROWS, cv=3, **ORDINAL_OPTIONS):
        held_out_rows = [RELIEF_ROWS[i] for i in indices]
        training_rows = [row for i, row in enumerate(RELIEF_ROWS) if i not in indices]
        fold_model = purelogit.fit(training_rows, **ORDINAL_OPTIONS)
        pairs += predict_pairs(fold_model, held_out_rows)
        concordances.append(purelogit.evaluate(fold_model, held_out_rows)["concordance"])
    cv = purelogit.fit(RELIEF_ROWS, cv=3, **ORDINAL_OPTIONS).cv
    assert_class_metrics(cv, pairs)
    assert cv["concordance"] == approx(fmean(concordances))
    assert cv["concordance_sd"] == approx(stdev(concordances))


def test_leave_one_out_has_no_concordance():
    model = fit_quietly(
        {"x": [1, 5, 3, 2, 6, 4] * 2, "y": [1, 1, 2, 2, 3, 3, 3, 2, 1, 3, 2, 1]},
        model="ordinal",
        cv=12,
    )
    assert model.cv["concordance"] is None
    assert get_note(model, "undefined_fold_auc").details["statistic"] == "concordance"


def test_merged_classes_label_the_confusion_matrix_of_a_saved_model(tmp_path):
    rows = [*RELIEF_ROWS[:60], {**RELIEF_ROWS[0], "relief": "Cured"}]
    model = fit_quietly(rows, model="ordinal", order=[*RELIEF_CLASSES, "Cured"], cv=3)
    model.save(tmp_path / "model.json")
    cv = purelogit.load(tmp_path / "model.json").cv
    assert cv["classes"] == ["Poor", "Fair", "Good", "Excellent to Cured"]
    assert [sum(map(sum, cv["confusion"])), len(cv["confusion"])] == [61, 4]
