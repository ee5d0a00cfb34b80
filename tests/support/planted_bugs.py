"""Trainers with one realistic bug each, and the property and cause that each must be given."""

import random
import struct
from collections import Counter
from functools import partial
from math import exp, sqrt, sumprod
from typing import NamedTuple

from tests.support.trainers import (
    add_constant,
    compute_sigmoid,
    run_newton,
    standardize_columns,
    train_by_gradient_descent,
    train_by_irls,
    train_by_newton,
    train_softmax_by_newton,
    unscale_coefficients,
)


class PlantedBug(NamedTuple):
    """A wrong trainer, a property that it breaks, and the code of its cause, if any."""

    train: object
    property_name: str
    cause: str | None = None


def select_rows(get_indices):
    """Return a trainer that uses only the rows at `get_indices(X, y)`."""

    def train(X, y):
        indices = list(get_indices(X, y))
        return train_by_newton([X[i] for i in indices], [y[i] for i in indices])

    return train


def drop_partial_batch(size):
    return select_rows(lambda X, y: range(len(y) - len(y) % size or len(y)))


def transform_result(transform):
    return lambda X, y: transform(train_by_newton(X, y))


def transform_cells(transform):
    return lambda X, y: train_by_newton([list(map(transform, row)) for row in X], y)


def transform_penalty(transform):
    return lambda X, y, l2=0.0: train_by_newton(X, y, l2 and transform(l2, len(y)))


def transform_weights(transform):
    return lambda X, y, weights=None: train_by_newton(X, y, 0.0, weights and transform(weights))


def configure_newton(**settings):
    return lambda X, y: train_by_newton(X, y, **settings)


def clip_scores(bound):
    return configure_newton(sigmoid=lambda z: compute_sigmoid(max(-bound, min(z, bound))))


def clip_probabilities(margin):
    return configure_newton(sigmoid=lambda z: max(margin, min(compute_sigmoid(z), 1 - margin)))


def round_to_float32(x):
    return struct.unpack("f", struct.pack("f", x))[0]


def train_with_penalized_intercept(X, y, l2=0.0):
    return run_newton(add_constant(X), y, [l2] * (1 + len(X[0])))


def train_with_standardized_penalty(X, y, l2=0.0):
    Z, means, deviations = standardize_columns(X)
    return unscale_coefficients(train_by_newton(Z, y, l2), means, deviations)


def train_without_uncentering(X, y):
    Z, means, deviations = standardize_columns(X)
    return unscale_coefficients(train_by_newton(Z, y), [0.0] * len(means), deviations)


def normalize_weights(X, y, l2=0.0, weights=None):
    return train_by_newton(X, y, l2, weights and [w * len(y) / sum(weights) for w in weights])


def train_with_balanced_classes(X, y, min_ratio=1):
    counts = Counter(y)
    is_imbalanced = max(counts.values()) >= min_ratio * min(counts.values())
    return train_by_newton(X, y, weights=[1 / counts[k] for k in y] if is_imbalanced else None)


def use_first_columns(X, y, count):
    return train_by_newton([row[:count] for row in X], y) + [0.0] * len(X[0][count:])


def train_and_mutate_rows(X, y):
    for row in X:
        row.insert(0, 1.0)
    return run_newton(X, y)


def train_and_mutate_labels(X, y):
    result = train_by_newton(X, y)
    y.sort()
    return result


def train_and_mutate_weights(X, y, weights=None):
    if weights:
        weights[:] = [w / max(weights) for w in weights]
    return train_by_newton(X, y, weights=weights)


def stop_on_large_scores(X, y):
    """Take a score above 30 for a sign of separation, and return the step before it."""
    result = train_by_newton(X, y, max_iterations=1)
    for count in range(2, 20):
        candidate = train_by_newton(X, y, max_iterations=count)
        if candidate == result or max(abs(sumprod(r, candidate)) for r in add_constant(X)) > 30:
            break
        result = candidate
    return result


def return_zeros_on_overflow(X, y):
    try:
        return train_by_newton(X, y, sigmoid=lambda z: 1 / (1 + exp(-z)))
    except OverflowError:
        return [0.0] * (1 + len(X[0]))


def drop_low_variance_columns(X, y):
    """Take a standard deviation under 0.001 for a constant column, and give it 0."""
    _, _, deviations = standardize_columns(X)
    kept = [j for j, deviation in enumerate(deviations) if deviation >= 1e-3]
    intercept, *slopes = train_by_newton([[row[j] for j in kept] for row in X], y)
    slopes_by_column = dict(zip(kept, slopes))
    return [intercept, *(slopes_by_column.get(j, 0.0) for j in range(len(deviations)))]


class AccumulatingTrainer:
    """Keeps the rows of earlier calls that have the same number of columns."""

    def __init__(self):
        self.tables = {}

    def __call__(self, X, y):
        all_rows, all_labels = self.tables.setdefault(len(X[0]), ([], []))
        all_rows += X
        all_labels += y
        return train_by_newton(all_rows, all_labels)


class CachingTrainer:
    """Caches results by the shape of X."""

    def __init__(self):
        self.results = {}

    def __call__(self, X, y):
        return self.results.setdefault((len(X), len(X[0])), train_by_newton(X, y))


def list_planted_bugs():
    """Return the bugs of binary trainers by name. Those that keep state start afresh."""
    generator = random.Random(0)
    bugs = {
        # The result's layout.
        "negated": (transform_result(lambda b: [-x for x in b]), "optimality", "wrong_sign"),
        "intercept last": (
            transform_result(lambda b: b[1:] + b[:1]),
            "optimality",
            "intercept_last",
        ),
        "reversed slopes": (transform_result(lambda b: b[:1] + b[:0:-1]), "optimality"),
        "intercept omitted": (transform_result(lambda b: b[1:]), "optimality"),
        "no return": (transform_result(lambda b: None), "optimality"),
        "nan": (transform_result(lambda b: [float("nan")] * len(b)), "optimality"),
        "zeros": (transform_result(lambda b: [0.0] * len(b)), "optimality", "labels_ignored"),
        "not unscaled": (
            lambda X, y: train_by_newton(standardize_columns(X)[0], y),
            "optimality",
            "standardized_coefficients",
        ),
        "not uncentered": (train_without_uncentering, "optimality", "centered_intercept"),
        # The model.
        "no intercept": (lambda X, y: [0.0, *run_newton(X, y)], "optimality", "no_intercept"),
        "first 3 columns": (partial(use_first_columns, count=3), "optimality", "column_ignored"),
        "first 16 columns": (
            partial(use_first_columns, count=16),
            "column_counts",
            "column_ignored",
        ),
        "capped": (
            transform_result(lambda b: [max(-1000.0, min(x, 1000.0)) for x in b]),
            "unscaled_columns",
            "capped_coefficients",
        ),
        "low variance dropped": (drop_low_variance_columns, "unscaled_columns", "column_ignored"),
        "small coefficients zeroed": (
            transform_result(lambda b: [x if abs(x) > 1e-3 else 0.0 for x in b]),
            "rescaled_columns",
        ),
        "label smoothing": (
            lambda X, y: train_by_newton(X, [0.999 * label + 0.0005 for label in y]),
            "optimality",
            "smoothed_labels",
        ),
        "first label is class 0": (
            lambda X, y: train_by_newton(X, [int(label != y[0]) for label in y]),
            "optimality",
            "wrong_sign",
        ),
        "balanced": (train_with_balanced_classes, "optimality", "balanced_classes"),
        "balanced if rare": (
            partial(train_with_balanced_classes, min_ratio=4),
            "imbalanced_classes",
            "balanced_classes",
        ),
        # The rows.
        "last row": (select_rows(lambda X, y: range(len(y) - 1)), "optimality", "row_ignored"),
        "first row": (select_rows(lambda X, y: range(1, len(y))), "optimality", "row_ignored"),
        "batches of 32": (drop_partial_batch(32), "row_counts", "row_ignored"),
        "batches of 100": (drop_partial_batch(100), "row_counts", "row_ignored"),
        "batches of 256": (drop_partial_batch(256), "row_counts", "row_ignored"),
        "last whole batch": (
            select_rows(lambda X, y: range(len(y) - 128 * (len(y) % 128 == 0) or len(y))),
            "row_counts",
            "rows_ignored",
        ),
        "first 2000 rows": (
            select_rows(lambda X, y: range(min(len(y), 2000))),
            "row_counts",
            "rows_ignored",
        ),
        "batches of 1000": (drop_partial_batch(1000), "row_counts", "row_ignored"),
        "first 5000 rows": (
            select_rows(lambda X, y: range(min(len(y), 5000))),
            "row_counts",
            "row_ignored",
        ),
        "deduplicated": (
            select_rows(lambda X, y: {(*r, y[i]): i for i, r in enumerate(X)}.values()),
            "optimality",
            "deduplicated_rows",
        ),
        "outliers removed": (
            select_rows(
                lambda X, y: [i for i, r in enumerate(standardize_columns(X)[0]) if abs(r[0]) < 6]
            ),
            "large_scores",
            "row_ignored",
        ),
        # The penalty.
        "ridge of 1": (configure_newton(l2=1.0), "optimality", "unrequested_penalty"),
        "ridge of 1e-6": (configure_newton(l2=1e-6), "rescaled_columns", "unrequested_penalty"),
        "l2 of 0 taken as absent": (
            lambda X, y, l2=None: train_by_newton(X, y, 0.0 if l2 is None else l2 or 1.0),
            "penalty",
            "unrequested_penalty",
        ),
        "penalized intercept": (train_with_penalized_intercept, "penalty", "penalized_intercept"),
        "mean loss": (transform_penalty(lambda l2, n: l2 * n), "penalty", "mean_loss"),
        "penalty over n": (transform_penalty(lambda l2, n: l2 / n), "penalty", "penalty_divided"),
        "doubled penalty": (transform_penalty(lambda l2, n: 2 * l2), "penalty", "doubled_penalty"),
        "halved penalty": (transform_penalty(lambda l2, n: l2 / 2), "penalty", "penalty_scale"),
        "l2 as C": (transform_penalty(lambda l2, n: 1 / l2), "penalty", "inverse_penalty"),
        "l2 ignored": (transform_penalty(lambda l2, n: 0.0), "penalty", "penalty_ignored"),
        "standardized penalty": (
            train_with_standardized_penalty,
            "penalty",
            "standardized_penalty",
        ),
        # The weights.
        "weights ignored": (transform_weights(lambda w: None), "integer_weights", "wrong_weights"),
        "weights squared": (
            transform_weights(lambda weights: [w * w for w in weights]),
            "integer_weights",
            "wrong_weights",
        ),
        "root weights": (
            transform_weights(lambda weights: list(map(sqrt, weights))),
            "integer_weights",
            "wrong_weights",
        ),
        "weights reversed": (transform_weights(lambda w: w[::-1]), "integer_weights"),
        "weights rounded": (
            transform_weights(lambda weights: list(map(round, weights))),
            "fractional_weights",
            "wrong_weights",
        ),
        "weights capped": (
            transform_weights(lambda weights: [min(w, 100.0) for w in weights]),
            "fractional_weights",
        ),
        "zero weight divides": (
            transform_weights(lambda weights: [1 / (1 / w) for w in weights]),
            "zero_weights",
        ),
        "zero weight taken as 1": (
            transform_weights(lambda weights: [w or 1.0 for w in weights]),
            "zero_weights",
            "wrong_weights",
        ),
        "weights normalized": (normalize_weights, "weighted_penalty", "normalized_weights"),
        # Convergence.
        "2 steps": (configure_newton(max_iterations=2), "optimality", "early_stop"),
        "4 steps": (configure_newton(max_iterations=4), "large_scores", "early_stop"),
        "step under 1e-4": (
            configure_newton(step_tolerance=1e-4),
            "rescaled_columns",
            "early_stop",
        ),
        "gradient under 1e-3": (
            configure_newton(gradient_tolerance=1e-3),
            "rescaled_columns",
            "early_stop",
        ),
        "100 gradient steps": (
            partial(train_by_gradient_descent, max_iterations=100),
            "optimality",
        ),
        "stops on large scores": (stop_on_large_scores, "large_scores", "early_stop"),
        # Floating point.
        "exp(-z) overflows": (
            configure_newton(sigmoid=lambda z: 1 / (1 + exp(-z))),
            "extreme_scores",
            "exp_overflow",
        ),
        "exp(z) overflows": (
            configure_newton(sigmoid=lambda z: exp(z) / (1 + exp(z))),
            "extreme_scores",
            "exp_overflow",
        ),
        "variance of 0": (partial(train_by_irls, min_variance=0.0), "extreme_scores", "saturation"),
        "scores clipped at 5": (clip_scores(5), "imbalanced_classes"),
        "scores clipped at 10": (clip_scores(10), "extreme_scores", "clipped"),
        "scores clipped at 15": (clip_scores(15), "extreme_scores", "clipped"),
        "probabilities clipped at 1e-3": (clip_probabilities(1e-3), "extreme_scores", "clipped"),
        "probabilities clipped at 1e-5": (clip_probabilities(1e-5), "extreme_scores", "clipped"),
        "probabilities clipped at 1e-7": (clip_probabilities(1e-7), "extreme_scores", "clipped"),
        "float32 data": (transform_cells(round_to_float32), "precision", "rounding"),
        "float32 result": (
            transform_result(lambda b: list(map(round_to_float32, b))),
            "precision",
            "rounding",
        ),
        "result rounded": (
            transform_result(lambda b: [round(x, 6) for x in b]),
            "precision",
            "rounding",
        ),
        "zeros after overflow": (return_zeros_on_overflow, "extreme_scores"),
        "cells truncated": (transform_cells(lambda x: float(int(x))), "optimality"),
        # State.
        "X modified": (train_and_mutate_rows, "unchanged_inputs", "modified_input"),
        "y modified": (train_and_mutate_labels, "unchanged_inputs", "modified_input"),
        "weights modified": (train_and_mutate_weights, "unchanged_weights", "modified_input"),
        "rows accumulate": (AccumulatingTrainer(), "optimality", "not_repeatable"),
        "stale cache": (CachingTrainer(), "optimality", "labels_ignored"),
        "random noise": (
            transform_result(lambda b: [x + generator.gauss(0, 1e-3) for x in b]),
            "optimality",
            "not_repeatable",
        ),
    }
    return {name: PlantedBug(*fields) for name, fields in bugs.items()}


def train_one_vs_rest(X, y):
    return [train_by_newton(X, [int(label == k) for label in y]) for k in range(max(y) + 1)]


def compute_unshifted_softmax(scores):
    return [exp(score) / sum(map(exp, scores)) for score in scores]


def order_classes_by_appearance(X, y):
    classes = list(dict.fromkeys(y))
    return train_softmax_by_newton(X, [classes.index(label) for label in y])


SOFTMAX_BUGS = {
    "one against the rest": PlantedBug(train_one_vs_rest, "optimality", "one_vs_rest"),
    "classes by appearance": PlantedBug(order_classes_by_appearance, "optimality"),
    "no baseline row": PlantedBug(lambda X, y: train_softmax_by_newton(X, y)[1:], "optimality"),
    "three classes only": PlantedBug(
        lambda X, y: train_softmax_by_newton(X, [min(label, 2) for label in y]), "optimality"
    ),
    "mean loss": PlantedBug(
        lambda X, y, l2=0.0: train_softmax_by_newton(X, y, l2 * len(y)), "penalty", "mean_loss"
    ),
    "weights ignored": PlantedBug(
        lambda X, y, weights=None: train_softmax_by_newton(X, y), "integer_weights", "wrong_weights"
    ),
    "exp overflows": PlantedBug(
        partial(train_softmax_by_newton, softmax=compute_unshifted_softmax),
        "extreme_scores",
        "exp_overflow",
    ),
}
