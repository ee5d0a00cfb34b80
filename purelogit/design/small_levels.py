"""The note on a factor whose levels have only a few rows each, such as matched sets.

Maximum likelihood estimates a coefficient for each level from those few rows, and their errors do
not average out: the other coefficients are biased away from 0, however many levels there are. For
pairs, they converge to twice their true values. This is the incidental parameter problem.
"""

from __future__ import annotations

from ..core.errors import Diagnostic, Option
from ..linalg.kernels import sum_by_code
from .factor_specification import FactorKind
from .model_frame import ModelFrame

MAX_SMALL_LEVEL_ROWS = 5
MIN_SMALL_LEVELS = 8
MIN_SMALL_LEVEL_ROW_FRACTION = 0.2  # small levels with fewer of the rows cause little bias


def describe_small_levels(frame: ModelFrame, pooling_count: int) -> list[Diagnostic]:
    """Return a note on each factor whose small levels bias an unpenalized classifier.

    Levels of fewer than `pooling_count` rows are pooled, so they have no coefficient.
    """
    notes = []
    weights = frame.sample.frequency_weights or [1.0] * frame.sample.observation_count
    for factor in dict.fromkeys(frame.specification.features):
        if factor.kind != FactorKind.CATEGORICAL:
            continue
        column = frame.columns.categorical[factor.column]
        if len(column.levels) < MIN_SMALL_LEVELS:
            continue
        totals = sum_by_code(column.codes, weights, len(column.levels) + 1)  # the last is missing
        row_counts = [count for count in totals if count > 0 and count >= pooling_count]
        small_counts = [count for count in row_counts if count <= MAX_SMALL_LEVEL_ROWS]
        are_most_small = len(small_counts) >= max(MIN_SMALL_LEVELS, len(row_counts) / 2)
        if are_most_small and sum(small_counts) >= MIN_SMALL_LEVEL_ROW_FRACTION * sum(weights):
            notes.append(
                _build_note(factor.column, len(small_counts), len(row_counts), frame.target.kind)
            )
    return notes


def _build_note(name: str, small_count: int, level_count: int, kind: str) -> Diagnostic:
    suggestion: Diagnostic | str = "Merge the levels."
    if kind == "binary":
        suggestion = Diagnostic(
            "suggestion",
            "Matched sets and short panels need conditional logistic regression: use {strata}. "
            "Otherwise, merge the levels.",
            Option("strata", name),
        )
    elif kind != "conditional":
        suggestion = Diagnostic(
            "suggestion",
            "Merge the levels. For matched sets, use {strata} with a binary target.",
            Option("strata", name),
        )
    return Diagnostic(
        "small_levels",
        "{small_count:,} of the {level_count:,} levels of {name} have {max_rows} rows or fewer. "
        "With a coefficient for each, the other estimates are biased away from 0, and their "
        "p-values are too small. {suggestion}",
        suggestion=suggestion,
        small_count=small_count,
        level_count=level_count,
        name=name,
        max_rows=MAX_SMALL_LEVEL_ROWS,
    )
