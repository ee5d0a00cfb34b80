"""Response distributions: each row's loss and its derivatives in the linear predictors η.

`etas` has one vector for each linear predictor, and so do the derivatives. The rows of the families
here are independent. `grouped` describes those whose loss couples several rows.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.softmax_curvature"]

from collections.abc import Sequence
from math import exp, log, log1p
from operator import neg, sub, truediv
from typing import Self, cast

from ..core.compat import EXP_LIMIT
from ..core.special import sigmoid
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns, multiply_elementwise
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import LowerTriangle, apply_weights, subtract_vectors
from .softmax_curvature import SoftmaxCurvature

# The second derivatives of each row's loss, as a lower triangle of vectors. Entry [k][k] is
# ∂²loss/∂ηₖ², and entry [k][m] is −∂²loss/∂ηₖ∂ηₘ, so that no entry is negative.
type Curvature = Sequence[Sequence[Vector]]


class Family:
    """The loss of a row, as a function of its `predictor_count` linear predictors."""

    is_classifier: bool
    class_count: int  # 0 for a numeric response
    predictor_count: int
    passes_per_hessian_column = 0.0  # over the rows, beyond XᵀWX; this affects only speed

    def evaluate(self, y: Vector, etas: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
        """Return each row's loss, and its derivative in each linear predictor."""
        raise NotImplementedError

    def compute_curvature(self, etas: Sequence[Vector]) -> Curvature:
        """Return the second derivatives of each row's loss."""
        raise NotImplementedError

    def compute_means(self, etas: Sequence[Vector]) -> list[Vector]:
        """Return the expected response: for a classifier, the probabilities of each class."""
        raise NotImplementedError

    def bind(self, y: Vector, groups: Sequence[int]) -> Self:
        """Return this family for particular rows. Independent rows need no preparation."""
        return self

    def multiply_hessian(
        self, etas: Sequence[Vector], curvature: Curvature, v: Sequence[Vector]
    ) -> list[Vector]:
        """Return the second derivatives in η times `v`, given the `curvature` at `etas`."""
        return multiply_curvature(curvature, v)

    def compute_grams(
        self, X: ColumnMatrix, etas: Sequence[Vector], weights: Vector | None
    ) -> list[list[LowerTriangle]]:
        """Return the blocks of the Hessian in β: XᵀWₖₘX for each pair of predictors m ≤ k."""
        curvature = self.compute_curvature(etas)
        return [[X.gram(apply_weights(W, weights)) for W in row] for row in curvature]


class Gaussian(Family):
    """Least squares: loss = ½(y − η)²."""

    is_classifier = False
    class_count = 0
    predictor_count = 1

    def evaluate(self, y: Vector, etas: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
        """Return each row's loss, and its derivative η − y."""
        errors = subtract_vectors(etas[0], y)
        return [error * error / 2 for error in errors], [errors]

    def compute_curvature(self, etas: Sequence[Vector]) -> Curvature:
        """Return 1 for each row."""
        return [[[1.0] * len(etas[0])]]

    def compute_means(self, etas: Sequence[Vector]) -> list[Vector]:
        """Return η."""
        return list(etas)

    def compute_grams(
        self, X: ColumnMatrix, etas: Sequence[Vector], weights: Vector | None
    ) -> list[list[LowerTriangle]]:
        """Return XᵀWX. The curvature is 1, so unweighted columns need no scaling."""
        return [[X.gram(weights)]]


class Binomial(Family):
    """Cross-entropy for y of 0 or 1: loss = log(1 + the odds against the row's true class)."""

    is_classifier = True
    class_count = 2
    predictor_count = 1

    def evaluate(self, y: Vector, etas: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
        """Return each row's loss, and its derivative σ(η) − y."""
        # The odds against the true class keep every digit of a probability close to 0 or 1.
        log_odds = [-eta if label else eta for eta, label in zip(etas[0], y)]
        if max(log_odds) < EXP_LIMIT:
            odds = list(map(exp, log_odds))
            losses = list(map(log1p, odds))
        else:  # exp would overflow, and the loss there equals the log odds
            odds = [exp(min(z, EXP_LIMIT)) for z in log_odds]
            losses = list(map(max, map(log1p, odds), log_odds))
        derivatives = [-x / (1.0 + x) if label else x / (1.0 + x) for x, label in zip(odds, y)]
        return losses, [derivatives]

    def compute_curvature(self, etas: Sequence[Vector]) -> Curvature:
        """Return p(1 − p) for each row, where p = σ(η)."""
        odds = map(exp, map(neg, map(abs, etas[0])))  # exp(−|η|), which cannot overflow
        return [[[x / ((1.0 + x) * (1.0 + x)) for x in odds]]]

    def compute_means(self, etas: Sequence[Vector]) -> list[Vector]:
        """Return the probabilities of class 0 and of class 1."""
        return [[sigmoid(-eta) for eta in etas[0]], [sigmoid(eta) for eta in etas[0]]]


class Multinomial(Family):
    """Cross-entropy: loss = −log softmax(η)[y]. A baseline fixes the first class's η at 0."""

    is_classifier = True

    def __init__(self, class_count: int, has_baseline: bool = True) -> None:
        self.class_count = class_count
        self.predictor_count = class_count - 1 if has_baseline else class_count

    def evaluate(self, y: Vector, etas: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
        """Return each row's loss, and its derivatives softmax(η)[k] − [y = k]."""
        # As for two classes, work from the odds of each wrong class against the true one.
        scores = prepend_baseline(self, etas)
        labels = get_class_indices(y)
        true_scores = [row[label] for row, label in zip(zip(*scores), labels)]
        references = _select_reference_scores(scores, true_scores)
        odds = [list(map(exp, map(sub, class_scores, references))) for class_scores in scores]
        for i, label in enumerate(labels):
            odds[label][i] = 0.0
        other_class_odds = combine_columns(odds, [1.0] * self.class_count)

        totals = [x + 1.0 for x in other_class_odds]
        losses = list(map(log1p, other_class_odds))
        if references is not true_scores:
            for i, (score, reference) in enumerate(zip(true_scores, references)):
                if score != reference:  # the true class's term is negligible, not 1
                    totals[i] = other_class_odds[i]
                    losses[i] = log(other_class_odds[i]) + (reference - score)

        # The true class's derivative p − 1 is minus the probability of all the wrong classes.
        for i, label in enumerate(labels):
            odds[label][i] = -other_class_odds[i]
        derivatives = odds[-self.predictor_count :]
        for row in derivatives:  # in place, since many classes make these the largest temporaries
            row[:] = map(truediv, row, totals)
        return losses, [*derivatives]

    def compute_curvature(self, etas: Sequence[Vector]) -> Curvature:
        """Return pₖ(1 − pₖ) on the diagonal and pₖpₘ below it, for each row."""
        return SoftmaxCurvature(self.compute_means(etas), self.predictor_count)

    def compute_means(self, etas: Sequence[Vector]) -> list[Vector]:
        """Return the probabilities of each class."""
        scores = prepend_baseline(self, etas)
        max_scores = list(map(max, *scores))
        exponentials = [list(map(exp, map(sub, column, max_scores))) for column in scores]
        totals = combine_columns(exponentials, [1.0] * self.class_count)
        reciprocals = [1.0 / total for total in totals]
        for column in exponentials:
            column[:] = multiply_elementwise(column, reciprocals)
        return [*exponentials]


def _select_reference_scores(scores: list[Vector], true_scores: list[float]) -> list[float]:
    """Return each row's true score, or its maximum score if the odds would otherwise overflow.

    If no row needs that, the result is `true_scores` itself.
    """
    if not max(map(max, scores)) - min(true_scores) > EXP_LIMIT:
        return true_scores
    return [
        score if max_score - score < EXP_LIMIT else max_score
        for score, max_score in zip(true_scores, map(max, *scores))
    ]


def select_family(class_count: int, has_baseline: bool = True) -> Family:
    """Return the family for `class_count` classes, which is 0 for least squares."""
    if class_count == 0:
        return Gaussian()
    if class_count == 2:
        return Binomial()
    return Multinomial(class_count, has_baseline)


def get_class_indices(y: Vector) -> Sequence[int]:
    """Return the response `y` of a classifier, which holds class indices, with that type."""
    return cast("Sequence[int]", y)


def prepend_baseline(family: Family, etas: Sequence[Vector]) -> list[Vector]:
    """Return the scores of every class: `etas`, after zeros if they lack a baseline class."""
    if len(etas) < family.class_count:
        return [[0.0] * len(etas[0]), *etas]
    return list(etas)


def multiply_curvature(W: Curvature, v: Sequence[Vector]) -> list[Vector]:
    """Return each row's matrix of second derivatives, from the curvature `W`, times its `v`."""
    if len(v) == 1:
        return [multiply_elementwise(W[0][0], v[0])]
    assert isinstance(W, SoftmaxCurvature)  # no other family has several linear predictors
    return W.multiply(v)
