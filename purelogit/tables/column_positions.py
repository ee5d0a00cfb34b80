"""Matching the columns of a file with no header to those of a model that was fitted to such a file.

The columns are named x1, x2, ... by position. Omitting one would give each later column the
coefficient of its neighbor, so only the target may be omitted.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..core.errors import DataError
from ..core.factors import CategoricalFactor
from ..core.model import Model
from ..diagnostics import quote_text

type Rows = Sequence[Sequence[str]]


def resolve_positional_names(model: Model, names: list[str], sample_rows: Rows) -> list[str]:
    """Return the training file's name for each of `names`, which skip the target if it is absent.

    Raise DataError if the `sample_rows` suggest that the columns have shifted.
    """
    target = model.response.column
    if model.strata is not None:
        _check_strata_position(model, model.strata, len(names), sample_rows)
    next_name = f"x{len(names) + 1}"
    if target in names and next_name in model.design.columns:
        return [name for name in [*names, next_name] if name != target]
    _check_target_position(model, names, sample_rows)
    return names


def _check_target_position(model: Model, names: list[str], sample_rows: Rows) -> None:
    """Raise DataError if a target that precedes a feature seems to have been omitted."""
    if not model.labels or model.trials or model.target not in names:
        return
    index = names.index(model.target)
    if set(names[index:]).isdisjoint(model.design.columns):
        return
    if label := _find_unknown_label(model, (row[index] for row in sample_rows)):
        raise DataError(
            "misaligned_columns",
            "column {number} contains {label} where the training file had its target, {target}: "
            "leave that column blank, or add a header row",
            number=index + 1,
            label=quote_text(label),
            target=model.target,
        )


def _check_strata_position(model: Model, strata: str, width: int, sample_rows: Rows) -> None:
    """Raise DataError if a file of `width` columns may lack `strata` that precede a feature."""
    names = [strata, model.target, *model.design.columns]
    if not all(re.fullmatch(r"x\d+", name) for name in names):
        return  # the training file had a header
    strata_number, target_number, *feature_numbers = (int(name[1:]) for name in names)
    omitted_count = max(target_number, *feature_numbers) - width
    if omitted_count <= 0 or strata_number > max(feature_numbers):
        return
    # If only the strata were omitted, the target's classes are in this column.
    index = target_number - (2 if strata_number < target_number else 1)
    cells = (row[index] for row in sample_rows)
    if omitted_count == 1 and not model.trials and _find_unknown_label(model, cells):
        return
    raise DataError(
        "misaligned_columns",
        "the file has no header and fewer columns than the training file, so it may lack the "
        "strata, {strata}, and every later column would shift. Keep the positions of {strata} and "
        "{target}, whose cells may be blank, or add a header row",
        strata=strata,
        target=model.target,
    )


def _find_unknown_label(model: Model, cells: Iterable[str]) -> str | None:
    """Return the first of `cells` that is not a class of the target, if most of them are not."""
    classes = CategoricalFactor(model.target, model.labels + model.pooled)
    column_format = model.design.get_column_format(model.response.column)
    parsed_labels = map(column_format.parse_label, cells)
    labels = [label for label in parsed_labels if label not in (None, "-")]  # "-" is a placeholder
    unknown_labels = [label for label in labels if label and not classes.find_level(label)]
    return unknown_labels[0] if 2 * len(unknown_labels) > len(labels) else None
