"""The strata of a conditional model: how weights apply to them, their checks and their notes.

The conditional likelihood compares rows only within a stratum, given its number of events. A
stratum is informative if it has both outcomes. Any other has a likelihood of 1.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from ..core.errors import DataError, Diagnostic, Option
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..diagnostics import format_list
from ..linalg.kernels import apply_weights, compute_root_mean_square, sum_by_code
from ..options import WeightKind
from ..tables.columns import CategoricalColumn
from .response import Sample

# The recursion for a stratum's likelihood takes size × min(events, non-events) steps.
MAX_STRATUM_STEPS = 1_000_000
MAX_TOTAL_STEPS = 20_000_000


class Strata(NamedTuple):
    """The stratum of each observation, as a code.

    If `weights_repeat_rows`, a weight repeats its row within the stratum. Otherwise it is constant
    within the stratum, and repeats all of it.
    """

    codes: Sequence[int]
    weights_repeat_rows: bool

    def subtract_means(self, values: Vector, weights: Vector | None) -> list[float]:
        """Return each of `values` minus the weighted mean of its stratum.

        >>> Strata([0, 0, 1], weights_repeat_rows=True).subtract_means([1.0, 5.0, 7.0], [3, 1, 2])
        [-1.0, 3.0, 0.0]
        """
        weights = weights or [1.0] * len(values)
        stratum_count = max(self.codes) + 1
        totals = sum_by_code(self.codes, multiply_elementwise(values, weights), stratum_count)
        total_weights = sum_by_code(self.codes, weights, stratum_count)
        return [x - totals[code] / total_weights[code] for x, code in zip(values, self.codes)]


def get_strata(sample: Sample) -> Strata | None:
    """Return the strata of `sample`, or None if its model is not conditional."""
    if sample.strata is None:
        return None
    return Strata(sample.strata.codes, sample.weights_repeat_rows)


def concatenate_strata(parts: Sequence[Strata]) -> Strata:
    """Return the strata of all `parts` in order, recoded so that no two parts share a code."""
    codes = [code * len(parts) + index for index, part in enumerate(parts) for code in part.codes]
    return Strata(codes, parts[0].weights_repeat_rows)


def find_informative_strata(codes: Sequence[int], y: Vector) -> set[int]:
    """Return those of the stratum `codes` that occur with both outcomes in `y`.

    >>> find_informative_strata([0, 0, 1, 1, 2], [0, 1, 1, 1, 0])
    {0}
    """
    outcomes = set(zip(codes, y))
    return {code for code, outcome in outcomes if outcome and (code, 0) in outcomes}


def find_varying_row(codes: Iterable[Hashable], values: Iterable[Hashable]) -> int | None:
    """Return the first row whose value differs from an earlier one of its stratum, or None.

    >>> find_varying_row([0, 1, 0, 1], ["a", "b", "a", "c"])
    3
    """
    first_values: dict[Hashable, Hashable] = {}
    for row, (code, value) in enumerate(zip(codes, values)):
        if first_values.setdefault(code, value) != value:
            return row
    return None


def find_varying_columns(sample: Sample, columns: Mapping[str, Sequence[Hashable]]) -> set[str]:
    """Return the names of the `columns` that vary within some informative stratum of `sample`."""
    assert sample.strata is not None
    codes = sample.strata.codes
    informative = find_informative_strata(codes, sample.y)
    mask = [code in informative for code in codes]
    return {
        name
        for name, cells in columns.items()
        if find_varying_row(compress(codes, mask), compress(cells, mask)) is not None
    }


def compute_sd_within_strata(sample: Sample, values: Vector) -> float | None:
    """Return the standard deviation of `values` around their strata's means, or None if it is 0."""
    strata = get_strata(sample)
    if strata is None or find_varying_row(strata.codes, values) is None:
        return None
    weights = sample.frequency_weights
    return compute_root_mean_square(strata.subtract_means(values, weights), weights)


def check_binary_target(name: str, column: CategoricalColumn) -> None:
    """Raise DataError if the target `column` has more than two classes."""
    if len(column.levels) > 2:
        raise DataError(
            "strata_require_binary_target",
            "a conditional model needs a binary target, but {name} has {count:,} distinct values "
            "({labels}). Compare one with the others by {positive}, give counts of successes with "
            "{trials}, or choose another column with {target}",
            Option("positive"),
            Option("trials"),
            Option("target"),
            name=name,
            count=len(column.levels),
            labels=format_list(column.levels, 5),
        )


def prepare_strata(sample: Sample, weights_repeat_rows: bool | None = None) -> Sample:
    """Return `sample` with `weights_repeat_rows` set, or raise DataError for invalid strata.

    A value of None is inferred: weights repeat rows if they vary within a stratum.
    """
    strata = sample.strata
    assert strata is not None
    row_weights = sample.row_weights
    varying_row = None if row_weights is None else find_varying_row(strata.codes, row_weights)
    if weights_repeat_rows is None:
        weights_repeat_rows = varying_row is not None
        if sample.roles.is_grouped and not weights_repeat_rows:
            _check_no_stratum_weights(sample)
    elif varying_row is not None and not weights_repeat_rows:
        raise DataError(
            "varying_stratum_weights",
            "the model was fitted with one weight for each stratum, but this weight differs from "
            "another in its stratum",
            location=sample.locate_source_row(sample.source_rows[varying_row]),
        )
    # The binomial coefficients of grouped rows are no part of the likelihood of repeated rows.
    sample = sample._replace(
        weights_repeat_rows=weights_repeat_rows or sample.roles.is_grouped,
        log_binomial_sum=0.0,
        saturated_loss=0.0,
    )
    if sample.weights_repeat_rows:
        _check_weights_are_counts(sample)
    _check_clusters_contain_strata(sample, strata)
    _check_stratum_sizes(sample, strata)
    return sample


def check_any_informative_stratum(sample: Sample) -> None:
    """Raise DataError if no stratum of `sample` has both outcomes."""
    strata = sample.strata
    assert strata is not None
    if not find_informative_strata(strata.codes, sample.y):
        raise DataError(
            "no_informative_strata",
            "none of the {count:,} strata of {name} has both outcomes, so there is nothing to "
            "compare. {strata} must name the column whose value a case shares with its controls",
            Option("strata"),
            count=len(strata.levels),
            name=sample.roles.strata,
        )


def describe_strata(sample: Sample) -> list[Diagnostic]:
    """Return the notes on the strata that have one outcome, and on how weights apply to strata."""
    strata = sample.strata
    assert strata is not None
    notes = []
    informative = find_informative_strata(strata.codes, sample.y)
    if len(informative) < len(strata.levels):
        pairs = zip(sample.source_rows, strata.codes)
        note = Diagnostic(
            "uninformative_strata",
            "{count:,} of the {stratum_count:,} strata of {name} {verb} only one outcome "
            "({row_count:,} of the rows). Such a stratum adds nothing to the conditional "
            "likelihood.",
            count=len(strata.levels) - len(informative),
            stratum_count=len(strata.levels),
            name=sample.roles.strata,
            verb="has" if len(strata.levels) - len(informative) == 1 else "have",
            row_count=len({row for row, code in pairs if code not in informative}),
        )
        notes.append(note)
    if _has_row_weights(sample):
        notes.append(_describe_weight_scope(sample))
    return notes


def _has_row_weights(sample: Sample) -> bool:
    """Return True if the column of weights does more than select rows."""
    return any(weight != 1 for weight in sample.row_weights or ())


def _describe_weight_scope(sample: Sample) -> Diagnostic:
    if sample.weights_repeat_rows:
        return Diagnostic(
            "weights_repeat_rows",
            "{name} varies within strata, so it counts the copies of a row within its stratum.",
            name=sample.roles.weights,
        )
    return Diagnostic(
        "stratum_weights",
        "{name} is constant within each stratum, so it weights whole strata.",
        name=sample.roles.weights,
    )


def _check_no_stratum_weights(sample: Sample) -> None:
    """Raise DataError if the grouped rows of `sample` also have a weight for each stratum."""
    if _has_row_weights(sample):
        raise DataError(
            "trials_with_stratum_weights",
            "a conditional model cannot both repeat rows by their trials and weight whole strata "
            "by {name}. Give each trial its own row, or remove {weights}",
            Option("weights"),
            name=sample.roles.weights,
        )


def _check_weights_are_counts(sample: Sample) -> None:
    """Raise DataError unless the row weights of `sample` can be numbers of copies."""
    if not _has_row_weights(sample):
        return
    is_whole = not any(weight % 1 for weight in sample.row_weights or ())
    if is_whole and sample.weight_kind != WeightKind.SAMPLING:
        return
    suggestion: Diagnostic | str = ""
    if is_whole:
        suggestion = Diagnostic(
            "suggestion",
            ". If they count repeated rows, use {weights_are}",
            Option("weights_are", "counts"),
        )
    raise DataError(
        "varying_stratum_weights",
        "the weights in {name} vary within a stratum of {strata}, and are not {kind}. A "
        "conditional likelihood has one term for each stratum, so give all of a stratum's rows "
        "the same weight{suggestion}",
        name=sample.roles.weights,
        strata=sample.roles.strata,
        kind="read as counts" if is_whole else "whole numbers",
        suggestion=suggestion,
    )


def _check_clusters_contain_strata(sample: Sample, strata: CategoricalColumn) -> None:
    if sample.clusters is None:
        return
    row = find_varying_row(strata.codes, sample.clusters.codes)
    if row is not None:
        raise DataError(
            "stratum_spans_clusters",
            "stratum {label} of {strata} has several values of {name}, but each cluster of "
            "{cluster} must contain whole strata, because their rows share one likelihood term",
            Option("cluster"),
            location=sample.locate(row),
            label=strata.levels[strata.codes[row]],
            strata=sample.roles.strata,
            name=sample.roles.cluster,
        )


def _check_stratum_sizes(sample: Sample, strata: CategoricalColumn) -> None:
    """Raise DataError if the exact likelihood takes too many steps, in one stratum or in all."""
    copy_counts = sample.weights if sample.weights_repeat_rows else None
    stratum_count = len(strata.levels)
    sizes = sum_by_code(strata.codes, copy_counts or [1.0] * len(strata), stratum_count)
    event_counts = sum_by_code(strata.codes, apply_weights(sample.y, copy_counts), stratum_count)
    step_counts = [size * min(events, size - events) for size, events in zip(sizes, event_counts)]
    largest = step_counts.index(max(step_counts))
    if step_counts[largest] <= MAX_STRATUM_STEPS and sum(step_counts) <= MAX_TOTAL_STEPS:
        return
    raise DataError(
        "strata_too_large",
        "the strata of {name} are too large for the exact conditional likelihood: stratum {label} "
        "has {event_count:,.0f} events in {size:,.0f} observations. Size × min(events, non-events) "
        "may be {limit:,} in one stratum and {total_limit:,} in all. Large strata need no "
        "conditioning: make {name} a feature instead, with {categorical}",
        Option("categorical", [sample.roles.strata]),
        name=sample.roles.strata,
        label=strata.levels[largest],
        event_count=event_counts[largest],
        size=sizes[largest],
        limit=MAX_STRATUM_STEPS,
        total_limit=MAX_TOTAL_STEPS,
    )
