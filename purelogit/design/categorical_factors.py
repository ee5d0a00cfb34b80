"""Fitting and encoding a categorical factor: its levels, baseline, pooling and imputation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..core.errors import DataError, Diagnostic, Location, Option
from ..core.factors import MISSING_LEVEL, OTHER_LEVEL, CategoricalFactor
from ..core.labels import parse_float
from ..core.type_aliases import Vector
from ..linalg.column_groups import NO_COLUMN, CodedColumns
from ..options import FitOptions
from ..tables.columns import CategoricalColumn
from .response import count_levels, find_singleton_levels, resolve_level_option

MISSING_CODE = -1
MIN_IDENTIFIER_LEVELS = 10  # a column with fewer levels is never rejected as identifiers

_UPPER_BOUND_PREFIXES = ("<", "≤", "under", "less", "below", "up to", "(-inf", "[-inf")
_LOWER_BOUND_MARKERS = (">", "≥", "over", "more", "above", "+")


class _RangePosition(NamedTuple):
    """The sort key of a range: the first number in its label, and the `side` that it lies on.

    `side` is -1 for a label such as "<20", 1 for one such as "120+", and otherwise 0.
    """

    number: float
    side: int


def fit_categorical_factor(
    name: str,
    column: CategoricalColumn,
    weights: Vector | None,
    baselines: Mapping[str, object],
    options: FitOptions,
) -> CategoricalFactor:
    """Return the factor for the column `name`, whose rows have the frequency `weights`."""
    levels = list(column.levels)
    other_level = None
    fill_value = None
    min_count = options.min_level_count
    if options.should_impute or min_count:
        *level_counts, missing_count = count_levels(column, weights)
        frequent = {
            level: count for level, count in zip(levels, level_counts) if count >= min_count
        }
        # A penalized fit can estimate a level that no row has, so it is ready for unseen labels.
        if min_count and (len(frequent) < len(levels) or options.is_penalized):
            other_level = OTHER_LEVEL
        if options.should_impute:
            has_missing = missing_count > 0 or MISSING_LEVEL in levels or not levels
            if has_missing:
                fill_value = MISSING_LEVEL
            elif other_level is not None:
                fill_value = other_level
            else:
                fill_value = _find_mode(frequent)
        levels = [level for level in frequent if level not in (MISSING_LEVEL, other_level)]

    baseline = _select_baseline(name, levels, baselines, options)
    # The first few levels show whether the labels can be numeric ranges.
    has_digits = any(character.isdigit() for level in levels[:3] for character in level)
    if has_digits and not column.has_declared_order:
        levels = sort_range_labels(levels)
    if other_level is not None:
        levels.append(other_level)
    if fill_value == MISSING_LEVEL:
        levels.append(MISSING_LEVEL)
    if len(levels) < 2:
        # A single level keeps its column, which is then dropped and reported like any constant.
        baseline = None
    return CategoricalFactor(name, levels, baseline, fill_value, other_level)


def remove_baseline(factor: CategoricalFactor) -> CategoricalFactor:
    """Return a copy of `factor` that has a column for every level."""
    return CategoricalFactor(
        factor.column, factor.levels, None, factor.fill_value, factor.other_level
    )


def encode_levels(
    factor: CategoricalFactor, column: CategoricalColumn, start: int
) -> tuple[CodedColumns, dict[int, Diagnostic]]:
    """Return the factor's indicator columns from `start`, and an error for each unknown cell."""
    labels: dict[int, str | None] = dict(enumerate(column.levels))
    labels[MISSING_CODE] = None
    column_by_code = [NO_COLUMN] * len(labels)
    errors_by_code = {}
    for code, label in labels.items():
        try:
            level = factor.resolve_level(label)
        except DataError as error:
            errors_by_code[code] = error.diagnostic.locate(Location(column=factor.column))
            continue
        if level in factor.level_indices:
            column_by_code[code] = start + factor.level_indices[level]

    errors = {}
    if any(code in column.codes for code in errors_by_code):
        errors = {
            row: errors_by_code[code]
            for row, code in enumerate(column.codes)
            if code in errors_by_code
        }
    return CodedColumns([column_by_code[code] for code in column.codes]), errors


def check_levels(
    name: str,
    column: CategoricalColumn,
    weights: Vector | None,
    baselines: Mapping[str, object],
    min_count: int,
) -> None:
    """Raise DataError for an unknown or pooled baseline, or for levels that are identifiers."""
    if name in baselines:
        level = resolve_level_option("baseline", baselines[name], name, column.levels)
        if count_levels(column, weights)[column.levels.index(level)] < min_count:
            raise DataError(
                "rare_baseline",
                "{level} cannot be the baseline of {name}: it has fewer rows than {min_count}",
                Option("min_count"),
                level=level,
                name=name,
            )
    if min_count < 2:
        _check_not_identifiers(name, column, weights)


def sort_range_labels(labels: list[str]) -> list[str]:
    """Return labels of numeric ranges in numeric order, followed by any other labels.

    Unless most of the labels are ranges, their order is unchanged.

    >>> sort_range_labels(["120+", "20-39", "40-119", "<20", "unknown"])
    ['<20', '20-39', '40-119', '120+', 'unknown']
    """
    positions = {}
    for label in labels:
        position = _parse_range(label.lower())
        if position is not None:
            positions[label] = position
    if 2 * len(positions) <= len(labels):
        return labels
    ranges = sorted(positions, key=positions.__getitem__)
    return ranges + [label for label in labels if label not in positions]


def _find_mode(counts: Mapping[str, float]) -> str:
    """Return the most frequent level. A tie goes to the last in alphabetical order."""
    return max(counts, key=lambda level: (counts[level], level))


def _select_baseline(
    name: str, levels: list[str], baselines: Mapping[str, object], options: FitOptions
) -> str | None:
    if name in baselines:
        requested = CategoricalFactor(name, levels).find_level(str(baselines[name]))
        if requested is not None:
            return requested
    # With no baseline, the penalty that `auto` applies shrinks every level equally.
    if not levels or (options.auto and options.is_penalized):
        return None
    return levels[0]


def _check_not_identifiers(name: str, column: CategoricalColumn, weights: Vector | None) -> None:
    """Raise DataError if singletons are over half of the levels and a tenth of the rows."""
    level_count = len(column.levels)
    total_weight = len(column) if weights is None else sum(weights)
    if level_count < MIN_IDENTIFIER_LEVELS or 10 * level_count <= total_weight:
        return
    singleton_count = len(find_singleton_levels(column, weights))
    if 2 * singleton_count > level_count and 10 * singleton_count > total_weight:
        suggestion = Diagnostic(
            "suggestion",
            "Omit it with {exclude}, pool its rare levels with {min_count}, or encode it as words "
            "with {text}",
            Option("exclude", [name]),
            Option("min_count", 5),
            Option("text", [name]),
        )
        raise DataError(
            "identifier_levels",
            "column {name} looks like identifiers: {singleton_count} of its {level_count} values "
            "occur only once. {suggestion}",
            name=name,
            singleton_count=singleton_count,
            level_count=level_count,
            suggestion=suggestion,
        )


def _parse_range(label: str) -> _RangePosition | None:
    """Return the position of the range that a lowercase label names, or None if it names none."""
    # A comma groups thousands, except in an interval such as (5,100], where it separates the ends.
    is_interval = label.startswith(("(", "["))
    match = re.search(r"\d[\d.]*" if is_interval else r"\d(?:[\d.]|,(?=\d{3}|\d+\Z))*", label)
    if match is None:
        return None
    number = parse_float(match[0].replace(",", ""))
    prefix = label[: match.start()].rstrip(" $€£")
    suffix = label[match.end() :]
    is_below = prefix.startswith(_UPPER_BOUND_PREFIXES)
    is_above = any(prefix.startswith(word) or word in suffix for word in _LOWER_BOUND_MARKERS)
    is_bare_number = not prefix.strip("([-")
    if number is None or not (is_below or is_above or is_bare_number):
        return None

    if suffix.startswith("k") and not suffix[1:2].isalpha():
        number *= 1000
    if prefix.endswith("-"):
        number = -number
    return _RangePosition(number, side=int(is_above) - int(is_below))
