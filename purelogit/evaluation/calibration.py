"""Calibration: the agreement between predicted probabilities and observed event rates."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, compress, pairwise
from math import exp, inf, log1p
from operator import not_

from ..core.newton import StoppingCriteria
from ..core.special import log_softmax
from ..core.type_aliases import Vector
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    apply_weights,
    build_getter,
    compute_mean,
    compute_root_mean_square,
    subtract_vectors,
    sum_by_code,
)
from ..solvers.families import Binomial, Family, Gaussian
from ..solvers.lbfgs import find_approximate_minimum, find_minimum
from ..solvers.objective import Loss, Observations, compute_step_scales
from .auc import rank_rows

FIT_BIN_COUNT = 512
MIN_BINNED_ROW_COUNT = 4 * FIT_BIN_COUNT
# As a fraction of the loss. The step that it allows is still taken, and leaves about 1e-9.
RELATIVE_DECREMENT_TOLERANCE = 1e-9
LAST_NEWTON_STEP = 3e-5  # likewise, since Newton's method squares the error


@dataclass(frozen=True)
class CalibrationCurve:
    """For each bin: the mean predicted probability, the observed rate and the total weight."""

    predicted: list[float]
    observed: list[float]
    count: list[float]


def compute_calibration_curve(
    y_true: Vector, probabilities: Vector, weights: Vector | None = None, bin_count: int = 10
) -> CalibrationCurve:
    """Return the calibration curve over bins of equal weight.

    Rows with the same probability share a bin, so there may be fewer than `bin_count`.

    >>> compute_calibration_curve([0, 1, 0, 1], [0.125, 0.125, 0.25, 0.5], bin_count=2)
    CalibrationCurve(predicted=[0.125, 0.375], observed=[0.5, 0.5], count=[2.0, 2.0])
    """
    get_ranked = build_getter(rank_rows(probabilities))
    y_true = get_ranked(y_true)
    probabilities = get_ranked(probabilities)
    weights = get_ranked(weights) if weights else [1.0] * len(y_true)
    cumulative_weights = list(accumulate(weights, initial=0.0))
    total_weight = sum(weights)

    def find_bin_start(k: int) -> int:
        """Return the first row that has k bins of weight before it, and no tie with the last."""
        row = bisect_left(cumulative_weights, k, key=lambda w: int(w * bin_count / total_weight))
        return bisect_right(probabilities, probabilities[row - 1])

    edges = [0, *map(find_bin_start, range(1, bin_count)), len(y_true)]
    bins = [slice(start, stop) for start, stop in pairwise(edges) if any(weights[start:stop])]
    return CalibrationCurve(
        predicted=[compute_mean(probabilities[rows], weights[rows]) for rows in bins],
        observed=[compute_mean(y_true[rows], weights[rows]) for rows in bins],
        count=[sum(weights[rows]) for rows in bins],
    )


def compute_calibration_slope(
    y_true: Vector, scores: Sequence[Vector], weights: Vector, class_count: int
) -> float | None:
    """Return the slope of a regression of `y_true` on the score. Below 1, scores are too extreme.

    `scores` has a vector for each linear predictor, and `class_count` is 0 for a linear model. With
    three or more classes, the result is the mean of the one-vs-rest slopes. It is None if the
    scores are constant or separate the classes.
    """
    if class_count == 0:
        is_constant = min(scores[0]) == max(scores[0])
        return None if is_constant else _fit_linear_slope(y_true, scores[0], weights)
    if class_count == 2:
        return _fit_logistic_slope(y_true, scores[0], weights)
    log_odds_by_class = zip(*map(_compute_one_vs_rest_log_odds, zip(*scores)))
    splits = (([y == k for y in y_true], log_odds) for k, log_odds in enumerate(log_odds_by_class))
    return _compute_mean_slope(splits, weights)


def compute_ordinal_calibration_slope(
    y_true: Vector, scores: Vector, threshold_rows: Sequence[Vector], weights: Vector
) -> float | None:
    """Return the mean over the thresholds of the slope of y > k on its log odds, or None."""
    splits = (
        ([y > k for y in y_true], subtract_vectors(scores, thresholds))
        for k, thresholds in enumerate(zip(*threshold_rows))
    )
    return _compute_mean_slope(splits, weights)


def compute_calibration_intercept(y_true: Vector, scores: Vector, weights: Vector) -> float | None:
    """Return the constant that best corrects the log odds `scores`, or None with only one class.

    It is the intercept of a logistic regression with `scores` as its offset. Below 0, the
    probabilities are too high.

    >>> round(compute_calibration_intercept([0, 1], [2.0, 2.0], [1.0, 1.0]), 9)
    -2.0
    """
    if min(y_true) == max(y_true):
        return None
    beta = _fit_logistic(_build_intercept_loss, [0.0], y_true, scores, weights)
    return None if beta is None else beta[0]


def _compute_mean_slope(splits: Iterable[tuple[Vector, Vector]], weights: Vector) -> float | None:
    """Return the mean slope of binary outcomes on their log odds, or None if any has no slope."""
    slopes = []
    for y_true, log_odds in splits:
        slope = _fit_logistic_slope(y_true, log_odds, weights)
        if slope is None:
            return None
        slopes.append(slope)
    return compute_mean(slopes)


def _compute_one_vs_rest_log_odds(scores: tuple[float, ...]) -> list[float]:
    """Return ηₖ − log Σ exp ηₘ, over the other classes m, for each class k of one row.

    >>> [round(x, 4) for x in _compute_one_vs_rest_log_odds((0.0, 800.0, 0.0))]
    [-800.0, 799.3069, -800.0]
    """
    max_score = max(scores)
    top = scores.index(max_score)
    exponentials = [exp(score - max_score) for score in scores]
    exponentials[top] = 0.0  # its term is 1, which log1p adds without rounding
    total = sum(exponentials)
    log_odds = [score - max_score - log1p(total - e) for score, e in zip(scores, exponentials)]
    others = scores[:top] + scores[top + 1 :]  # for the top class, `total` may have underflowed
    log_odds[top] = max_score - others[0] + log_softmax(others, 0)
    return log_odds


def _fit_logistic_slope(y_true: Vector, scores: Vector, weights: Vector) -> float | None:
    """Return the slope, or None unless the two classes' scores overlap, which makes it finite."""
    negatives = list(compress(scores, map(not_, y_true)))
    positives = list(compress(scores, y_true))
    if not (negatives and positives):
        return None
    if max(negatives) <= min(positives) or max(positives) <= min(negatives):
        return None
    mean = compute_mean(scores, weights)
    x = [score - mean for score in scores]
    build_loss = partial(_build_slope_loss, Binomial())
    beta = _fit_logistic(build_loss, [mean, 1.0], y_true, x, weights)
    return None if beta is None else beta[1]


def _fit_linear_slope(y_true: Vector, scores: Vector, weights: Vector) -> float | None:
    mean = compute_mean(scores, weights)
    x = [score - mean for score in scores]
    result = find_minimum(_build_slope_loss(Gaussian(), y_true, x, weights), [mean, 1.0])
    return result.beta[1] if result.converged else None


def _build_slope_loss(family: Family, y_true: Vector, x: Vector, weights: Vector) -> Loss:
    observations = Observations(
        ColumnMatrix.from_columns(len(x), [[1.0] * len(x), x]), y_true, weights
    )
    scales = compute_step_scales(family, observations, [1.0, compute_root_mean_square(x)])
    return Loss(family, observations, scales)


def _build_intercept_loss(y_true: Vector, offset: Vector, weights: Vector) -> Loss:
    X = ColumnMatrix.from_columns(len(offset), [[1.0] * len(offset)])
    return Loss(Binomial(), Observations(X, y_true, weights, offset), [1.0])


def _fit_logistic(
    build_loss: Callable[[Vector, Vector, Vector], Loss],
    start: list[float],
    y_true: Vector,
    x: Vector,
    weights: Vector,
) -> list[float] | None:
    """Return the minimum of `build_loss(y_true, x, weights)`, or None without convergence.

    A large sample is first fitted in bins, which leaves one short step to take on all its rows.
    """
    loss = build_loss(y_true, x, weights)
    binned = None
    if len(x) >= MIN_BINNED_ROW_COUNT and 0 < max(x) - min(x) < inf:
        binned = find_minimum(build_loss(*_merge_into_bins(y_true, x, weights)), start)
    if binned is not None and binned.converged:
        tolerance = RELATIVE_DECREMENT_TOLERANCE * binned.point.value
        result = find_approximate_minimum(loss, binned.beta, binned.factor, tolerance)
    else:
        result = find_minimum(loss, start, criteria=StoppingCriteria(LAST_NEWTON_STEP))
    return result.beta if result.converged else None


def _merge_into_bins(y_true: Vector, x: Vector, weights: Vector) -> tuple[Vector, Vector, Vector]:
    """Return the class, the mean `x` and the total weight of each class's rows in each bin of x."""
    low = min(x)
    width = (max(x) - low) / (FIT_BIN_COUNT - 1)
    codes = [2 * int((value - low) / width) + (1 if y else 0) for value, y in zip(x, y_true)]
    bin_weights = sum_by_code(codes, weights, 2 * FIT_BIN_COUNT)
    totals = sum_by_code(codes, apply_weights(x, weights), 2 * FIT_BIN_COUNT)
    used_codes = [code for code, weight in enumerate(bin_weights) if weight]
    return (
        [code % 2 for code in used_codes],
        [totals[code] / bin_weights[code] for code in used_codes],
        [bin_weights[code] for code in used_codes],
    )
