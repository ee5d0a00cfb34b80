"""The conditional likelihood of strata in which only the first row has its outcome.

That is a matched set with one case, or one choice among alternatives. The recursion of
`flip_counts` then reduces to a softmax over the rows, which is several times faster.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, batched, chain
from math import exp, log, log1p, sqrt
from operator import mul, sub, truediv

from ..core.type_aliases import Vector
from ..linalg.kernels import scale_vector, sum_vectors


class SingleChoice:
    """The strata whose rows have the `labels` and the consecutive scores `eta`. See `FlipCounts`.

    Each operation is a pass over all the rows, so its speed suits strata of any size.

    >>> SingleChoice([1, 0, 0, 0], [0.0, 0.0, 0.0, 0.0]).compute_derivatives()
    [-0.75, 0.25, 0.25, 0.25]
    """

    def __init__(self, labels: Sequence[float], eta: Vector) -> None:
        size = len(labels)
        self.size = size
        # Choosing the only non-event is choosing by the negated scores.
        self._is_event_chosen = bool(labels[0])
        scores = eta if self._is_event_chosen else scale_vector(eta, -1.0)
        max_scores = list(map(max, batched(scores, size)))
        terms = list(map(exp, map(sub, scores, self._repeat_by_row(max_scores))))

        # 1 − p would cancel for a chosen row of high probability, so sum the other rows apart.
        chosen_terms = terms[::size]
        terms[::size] = [0.0] * len(chosen_terms)
        self._other_sums = list(map(sum, batched(terms, size)))
        terms[::size] = chosen_terms
        self._totals = sum_vectors([chosen_terms, self._other_sums])
        self._shifts = list(map(sub, max_scores, scores[::size]))  # maximum less chosen score
        self._probabilities = list(map(truediv, terms, self._repeat_by_row(self._totals)))

    def compute_losses(self) -> list[float]:
        """Return each stratum's loss."""
        strata = zip(self._shifts, self._totals, self._other_sums)
        return [shift + log(total) if shift else log1p(other) for shift, total, other in strata]

    def compute_derivatives(self) -> list[float]:
        """Return each row's conditional probability of an event, less its label."""
        derivatives = self._probabilities[:]
        derivatives[:: self.size] = [-x / total for x, total in zip(self._other_sums, self._totals)]
        return derivatives if self._is_event_chosen else scale_vector(derivatives, -1.0)

    def multiply_earlier_rows(self, v: Vector) -> list[float]:
        """Return Lv, where L is the part below the diagonal of the Hessian in η."""
        return _compute_covariances(self._probabilities, v, self.size)

    def multiply_later_rows(self, v: Vector) -> list[float]:
        """Return Lᵀv."""
        return _compute_covariances(self._probabilities[::-1], v[::-1], self.size)[::-1]

    def multiply_factor(self, v: Vector) -> list[float]:
        """Return Fv, where FᵀF is the Hessian in η: √pᵢ·(vᵢ − the stratum's mean of v under p)."""
        means = list(map(sum, batched(map(mul, self._probabilities, v), self.size)))
        deviations = map(sub, v, self._repeat_by_row(means))
        return list(map(mul, self._sqrt_probabilities, deviations))

    @cached_property
    def _sqrt_probabilities(self) -> list[float]:
        return list(map(sqrt, self._probabilities))

    def _repeat_by_row(self, by_stratum: Vector) -> Iterable[float]:
        """Return each stratum's value once for each of its rows."""
        return chain.from_iterable(zip(*[by_stratum] * self.size))


def _compute_covariances(probabilities: Vector, v: Vector, size: int) -> list[float]:
    """Return −pᵢ·Σ pⱼvⱼ over the rows j before each row i, in consecutive strata of `size` rows."""
    previous_terms = [0.0, *[-p * x for p, x in zip(probabilities, v)]]
    previous_terms[::size] = [0.0] * (len(v) // size + 1)
    sums = chain.from_iterable(map(accumulate, batched(previous_terms, size)))
    return list(map(mul, probabilities, sums))
