"""Reference implementations of the metrics, and the trial data on which to compare them."""

import csv
import math
from statistics import fmean

import pytest

from tests.support.paths import TRIAL

TRIAL_ROWS = list(csv.DictReader(TRIAL.read_text(encoding="utf-8").splitlines()))
OPTIONS_BY_KIND = {
    "binary": {"formula": "cured ~ age + arm"},
    "multinomial": {"formula": "grade ~ age + arm"},
    "linear": {"formula": "score ~ age + arm", "model": "linear", "offset": "base"},
}


def predict_pairs(model, rows):
    """Return (y, prediction) for each row: a class index and probabilities, or two numbers."""
    if model.kind == "linear":
        return list(zip([float(row[model.target]) for row in rows], model.predict(rows)))
    return [(model.labels.index(row[model.target]), model.probabilities(row)) for row in rows]


def compute_pairwise_auc(pairs):
    """Return the AUC of (is positive, score) pairs, by comparing every positive and negative."""
    positives = [score for is_positive, score in pairs if is_positive]
    negatives = [score for is_positive, score in pairs if not is_positive]
    return fmean((a > b) + (a == b) / 2 for a in positives for b in negatives)


def compute_reference_metrics(pairs):
    """Return the metrics of the result of `predict_pairs`."""
    if isinstance(pairs[0][1], float):
        return _compute_regression_metrics(pairs)
    return _compute_classification_metrics(pairs)


def assert_metrics(actual, pairs, **overrides):
    """Assert that `actual` has the metrics of `pairs`, or the values in `overrides`."""
    for name, expected in (compute_reference_metrics(pairs) | overrides).items():
        assert actual[name] == (expected if name == "confusion" else pytest.approx(expected)), name


def _compute_regression_metrics(pairs):
    mean = fmean(y for y, _ in pairs)
    mean_squared_error = fmean((y - prediction) ** 2 for y, prediction in pairs)
    return {
        "rmse": math.sqrt(mean_squared_error),
        "mae": fmean(abs(y - prediction) for y, prediction in pairs),
        "r_squared": 1 - mean_squared_error / fmean((y - mean) ** 2 for y, _ in pairs),
    }


def _compute_classification_metrics(pairs):
    classes = range(len(pairs[0][1]))
    scored_classes = classes if len(classes) > 2 else [1]
    decisions = [(y, p.index(max(p))) for y, p in pairs]
    areas = [compute_pairwise_auc([(y == k, p[k]) for y, p in pairs]) for k in scored_classes]
    metrics = {
        "accuracy": fmean(y == predicted for y, predicted in decisions),
        "auc": fmean(areas),
        "log_loss": fmean(-math.log(p[y]) for y, p in pairs),
        "brier": fmean(sum((p[k] - (y == k)) ** 2 for k in scored_classes) for y, p in pairs),
        "confusion": [[decisions.count((y, predicted)) for predicted in classes] for y in classes],
    }
    if len(classes) == 2:
        predicted_positives = [y for y, predicted in decisions if predicted == 1]
        metrics["sensitivity"] = fmean(predicted == 1 for y, predicted in decisions if y == 1)
        metrics["specificity"] = fmean(predicted == 0 for y, predicted in decisions if y == 0)
        metrics["precision"] = fmean(predicted_positives) if predicted_positives else None
    return metrics
