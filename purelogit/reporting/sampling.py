"""Choosing which rows and steps to draw when there are too many to draw them all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from random import Random

MIN_ROWS_PER_GROUP = 10


def sample_rows(groups: Sequence[Hashable], max_count: int) -> list[int]:
    """Return the sorted indices of about `max_count` rows, sampled with a fixed seed.

    `groups` holds each row's group. The sample is stratified by group, and a rare group keeps
    MIN_ROWS_PER_GROUP rows, or all that it has.
    """
    if len(groups) <= max_count:
        return list(range(len(groups)))
    rows_by_group = defaultdict(list)
    for row, group in enumerate(groups):
        rows_by_group[group].append(row)
    generator = Random(0)
    sampled_rows = []
    for rows in rows_by_group.values():
        proportional_count = round(max_count * len(rows) / len(groups))
        count = max(proportional_count, min(len(rows), MIN_ROWS_PER_GROUP))
        sampled_rows.extend(generator.sample(rows, count))
    return sorted(sampled_rows)


def sample_uniformly(row_count: int, max_count: int) -> list[int]:
    """Return the sorted indices of at most `max_count` of `row_count` rows, with a fixed seed."""
    return sample_rows([0] * row_count, max_count)


def select_log_spaced_steps(last_step: int, count: int) -> list[int]:
    """Return 0, then up to `count` round integers in geometric progression to `last_step`.

    >>> select_log_spaced_steps(1000, 4), select_log_spaced_steps(3, 10)
    ([0, 1, 10, 100, 1000], [0, 1, 2, 3])
    """
    if last_step <= count:
        return list(range(last_step + 1))
    steps = {0, last_step}
    for index in range(count - 1):
        exact_step = last_step ** (index / (count - 1))
        two_digit_step = float(f"{exact_step:.2g}")
        steps.add(min(int(two_digit_step + 0.5), last_step))
    return sorted(steps)
