"""The exact conditional likelihood of strata that have the same outcomes in the same order.

Give each row its binary probability at η − c, for any constant c of its stratum, and say that a
row *flips* if it takes the outcome that was not observed. The number of events is the observed one
if as many events flip as non-events. Call the probability of that Z. Then

    conditional loss  =  Σ binary losses  +  log Z.

Z comes from a recursion over the rows, on the distribution of the excess of one kind of flip over
the other. Every number in it is a probability, so nothing overflows, and c is chosen so that Z
cannot underflow. It costs the size of a stratum times the number of its rarer outcome.

All the strata advance together. A vector "by stratum" has one entry for each of the S strata, and
a vector "by state" has the entry for excess k in stratum s at the index k·S + s. It omits any
excess that the rows so far cannot reach, or that the remaining rows cannot cancel.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched, chain, cycle
from math import exp, log, log1p, sumprod
from operator import neg
from typing import NamedTuple

from ..core.special import sigmoid
from ..core.type_aliases import Vector
from .families import Binomial

# If c separates the rows with the highest scores from the rest, Z is at least 2^-size. A larger
# stratum needs the c at which the expected number of events is right, to this tolerance.
MAX_UNREFINED_SIZE = 200
CENTER_TOLERANCE = 0.1


class _Row(NamedTuple):
    """One row of each stratum, with its probabilities by stratum of flipping and of staying."""

    sign: float  # of the change in its outcome if it flips
    flip: Vector
    stay: Vector


class _Step(NamedTuple):
    """The distributions by state `before` and `after` a `row`.

    `shifted` is `before`, moved to the excess that a flip of the row leads to.
    """

    row: _Row
    raises_excess: bool
    before: list[float]
    shifted: list[float]
    after: list[float]


class _MeanStep(NamedTuple):
    """The coefficients that carry conditional means by state through `step`, for any vector.

    `flip_fractions` is the probability that the row flipped, given each state after it.
    `covariances` holds, for each stratum, the covariance of its outcome with each state before it.
    """

    step: _Step
    flip_fractions: list[float]
    covariances: list[Vector]


class FlipCounts:
    """The strata whose rows have the `labels` and the consecutive scores `eta`.

    The labels of the rarer outcome come first.

    >>> FlipCounts([1, 1, 0, 0], [0.0, 0.0, 0.0, 0.0]).compute_derivatives()
    [-0.5, -0.5, 0.5, 0.5]
    """

    def __init__(self, labels: Sequence[float], eta: Vector) -> None:
        size = len(labels)
        event_count = size - labels.count(0)
        self.size = size
        self._stratum_count = len(eta) // size
        self._max_excess = min(event_count, size - event_count)

        centered: list[float] = []
        for scores in batched(eta, size):
            center = _find_center(scores, event_count)
            centered += [score - center for score in scores]
        y = list(labels) * self._stratum_count
        self._binary_losses, [derivatives] = Binomial().evaluate(y, [centered])
        flip = list(map(abs, derivatives))
        stay = list(map(exp, map(neg, self._binary_losses)))  # 1 − flip would cancel
        signs = [-1.0 if label else 1.0 for label in labels]
        self._rows = list(map(_Row, signs, _deinterleave(flip, size), _deinterleave(stay, size)))
        self._forward_steps = self._run_recursion(self._rows)
        self._Z = self._forward_steps[-1].after

    def compute_losses(self) -> list[float]:
        """Return each stratum's loss.

        The two terms of a small loss cancel, so it comes from the odds that any row flips. Where
        the rarer outcome's rows end, the excess is 0 only if none does.
        """
        count = self._stratum_count
        rarer_rows = self._forward_steps[self._max_excess - 1].after
        other_rows = self._backward_steps[-self._max_excess - 1].after
        binary_totals = map(sum, batched(self._binary_losses, self.size))
        losses = []
        for s, (binary_loss, Z) in enumerate(zip(binary_totals, self._Z)):
            no_flip = rarer_rows[s] * other_rows[s]
            any_flip = sumprod(rarer_rows[s + count :: count], other_rows[s + count :: count])
            losses.append(log1p(any_flip / no_flip) if any_flip < no_flip else binary_loss + log(Z))
        return losses

    def compute_derivatives(self) -> list[float]:
        """Return each row's conditional probability of an event, less its label."""
        return _interleave(self._derivatives)

    def multiply_earlier_rows(self, v: Vector) -> list[float]:
        """Return Lv, where L is the part below the diagonal of the Hessian in η."""
        covariances = self._iter_covariances(self._forward_mean_steps, _deinterleave(v, self.size))
        return _interleave(list(covariances))

    def multiply_later_rows(self, v: Vector) -> list[float]:
        """Return Lᵀv."""
        steps = self._build_mean_steps(
            self._backward_steps, self._forward_steps[::-1], self._derivatives[::-1]
        )
        covariances = self._iter_covariances(steps, _deinterleave(v, self.size)[::-1])
        return _interleave(list(covariances)[::-1])

    @cached_property
    def _backward_steps(self) -> list[_Step]:
        """The recursion from the last row to the first."""
        return self._run_recursion(self._rows[::-1])

    @cached_property
    def _forward_mean_steps(self) -> list[_MeanStep]:
        return self._build_mean_steps(
            self._forward_steps, self._backward_steps[::-1], self._derivatives
        )

    @cached_property
    def _derivatives(self) -> list[list[float]]:
        """For each row, by stratum, its conditional probability of flipping, times its sign.

        If it flips, the excess before it must cancel that of itself and the later rows.
        """
        count = self._stratum_count
        derivatives = []
        for forward, backward in zip(self._forward_steps, reversed(self._backward_steps)):
            sign, flip, _ = forward.row
            before, shifted = forward.before, backward.shifted
            terms = zip(range(count), flip, self._Z)
            derivatives.append(
                [sign * p * sumprod(before[s::count], shifted[s::count]) / Z for s, p, Z in terms]
            )
        return derivatives

    def _run_recursion(self, rows: Sequence[_Row]) -> list[_Step]:
        """Return a step for each of `rows`. Rows with the first one's outcome raise the excess."""
        zeros = [0.0] * self._stratum_count
        before = [1.0] * self._stratum_count
        steps = []
        for row_count, row in enumerate(rows, 1):
            raises_excess = row.sign == rows[0].sign
            max_excess = min(row_count, self.size - row_count, self._max_excess)
            state_count = self._stratum_count * (max_excess + 1)
            shifted = _shift_excess(before, raises_excess, zeros)[:state_count]
            terms = zip(cycle(row.stay), before + zeros, cycle(row.flip), shifted)
            after = [q * x + p * y for q, x, p, y in terms]
            steps.append(_Step(row, raises_excess, before, shifted, after))
            before = after
        return steps

    def _build_mean_steps(
        self, steps: Sequence[_Step], opposite_steps: Sequence[_Step], derivatives: Sequence[Vector]
    ) -> list[_MeanStep]:
        """Return a `_MeanStep` for each of `steps`.

        `opposite_steps`, of the recursion in the other direction, are in the same order of rows.
        """
        mean_steps = []
        for step, opposite, row_derivatives in zip(steps, opposite_steps, derivatives):
            sign, flip, _ = step.row
            parts = zip(cycle(flip), step.shifted, step.after)
            flip_fractions = [p * y / total if total else 0.0 for p, y, total in parts]
            # Z times the probability of a state is `step.before` times `opposite.after`.
            terms = zip(cycle(flip), opposite.shifted, cycle(row_derivatives), opposite.after)
            covariances = [
                x * (sign * p * y - d * total) / Z
                for x, (p, y, d, total), Z in zip(step.before, terms, cycle(self._Z))
            ]
            by_stratum = _deinterleave(covariances, self._stratum_count)
            mean_steps.append(_MeanStep(step, flip_fractions, by_stratum))
        return mean_steps

    def _iter_covariances(
        self, mean_steps: Sequence[_MeanStep], v: Sequence[Vector]
    ) -> Iterator[list[float]]:
        """Yield the conditional covariance of each outcome with Σ vⱼyⱼ over those before it.

        `means` is the expected change that flips make to that sum, given each state. The next
        outcome depends on the earlier ones only through the state.
        """
        count = self._stratum_count
        zeros = [0.0] * count
        means = zeros
        for (step, flip_fractions, covariances), values in zip(mean_steps, v):
            yield [sumprod(by_excess, means[s::count]) for s, by_excess in enumerate(covariances)]
            changes = cycle(values if step.row.sign > 0 else map(neg, values))
            shifted = _shift_excess(means, step.raises_excess, zeros)
            terms = zip(flip_fractions, means + zeros, shifted, changes)
            means = [x + fraction * (y + change - x) for fraction, x, y, change in terms]


def _interleave(vectors: Sequence[Vector]) -> list[float]:
    """Return the first entry of each of `vectors`, then the second of each, and so on."""
    return list(chain.from_iterable(zip(*vectors)))


def _deinterleave(values: Vector, vector_count: int) -> list[Vector]:
    """Return the `vector_count` vectors that `_interleave` would turn into `values`."""
    return [values[i::vector_count] for i in range(vector_count)]


def _shift_excess(by_state: list[float], raises_excess: bool, zeros: list[float]) -> list[float]:
    """Return `by_state` with each excess 1 higher, or else 1 lower. `zeros` is by stratum."""
    return zeros + by_state if raises_excess else by_state[len(zeros) :] + zeros


def _find_center(scores: Vector, event_count: int) -> float:
    """Return a c at which `event_count` events are not improbable."""
    ranked = sorted(scores)
    center = (ranked[-event_count] + ranked[-event_count - 1]) / 2
    if len(scores) > MAX_UNREFINED_SIZE:
        step = log(len(scores))  # beyond this, the expected count is within 1 of that side's limit
        while step > CENTER_TOLERANCE:
            step /= 2
            expected_count = sum([sigmoid(score - center) for score in scores])
            center += step if expected_count > event_count else -step
    return center
