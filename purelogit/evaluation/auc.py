"""The area under the ROC curve (AUC), computed from ranks.

`y_true` is nonzero for a positive row, and weights are frequencies.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from math import nan

from ..core.type_aliases import Vector
from ..solvers.objective import RowBlock
from ..solvers.solution import Solution


def compute_auc(y_true: Vector, scores: Vector, weights: Vector | None = None) -> float | None:
    """Return the probability that a positive row outscores a negative one, with a tie as half.

    The result is None unless both classes occur.

    >>> compute_auc([1, 1, 0], [0.9, 0.5, 0.5])
    0.75
    """
    if weights and not _is_uniform(weights):
        return _compute_weighted_auc(y_true, scores, weights)
    negatives = _sort_scores([score for score, y in zip(scores, y_true) if not y])
    positives = _sort_scores([score for score, y in zip(scores, y_true) if y])
    return _compute_unweighted_auc(negatives, positives)


def compute_one_vs_rest_auc(
    y_true: Vector, scores_by_class: Sequence[Vector], weights: Vector | None = None
) -> float | None:
    """Return the mean of each class's AUC against the rest, over the classes that have one."""
    areas = []
    for k, scores in enumerate(scores_by_class):
        area = compute_auc([y == k for y in y_true], scores, weights)
        if area is not None:
            areas.append(area)
    return sum(areas) / len(areas) if areas else None


def compute_training_auc(solution: Solution) -> float | None:
    """Return the training AUC of a binary fit, or None for a linear or multinomial one."""
    if solution.objective.family.class_count != 2:
        return None
    observations = solution.objective.observations
    blocks = solution.objective.blocks
    beta = solution.point.beta
    if observations.weights is not None:
        return compute_auc(observations.y, blocks.compute_etas(beta)[0], observations.weights)
    # The blocks have η cached and can sort in parallel, which leaves only a merge to do here.
    negatives = _sort_scores(blocks.concatenate(_sort_block_scores, beta, 0))
    positives = _sort_scores(blocks.concatenate(_sort_block_scores, beta, 1))
    return _compute_unweighted_auc(negatives, positives)


def rank_rows(scores: Vector) -> list[int]:
    """Return the row indices in increasing order of score."""
    return sorted(range(len(scores)), key=scores.__getitem__)


def _is_uniform(weights: Vector) -> bool:
    """Return True if `weights` are positive and all equal, so that they do not affect the AUC."""
    return 0 < min(weights) == max(weights)


def _sort_scores(scores: Iterable[float]) -> array[float]:
    """Return the scores in increasing order, as an array: a quarter of the size of a list."""
    return array("d", sorted(scores))


def _sort_block_scores(block: RowBlock, beta: list[float], class_index: int) -> list[float]:
    etas = block.compute_etas(beta)[0]
    return sorted([eta for eta, y in zip(etas, block.y) if y == class_index])


def _compute_unweighted_auc(negatives: array[float], positives: array[float]) -> float | None:
    """Return the AUC from each class's sorted scores, which is faster than ranking the rows."""
    pair_count = len(positives) * len(negatives)
    if pair_count == 0:
        return None
    negatives = negatives + array("d", [nan])  # a sentinel that ends both scans
    below_count = 0
    at_or_below_count = 0
    half_wins = 0
    for score in positives:
        while negatives[below_count] < score:
            below_count += 1
        if at_or_below_count < below_count:
            at_or_below_count = below_count
        while negatives[at_or_below_count] == score:
            at_or_below_count += 1
        half_wins += below_count + at_or_below_count
    return half_wins / (2 * pair_count)


def _compute_weighted_auc(y_true: Vector, scores: Vector, weights: Vector) -> float | None:
    """Return the AUC from one pass over the rows in increasing order of score."""
    wins = 0.0
    positive_weight = 0.0
    lower_negative_weight = 0.0
    tied_positive_weight = 0.0
    tied_negative_weight = 0.0
    previous_score = None
    for i in rank_rows(scores):
        if scores[i] != previous_score:
            previous_score = scores[i]
            lower_negative_weight += tied_negative_weight
            tied_positive_weight = 0.0
            tied_negative_weight = 0.0
        weight = weights[i]
        if y_true[i]:
            wins += weight * (lower_negative_weight + tied_negative_weight / 2)
            tied_positive_weight += weight
            positive_weight += weight
        else:
            wins += weight * tied_positive_weight / 2
            tied_negative_weight += weight
    pair_weight = positive_weight * (lower_negative_weight + tied_negative_weight)
    return wins / pair_weight if pair_weight else None
