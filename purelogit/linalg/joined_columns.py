"""Categorical terms of few levels, joined so that a pass over the rows reads one code for several.

The rows repeat a few *patterns*, which are combinations of levels. A product is computed for each
pattern, and each row only looks its pattern up: X = SP, where S has an indicator column for each
pattern, and P has a row for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from math import prod
from typing import NamedTuple

from ..core.type_aliases import Vector
from .column_groups import (
    NO_COLUMN,
    CodedColumns,
    ColumnGroup,
    CompressedColumns,
    Layer,
    ValueFunction,
)
from .kernels import Selector, build_getter, sum_vectors

# With more patterns, or fewer rows for each, the work on P outweighs what the rows save.
MAX_PATTERN_COUNT = 64
MIN_ROWS_PER_PATTERN = 40


class JoinedColumns(NamedTuple):
    """Row i has the levels of pattern `indicators.codes[i]`. `terms` have a row for each pattern.

    >>> size = CodedColumns([0, 1, 1])
    >>> color = CodedColumns([2, 2, NO_COLUMN])
    >>> joined = JoinedColumns(CodedColumns([2, 0, 0, 1]), [size, color])
    >>> joined.compute_addends([1.0, 2.0, 10.0, 0.0])
    [(2.0, 11.0, 11.0, 12.0)]
    """

    indicators: CodedColumns
    terms: Sequence[CodedColumns]

    @property
    def pattern_count(self) -> int:
        """The number of rows of P."""
        return len(self.terms[0].codes)

    def compute_addends(self, beta: Vector) -> list[Vector]:
        """Return Xβ, as a single addend."""
        addends = [addend for term in self.terms for addend in term.compute_addends(beta)]
        return self.indicators.compute_addends(sum_vectors(addends))

    def accumulate_rmatvec(self, total: list[float], r: Vector) -> None:
        """Add Xᵀr to `total`."""
        pattern_totals = [0.0] * self.pattern_count
        self.indicators.accumulate_rmatvec(pattern_totals, r)
        for term in self.terms:
            term.accumulate_rmatvec(total, pattern_totals)

    def prepare_for_reuse(self) -> JoinedColumns:
        """Return the same columns, indexed by pattern if each has enough rows."""
        return self._replace(indicators=self.indicators.prepare_for_reuse())

    def select_rows(self, select: Selector) -> JoinedColumns:
        """Return the group with only the rows that `select` takes."""
        return self._replace(indicators=self.indicators.select_rows(select))

    def map_values(self, function: ValueFunction) -> JoinedColumns:
        """Return this group, whose values are all 1."""
        return self

    def map_column_indices(self, new_indices: Sequence[int]) -> list[ColumnGroup]:
        """Return groups in which column j is `new_indices[j]`."""
        term_codes = [[new_indices[j] for j in term.codes] for term in self.terms]
        terms = [CodedColumns(codes) for codes in term_codes if max(codes) != NO_COLUMN]
        return [self._replace(terms=terms)] if terms else []

    def split_layers(self) -> list[Layer]:
        """Return each term, with a code for each row."""
        get_patterns = build_getter(self.indicators.codes)
        return [CodedColumns(get_patterns(term.codes)) for term in self.terms]


def join_small_terms(
    groups: Sequence[CompressedColumns], row_count: int
) -> list[CompressedColumns]:
    """Return the same columns as `groups`, with the categorical terms of few levels joined.

    In order of their numbers of levels, terms are joined while that leaves few enough patterns.
    """
    max_pattern_count = min(MAX_PATTERN_COUNT, row_count // MIN_ROWS_PER_PATTERN)
    level_counts = {
        group: len(set(group.codes))
        for group in groups
        if isinstance(group, CodedColumns) and group.values is None
    }
    batches: list[list[CodedColumns]] = [[]]
    for term in sorted(level_counts, key=level_counts.__getitem__):
        if prod(level_counts[member] for member in [*batches[-1], term]) > max_pattern_count:
            batches.append([])
        batches[-1].append(term)

    batches = [batch for batch in batches if len(batch) > 1]
    joined_terms = [term for batch in batches for term in batch]
    return [*map(_join_terms, batches), *(group for group in groups if group not in joined_terms)]


def _join_terms(terms: Sequence[CodedColumns]) -> JoinedColumns:
    code_by_pattern: dict[tuple[int, ...], int] = defaultdict(count().__next__)
    codes = list(map(code_by_pattern.__getitem__, zip(*[term.codes for term in terms])))
    return JoinedColumns(CodedColumns(codes), list(map(CodedColumns, zip(*code_by_pattern))))
