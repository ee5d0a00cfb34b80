"""Conditional logistic regression as a grouped family: a group is the rows of one stratum.

The likelihood of a stratum is the probability of its outcomes, given its number of events. That
removes the stratum's own intercept, so only differences between its rows matter, and a stratum
with one outcome contributes nothing. `flip_counts` has the recursion, and `single_choice` its
closed form for one event.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, product
from math import comb, log
from typing import NamedTuple, Self

from ..core.errors import DataError, Option
from ..core.newton import Point
from ..core.type_aliases import Vector
from ..linalg.column_groups import DenseColumn
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    apply_weights,
    estimate_typical_magnitude,
    sum_triangles,
    sum_vectors,
    take_items,
)
from ..linalg.row_differences import compute_symmetric_product, subtract_items, subtract_rows
from .basis import (
    compute_equilibrating_scales,
    find_large_medians,
    orthogonalize_basis,
    to_dense,
)
from .families import Binomial, Curvature
from .flip_counts import FlipCounts
from .grouped import Arrangement, GroupedFamily, Margins, drop_intercept, replace_rows
from .objective import Loss, Observations
from .single_choice import SingleChoice
from .solution import PreparedProblem
from .tolerances import ROUNDING_BOUND

# The search for separation compares each event with each non-event of its stratum.
MAX_PAIRS = 2_000_000
MAX_PAIR_ENTRIES = 20_000_000

type _Likelihood = FlipCounts | SingleChoice


class _Batch(NamedTuple):
    """The `rows` of consecutive strata that each have the same `labels`."""

    labels: Sequence[float]
    rows: slice


class Conditional(GroupedFamily):
    """The rows of strata. A weight applies to a whole stratum, unless `weights_repeat_rows`."""

    passes_per_hessian_column = 0.4
    margin_proportions = (0.5, 0.5)

    def __init__(self, weights_repeat_rows: bool = False) -> None:
        self._weights_repeat_rows = weights_repeat_rows
        self._groups: Sequence[int] = ()
        self._batches: list[_Batch] = []

    def bind(self, y: Vector, groups: Sequence[int]) -> Self:
        """Return this family for the rows with the labels `y` in the ascending `groups`."""
        bound = type(self)(self._weights_repeat_rows)
        bound._groups = groups
        start = 0
        labels_by_stratum = (y[rows.start : rows.stop] for rows in _iter_ranges(groups))
        for labels, strata in groupby(labels_by_stratum):
            stop = start + sum(map(len, strata))
            bound._batches.append(_Batch(labels, slice(start, stop)))
            start = stop
        return bound

    # The loss

    def evaluate(self, y: Vector, etas: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
        """Return each stratum's loss in its first row and 0 in the others, and the derivatives."""
        losses = [0.0] * len(y)
        derivatives: list[float] = []
        for rows, likelihood in self._iter_likelihoods(etas):
            losses[rows.start : rows.stop : likelihood.size] = likelihood.compute_losses()
            derivatives += likelihood.compute_derivatives()
        return losses, [derivatives]

    def compute_curvature(self, etas: Sequence[Vector]) -> Curvature:
        """Return the conditional variance of each row's outcome: the diagonal of the Hessian."""
        return [[_list_variances(self._iter_likelihoods(etas))]]

    def multiply_hessian(
        self, etas: Sequence[Vector], curvature: Curvature, v: Sequence[Vector]
    ) -> list[Vector]:
        """Return the second derivatives in η times `v`. `curvature` is their diagonal."""
        earlier: list[float] = []
        later: list[float] = []
        for rows, likelihood in self._iter_likelihoods(etas):
            earlier += likelihood.multiply_earlier_rows(v[0][rows])
            later += likelihood.multiply_later_rows(v[0][rows])
        return [sum_vectors([earlier, *super().multiply_hessian(etas, curvature, v), later])]

    def compute_grams(
        self, X: ColumnMatrix, etas: Sequence[Vector], weights: Vector | None
    ) -> list[list[LowerTriangle]]:
        """Return the Hessian in β, Xᵀ(L + D + Lᵀ)X, where D is the diagonal of the Hessian in η."""
        batches = list(self._iter_likelihoods(etas))
        X = X.map_values(list)  # each column serves many products, which are faster on lists
        variances = apply_weights(_list_variances(batches), weights)
        choices = [(rows, batch) for rows, batch in batches if isinstance(batch, SingleChoice)]
        if len(choices) == len(batches) and not X.compressed_groups:
            hessian = _compute_choice_hessian(X, choices, weights)
        else:
            off_diagonal_part = self._compute_off_diagonal_part(X, batches, weights)
            hessian = sum_triangles(X.gram(variances), off_diagonal_part)
        # The terms cancel along a saturated direction. Keep its curvature above their rounding
        # error, which would otherwise make Newton's step arbitrarily long.
        for row, magnitude in zip(hessian, X.sum_column_squares(variances)):
            row[-1] += ROUNDING_BOUND * magnitude
        return [[hessian]]

    def _compute_off_diagonal_part(
        self, X: ColumnMatrix, batches: list[tuple[slice, _Likelihood]], weights: Vector | None
    ) -> LowerTriangle:
        """Return Xᵀ(L + Lᵀ)X."""

        def multiply(v: Vector) -> Vector:
            products: list[float] = []
            for rows, likelihood in batches:
                products += likelihood.multiply_earlier_rows(v[rows])
            return apply_weights(products, weights)

        return compute_symmetric_product(X, self._groups, multiply)

    def _iter_likelihoods(self, etas: Sequence[Vector]) -> Iterator[tuple[slice, _Likelihood]]:
        for labels, rows in self._batches:
            is_single_choice = labels[0] != labels[1]  # the rarer outcome comes first
            yield rows, (SingleChoice if is_single_choice else FlipCounts)(labels, etas[0][rows])

    # The rows

    def arrange(self, observations: Observations) -> Arrangement:
        """Return the strata that have both outcomes, each as differences from one of its rows.

        The differences are exactly 0 for a column that is constant within every stratum.
        """
        strata = self._list_informative_strata(observations)
        sources = [i for stratum in strata for i in stratum]
        groups = [index for index, stratum in enumerate(strata) for _ in stratum]

        rows = drop_intercept(observations).take_rows(sources)
        if self._weights_repeat_rows:
            rows = rows._replace(weights=None)
        magnitudes = {j: estimate_typical_magnitude(values) for j, values in rows.X.dense_columns}
        rows = rows._replace(
            X=subtract_rows(rows.X, range(len(sources)), _select_references(rows.X, groups)),
            offset=None if rows.offset is None else _subtract_medians(rows.offset, groups),
            groups=groups,
            sources=rows.sources or sources,  # an overlap already has indices into the whole
            removed_magnitudes=to_dense(magnitudes, rows.X.column_count),
        )
        return Arrangement(rows, list(range(1, rows.X.column_count)), intercept={})

    def fit_null_model(self, source: Observations, rows: Observations) -> Point:
        """Return the point β = 0, where all orders of a stratum's outcomes are equally likely."""
        weights = rows.weights or [1.0] * rows.row_count
        loss = 0.0
        for labels, batch in self.bind(rows.y, rows.groups)._batches:
            strata_weight = sum(weights[batch]) / len(labels)
            loss += strata_weight * log(comb(len(labels), labels.count(0)))
        return Point([0.0], loss, [0.0])

    def _list_informative_strata(self, observations: Observations) -> list[list[int]]:
        """Return the rows of each stratum with both outcomes, those of the rarer outcome first.

        Strata of the same shape are adjacent, so that the recursion advances them together.
        """
        counts = observations.weights if self._weights_repeat_rows else None
        events: defaultdict[int, list[int]] = defaultdict(list)
        non_events: defaultdict[int, list[int]] = defaultdict(list)
        for i, (code, label) in enumerate(zip(observations.groups, observations.y)):
            rows_by_stratum = events if label else non_events
            rows_by_stratum[code] += [i] * round(counts[i]) if counts else [i]

        codes = [code for code in events if code in non_events]
        codes.sort(key=lambda code: (len(events[code]), len(non_events[code])))
        outcome_rows = (sorted([events[code], non_events[code]], key=len) for code in codes)
        return [rarer_rows + other_rows for rarer_rows, other_rows in outcome_rows]

    # Separation

    def is_plainly_separated(self, problem: PreparedProblem) -> bool:
        """Return whether one dense column orders the outcomes alike wherever it varies."""
        if problem.fixed_coefficients:
            return False
        y, groups = problem.observations.y, problem.observations.groups
        return any(_is_monotonic(values, y, groups) for _, values in problem.basis.X.dense_columns)

    def build_margins(self, problem: PreparedProblem) -> Margins:
        """Return a success for each event less each non-event of its stratum.

        Near separation, the loss of a stratum tends to the sum of the losses of these pairs.
        """
        X, _, row_weights, offset, *_ = problem.observations
        pairs, counts = _list_pairs(problem.observations)
        events, non_events = zip(*pairs)
        weights = apply_weights(counts, row_weights and take_items(row_weights, events))
        differences = Observations(
            X=subtract_rows(X, events, non_events),
            y=[1] * len(pairs),
            weights=weights,
            offset=offset and subtract_items(offset, events, non_events),
            removed_magnitudes=problem.observations.removed_magnitudes,
        )

        settings = problem.settings._replace(categorical_terms=())  # differences are not levels
        binary = problem._replace(family=Binomial(), settings=settings)
        binary = replace_rows(binary, differences)
        binary = binary._replace(basis=orthogonalize_basis(binary.basis, weights))
        return Margins(binary, pairs)

    def select_overlap(self, problem: PreparedProblem, rows: Sequence[int]) -> Observations:
        """Return the strata of only `rows`, arranged anew because their references may be gone."""
        sources = sorted(set(take_items(problem.observations.sources, rows)))
        overlapping = problem.source.take_rows(sources)._replace(sources=sources)
        return self.arrange(overlapping).observations


def compute_conditional_loss(
    scores: Vector,
    y: Vector,
    strata: Sequence[int],
    weights: Vector | None = None,
    weights_repeat_rows: bool = False,
) -> tuple[float, float]:
    """Return the total conditional loss of `scores`, and that of equal scores.

    >>> [round(x, 4) for x in compute_conditional_loss([2.0, 0.0, 5.0], [1, 0, 1], [0, 0, 1])]
    [0.1269, 0.6931]
    """
    family = Conditional(weights_repeat_rows)
    X = ColumnMatrix.from_columns(len(y), [[1.0] * len(y), scores])
    observations = family.arrange(Observations(X, y, weights, groups=strata)).observations
    if not observations.row_count:
        return 0.0, 0.0
    loss = Loss(family, observations)
    return loss.evaluate([0.0, 1.0]).value, loss.evaluate([0.0, 0.0]).value


def _compute_choice_hessian(
    X: ColumnMatrix, batches: list[tuple[slice, SingleChoice]], weights: Vector | None
) -> LowerTriangle:
    """Return the Hessian for a dense `X` as one Gram matrix, with a third of the products."""

    def multiply(v: Vector) -> Vector:
        return list(chain.from_iterable(batch.multiply_factor(v[rows]) for rows, batch in batches))

    columns = [DenseColumn(j, multiply(values)) for j, values in X.dense_columns]
    return ColumnMatrix(X.row_count, X.column_count, columns).gram(weights)


def _is_monotonic(values: Vector, y: Vector, groups: Sequence[int]) -> bool:
    """Return whether events never have higher `values` than their non-events, or never lower ones.

    A few strata usually refute it.
    """
    has_higher = has_lower = False
    for rows in _iter_ranges(groups):
        event_values = [values[i] for i in rows if y[i]]
        other_values = [values[i] for i in rows if not y[i]]
        has_higher |= max(event_values) > min(other_values)
        has_lower |= min(event_values) < max(other_values)
        if has_higher and has_lower:
            return False
    return True


def _list_pairs(observations: Observations) -> tuple[list[tuple[int, int]], list[float]]:
    """Return each event's row with each non-event's in its stratum, and how often the pair occurs.

    One row stands for all the copies of an observation.
    """
    sources = observations.sources
    copy_counts = Counter(sources)
    strata = []
    for rows in _iter_ranges(observations.groups):
        distinct_rows = {sources[i]: i for i in rows}.values()
        events = [i for i in distinct_rows if observations.y[i]]
        strata.append((events, [i for i in distinct_rows if not observations.y[i]]))

    pair_count = sum(len(events) * len(non_events) for events, non_events in strata)
    entry_count = pair_count * observations.X.estimate_matvec_cost()
    if pair_count > MAX_PAIRS or entry_count > MAX_PAIR_ENTRIES:
        raise DataError(
            "too_many_pairs",
            "the data seem separated, and the strata are too large to find the cause among their "
            "{count:,} pairs of an event and a non-event. The limits are {max_pairs:,} pairs, and "
            "{max_entries:,} pairs times columns: add a penalty such as {l2}",
            Option("l2", 1),
            count=pair_count,
            max_pairs=MAX_PAIRS,
            max_entries=MAX_PAIR_ENTRIES,
        )
    pairs = [pair for stratum in strata for pair in product(*stratum)]
    return pairs, [float(copy_counts[sources[i]] * copy_counts[sources[j]]) for i, j in pairs]


def _select_references(X: ColumnMatrix, groups: Sequence[int]) -> list[int]:
    """Return, for each row, the least outlying row of its stratum.

    Subtracting an outlier would round away the differences between the other rows.
    """
    scales = compute_equilibrating_scales(X.subtract_centers(find_large_medians(X)))
    references = []
    for rows in _iter_ranges(groups):
        reference = rows.start if scales is None else max(rows, key=scales.__getitem__)
        references += [reference] * len(rows)
    return references


def _subtract_medians(values: Vector, groups: Sequence[int]) -> list[float]:
    """Return `values` less the median of their stratum."""
    differences = []
    for rows in _iter_ranges(groups):
        stratum = values[rows.start : rows.stop]
        median = sorted(stratum)[len(stratum) // 2]
        differences += [value - median for value in stratum]
    return differences


def _iter_ranges(groups: Sequence[int]) -> Iterator[range]:
    """Yield the rows of each of the consecutive `groups`."""
    start = 0
    for _, members in groupby(groups):
        stop = start + len(list(members))
        yield range(start, stop)
        start = stop


def _list_variances(batches: Iterable[tuple[slice, _Likelihood]]) -> list[float]:
    """Return p(1 − p) for each row. Rounding can take the conditional probability p past 1."""
    derivatives = (d for _, likelihood in batches for d in likelihood.compute_derivatives())
    return [max(0.0, p * (1.0 - p)) for p in map(abs, derivatives)]
