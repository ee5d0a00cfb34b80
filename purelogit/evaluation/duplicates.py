"""Detecting rows that are copies of each other, which must not be on both sides of a fold.

A copy in the training set leaks a held-out row's outcome. But discrete data also repeat by chance,
and holding out all the rows of such a pattern hides what a model can really learn about it. So
repeats are taken for copies only if they are too many for the columns' own frequencies, and their
outcomes agree too well. The second condition rejects the repeats that correlated columns cause.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from math import expm1, inf, log, prod
from sys import float_info
from typing import NamedTuple

from ..core.type_aliases import Vector
from ..design.patterns import Cells, find_repeated_patterns, iter_array_columns, to_numeric_cells
from ..design.problem import Problem
from ..design.response import MAX_GROUP_FRACTION, FoldGroups

# Chance explains a pattern if it is expected in 5 rows, and occurs at most 3 times as often.
MIN_COMMON_ROW_COUNT = 5
MAX_COMMON_RATIO = 3
# The repeats must exceed their expectation by this ratio, and by 3 standard deviations.
MIN_REPEAT_RATIO = 1.5
MIN_POISSON_DEVIANCE = 3**2
# The repeated patterns that may have several outcomes: a fraction of the number that separate
# observations would give, plus a fraction of the collisions, whose estimate the copies inflate.
# Simulations of copied rows and of correlated columns determined both.
MAX_MIXED_FRACTION = 0.2
COLLISION_FRACTION = 1 / 3


class _Pattern(NamedTuple):
    """Rows with equal features, and their expected number if the columns were independent."""

    rows: Sequence[int]
    expected_count: float


def group_duplicates(problem: Problem) -> Problem:
    """Return `problem`, with the `fold_groups` of its sample set if it holds copied rows."""
    sample = problem.sample
    if sample.has_declared_units or sample.strata is not None or sample.fold_groups is not None:
        return problem
    patterns = _find_rare_patterns(problem)
    if not (_has_excess_repeats(patterns) and _has_consistent_outcomes(patterns, sample.y)):
        return problem

    # A group takes every outcome of its pattern: any that stayed in training would mislead the fit.
    groups = list(range(sample.observation_count))
    for rows, _ in patterns:
        for row in rows:
            groups[row] = rows[0]
    sample = sample._replace(fold_groups=FoldGroups(groups))
    frame = None if problem.frame is None else problem.frame._replace(sample=sample)
    return problem._replace(sample=sample, frame=frame)


def _iter_feature_columns(problem: Problem) -> Iterator[Cells]:
    """Yield each column that the model predicts from. The numeric ones, which vary most, lead."""
    frame = problem.frame
    if frame is None:
        yield from iter_array_columns(problem.X)
        return
    names = dict.fromkeys(factor.column for factor in frame.specification.features)
    numeric, categorical, text = frame.columns
    if problem.sample.offset is not None:
        yield problem.sample.offset
    yield from (to_numeric_cells(numeric[name].values) for name in names if name in numeric)
    yield from (text[name].rows for name in names if name in text)
    yield from (categorical[name].codes for name in names if name in categorical)


def _find_rare_patterns(problem: Problem) -> list[_Pattern]:
    """Return the patterns that could be a row and its copies, or none if no pattern repeats."""
    row_count = problem.sample.observation_count
    repeated = find_repeated_patterns(_iter_feature_columns(problem), row_count)
    if not repeated:
        return []
    single_rows = sorted(set(range(row_count)).difference(*repeated))
    row_sets = [*repeated, *([row] for row in single_rows)]
    if _has_level_per_pattern(problem, len(row_sets)):
        return []

    first_rows = [rows[0] for rows in row_sets]
    expected_counts = [float(row_count)] * len(row_sets)
    for cells in _iter_feature_columns(problem):
        frequencies = _compute_frequencies(cells, first_rows)
        expected_counts = [count * p for count, p in zip(expected_counts, frequencies)]

    # Ten patterns of a hundred rows each are more plausibly ten categories than ten copied rows.
    max_size = min(len(row_sets), MAX_GROUP_FRACTION * row_count)
    return [
        _Pattern(rows, max(expected_count, float_info.min))  # a long product may underflow
        for rows, expected_count in zip(row_sets, expected_counts)
        if len(rows) <= max_size
        if expected_count < max(MIN_COMMON_ROW_COUNT, len(rows) / MAX_COMMON_RATIO)
    ]


def _has_level_per_pattern(problem: Problem, pattern_count: int) -> bool:
    """Return True if each pattern is a level of one feature, and those levels are common."""
    frame = problem.frame
    if frame is None or frame.sample.observation_count <= MIN_COMMON_ROW_COUNT * pattern_count:
        return False
    columns = frame.columns.categorical
    names = {factor.column for factor in frame.specification.features} & columns.keys()
    return any(len(columns[name].levels) == pattern_count for name in names)


def _compute_frequencies(cells: Cells, rows: Sequence[int]) -> list[float]:
    """Return the fraction of `cells` that equal each of those at `rows`, one for each pattern.

    The entries of a tuple count as independent columns, so a rare combination of common words is
    rare however often it was copied.

    >>> _compute_frequencies([("a", "b"), ("a", "b"), ("a",), ("c",)], rows=[0, 2])
    [0.375, 0.75]
    """
    entries_by_row = [cell for cell in cells if isinstance(cell, tuple)]
    counts = Counter(chain.from_iterable(entries_by_row) if entries_by_row else cells)
    frequencies = {entry: count / len(cells) for entry, count in counts.items()}
    if entries_by_row:
        return [prod(frequencies[entry] for entry in entries_by_row[row]) for row in rows]
    if len(counts) == len(rows):  # each value is one pattern, so its frequency includes any copies
        numbers = sorted(entry for entry in counts if isinstance(entry, float))
        for number, fraction in zip(numbers, _compute_grid_fractions(numbers)):
            frequencies[number] *= fraction
    return [frequencies[cells[row]] for row in rows]


def _compute_grid_fractions(numbers: Vector) -> list[float]:
    """Return, for each of the ascending `numbers`, the fraction of nearby values that occur.

    The smallest spacing is the column's resolution. Where it is much wider, another row could
    have had many other values, so a tie is less likely than the frequency of the value suggests.

    >>> _compute_grid_fractions([1.0, 2.0, 3.0, 7.0])
    [1.0, 1.0, 1.0, 0.25]
    """
    spacings = [upper - lower for lower, upper in pairwise(numbers)]
    if not spacings:
        return [1.0] * len(numbers)
    resolution = min(spacings)
    return [resolution / min(adjacent) for adjacent in pairwise([inf, *spacings, inf])]


def _has_excess_repeats(patterns: Sequence[_Pattern]) -> bool:
    """Return True if many more rows repeat a pattern than independent columns would cause."""
    repeat_count = sum(len(rows) - 1 for rows, _ in patterns)
    # A Poisson count of mean λ that is known not to be 0 has the mean λ / (1 − exp(−λ)).
    expected_count = sum(rate / -expm1(-rate) - 1 for _, rate in patterns)
    expected_count = max(expected_count, float_info.epsilon)
    if repeat_count <= MIN_REPEAT_RATIO * expected_count:
        return False
    log_ratio = log(repeat_count / expected_count)
    deviance = 2 * (repeat_count * log_ratio - repeat_count + expected_count)
    return deviance > MIN_POISSON_DEVIANCE


def _has_consistent_outcomes(patterns: Sequence[_Pattern], y: Vector) -> bool:
    """Return True if few enough repeated patterns have several outcomes for them to be copies.

    Copies agree, so their pattern has another outcome only by a collision: a different row that
    has the same features by chance.
    """
    # A linear model has an outcome for nearly every row, but they have few distinct frequencies.
    outcome_counts = Counter(count / len(y) for count in Counter(y).values())

    @cache
    def compute_mixed_probability(size: int) -> float:
        return 1 - sum(count * frequency**size for frequency, count in outcome_counts.items())

    mixed_count = 0
    max_mixed_count = 0.0
    for rows, expected_count in patterns:
        if len(rows) > 1:
            mixed_count += len({y[row] for row in rows}) > 1
            mixed_probability = compute_mixed_probability(len(rows))
            collision_probability = -expm1(-expected_count * compute_mixed_probability(2))
            max_mixed_count += MAX_MIXED_FRACTION * mixed_probability
            max_mixed_count += COLLISION_FRACTION * min(mixed_probability, collision_probability)
    return mixed_count <= max_mixed_count
