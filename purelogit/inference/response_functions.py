"""A model's predictions as functions of its linear predictors η, with their derivatives.

A prediction is a class's probability, or a linear model's value. Marginal effects average them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

from ..core.model import Model
from ..core.special import sigmoid
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.kernels import scale_vector, subtract_vectors, sum_vectors
from ..solvers.families import Multinomial, prepend_baseline
from ..solvers.overlap import build_class_offsets
from ..solvers.solution import Solution
from .cumulative_logits import build_limit_offsets, compute_cumulative_logits


class RowValues(NamedTuple):
    """A value for each row, and its derivatives in each η and in the thresholds that affect it."""

    values: Vector
    eta_derivatives: Sequence[Vector]
    threshold_derivatives: Mapping[int, Vector] = {}


class ResponseFunction(Protocol):
    """The function from η to the predictions. `prefixes` has the prefix of each one's name."""

    prefixes: Sequence[str]

    def evaluate(self, etas: Sequence[Vector]) -> list[RowValues]:
        """Return each prediction."""

    def differentiate(self, etas: Sequence[Vector], d: Sequence[Vector]) -> list[RowValues]:
        """Return each prediction's derivative along the direction `d` of η, which is held fixed."""


def select_response_function(model: Model, limit: Solution | None = None) -> ResponseFunction:
    """Return the response function of `model`.

    Given the separated solution `limit`, it is that of the training rows in the limit of the
    likelihood, where an excluded class has probability 0.
    """
    if model.kind == "linear":
        return _Identity()
    if model.kind == "ordinal":
        return _CumulativeSigmoids(model, () if limit is None else build_limit_offsets(limit))
    if limit is None:
        return _Softmax(model, ())
    rows = range(limit.source.row_count)
    offsets = build_class_offsets(limit.separation.excluded_pairs, len(model.labels), rows)
    return _Softmax(model, offsets)


class _Identity:
    """The prediction of a linear model, which is η."""

    prefixes: Sequence[str] = ("",)

    def evaluate(self, etas: Sequence[Vector]) -> list[RowValues]:
        """Return η."""
        return [RowValues(etas[0], [[1.0] * len(etas[0])])]

    def differentiate(self, etas: Sequence[Vector], d: Sequence[Vector]) -> list[RowValues]:
        """Return `d`."""
        return [RowValues(d[0], [[0.0] * len(d[0])])]


class _Softmax:
    """The probability of each class that has a linear predictor, with any `class_offsets`."""

    def __init__(self, model: Model, class_offsets: Sequence[Vector]) -> None:
        self.prefixes: Sequence[str] = model.class_prefixes
        self._family = Multinomial(len(model.labels), has_baseline=model.kind == "binary")
        self._class_offsets = class_offsets

    def evaluate(self, etas: Sequence[Vector]) -> list[RowValues]:
        """Return each pₖ."""
        p = self._compute_probabilities(etas)
        return [RowValues(p_k, _differentiate_softmax(p, k, p_k)) for k, p_k in enumerate(p)]

    def differentiate(self, etas: Sequence[Vector], d: Sequence[Vector]) -> list[RowValues]:
        """Return each gₖ = Σₘ dₘ·∂pₖ/∂ηₘ, for which ∂gₖ/∂ηₘ = gₖ(δₖₘ − pₘ) − pₖgₘ."""
        p = self._compute_probabilities(etas)
        g = [
            sum_vectors(list(map(multiply_elementwise, _differentiate_softmax(p, k, p_k), d)))
            for k, p_k in enumerate(p)
        ]
        derivatives = []
        for k, (p_k, g_k) in enumerate(zip(p, g)):
            eta_derivatives = [
                subtract_vectors(first_part, multiply_elementwise(p_k, g_m))
                for first_part, g_m in zip(_differentiate_softmax(p, k, g_k), g)
            ]
            derivatives.append(RowValues(g_k, eta_derivatives))
        return derivatives

    def _compute_probabilities(self, etas: Sequence[Vector]) -> Sequence[Vector]:
        family = self._family
        if self._class_offsets:
            scores = prepend_baseline(family, etas)
            shifted_scores = [sum_vectors(pair) for pair in zip(scores, self._class_offsets)]
            return family.compute_means(shifted_scores)[-len(etas) :]
        return [list(map(sigmoid, etas[0]))] if len(etas) == 1 else family.compute_means(etas)


class _CumulativeSigmoids:
    """The probability of each ordered class: pₖ = sₖ₋₁ − sₖ, where sₖ = σ(η − θₖ) is P(y > k)."""

    def __init__(self, model: Model, limit_offsets: Sequence[Vector]) -> None:
        self.prefixes: Sequence[str] = [f"{label}/" for label in model.labels]
        self._thresholds = model.parameters.thresholds
        self._limit_offsets = limit_offsets

    def evaluate(self, etas: Sequence[Vector]) -> list[RowValues]:
        """Return each pₖ."""
        s = self._compute_upper_tails(etas)
        densities = [[x * (1.0 - x) for x in s_k] for s_k in s]
        return _subtract_neighbors(s, densities, first_value=1.0)

    def differentiate(self, etas: Sequence[Vector], d: Sequence[Vector]) -> list[RowValues]:
        """Return each d·∂pₖ/∂η, from ∂s/∂η = s(1 − s) and ∂²s/∂η² = s(1 − s)(1 − 2s)."""
        s = self._compute_upper_tails(etas)
        g = [[change * x * (1.0 - x) for change, x in zip(d[0], s_k)] for s_k in s]
        g_derivatives = [
            multiply_elementwise(g_k, [1.0 - 2 * x for x in s_k]) for g_k, s_k in zip(g, s)
        ]
        return _subtract_neighbors(g, g_derivatives, first_value=0.0)

    def _compute_upper_tails(self, etas: Sequence[Vector]) -> list[Vector]:
        logits = compute_cumulative_logits(etas[0], self._thresholds, self._limit_offsets)
        return [list(map(sigmoid, logit)) for logit in logits]


def _differentiate_softmax(p: Sequence[Vector], k: int, v: Vector) -> list[Vector]:
    """Return v·(δₖₘ − pₘ) for each class m. With v = pₖ, that is ∂pₖ/∂ηₘ."""
    derivatives: list[Vector] = []
    for m, p_m in enumerate(p):
        delta = float(k == m)
        derivatives.append([x * (delta - probability) for x, probability in zip(v, p_m)])
    return derivatives


def _subtract_neighbors(
    values: Sequence[Vector], derivatives: Sequence[Vector], first_value: float
) -> list[RowValues]:
    """Return, for each class, the value at its lower threshold less that at its upper one.

    `values[k]` is a function of η − θₖ, with these `derivatives`. It is `first_value` below the
    first class, and 0 above the last.
    """
    row_count = len(values[0])
    zeros = [0.0] * row_count
    value_pairs = pairwise([[first_value] * row_count, *values, zeros])
    derivative_pairs = pairwise([zeros, *derivatives, zeros])
    differences = []
    for k, (value_pair, (lower, upper)) in enumerate(zip(value_pairs, derivative_pairs)):
        threshold_derivatives: dict[int, Vector] = {}
        if k > 0:
            threshold_derivatives[k - 1] = scale_vector(lower, -1.0)
        if k < len(values):
            threshold_derivatives[k] = upper
        eta_derivatives = [subtract_vectors(lower, upper)]
        differences.append(
            RowValues(subtract_vectors(*value_pair), eta_derivatives, threshold_derivatives)
        )
    return differences
