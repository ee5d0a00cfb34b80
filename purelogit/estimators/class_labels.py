"""A classifier's labels, which stay the caller's own objects, and its class weights."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ..core.conversion import to_finite_float
from ..core.errors import DataError, Diagnostic, Option
from ..core.labels import format_label
from ..core.type_aliases import DuckTyped, Vector
from ..design.response import MAX_CLASSES, count_levels
from ..diagnostics import format_list
from ..tables.columns import CategoricalColumn
from .arrays import is_missing_value

type Label = Hashable


def sort_classes(labels: Sequence[DuckTyped]) -> list[Label]:
    """Return the distinct `labels` that are not missing, in scikit-learn's order."""
    try:
        return sorted([label for label in set(labels) if not is_missing_value(label)])
    except TypeError:
        raise DataError(
            "unorderable_labels",
            "cannot sort labels of type {types}: make them all numbers or all text",
            types=format_list(sorted({type(label).__name__ for label in labels})),
        ) from None


def find_classes(
    labels: Sequence[Label], argument_name: str, *, suggest_declaring: bool = False
) -> list[Label]:
    """Return the sorted classes among `labels`, or raise DataError for too few or too many.

    With `suggest_declaring`, the error for too few mentions the `classes` of `partial_fit`.
    """
    classes = sort_classes(labels)
    if len(classes) < 2:
        raise _make_single_class_error(classes, argument_name, suggest_declaring)
    is_mostly_distinct = argument_name == "y" and len(classes) > max(2, len(labels) / 2)
    has_fractions = any(isinstance(label, float) and label % 1 for label in classes)
    if len(classes) > MAX_CLASSES or (is_mostly_distinct and has_fractions):
        raise DataError(
            "continuous_target",
            "{name} has {count} distinct values, and looks continuous: they are fractions, or more "
            "than the limit of {limit} classes. To predict a number, use LinearRegression",
            name=argument_name,
            count=len(classes),
            limit=MAX_CLASSES,
        )
    return classes


def encode_labels(labels: Sequence[Label], classes: Sequence[Label]) -> CategoricalColumn:
    """Return the column of `labels`, with a level for each of `classes`."""
    class_indices = {label: index for index, label in enumerate(classes)}
    for label in set(labels):
        if label not in class_indices and not is_missing_value(label):
            raise DataError(
                "unseen_class",
                "y holds {label!r}, which is not among the classes: {classes}",
                label=label,
                classes=format_list(list(map(repr, classes))),
            )
    codes = [class_indices.get(label, -1) for label in labels]
    return CategoricalColumn(codes, format_classes(classes), has_declared_order=True)


def format_classes(classes: Sequence[Label]) -> list[str]:
    """Return a distinct, non-empty text for each of `classes`.

    >>> format_classes([0.0, 1.0]), format_classes(["", "a"])
    (['0', '1'], ["''", "'a'"])
    """
    texts = [label if isinstance(label, str) else format_label(label) for label in classes]
    if "" in texts or len(set(texts)) < len(texts):
        return list(map(repr, classes))
    return texts


def compute_class_weights(
    class_weight: object, classes: Sequence[Label], column: CategoricalColumn, row_weights: Vector
) -> list[float]:
    """Return the weight that the parameter `class_weight` gives each of `classes`."""
    if class_weight == "balanced":
        *totals, _ = count_levels(column, row_weights)
        observed_count = sum(1 for total in totals if total)
        return [sum(totals) / observed_count / total if total else 1.0 for total in totals]
    if not isinstance(class_weight, dict):
        raise DataError(
            "invalid_option",
            "{class_weight} takes a dict by label, or 'balanced', not {value!r}",
            Option("class_weight"),
            value=class_weight,
        )

    # An extra label is harmless if every class has a weight, as in a fold that lacks a class.
    unknown_labels = [label for label in class_weight if label not in classes]
    if unknown_labels and not all(label in class_weight for label in classes):
        raise DataError(
            "unknown_class",
            "{class_weight} names {label!r}, but the classes are {classes}",
            Option("class_weight"),
            label=unknown_labels[0],
            classes=classes,
        )
    weights = [
        to_finite_float(class_weight.get(label, 1.0), f"the weight of {label!r}")
        for label in classes
    ]
    if min(weights) < 0:
        raise DataError(
            "negative_weight",
            "{class_weight} must be non-negative, but it holds {weight}",
            Option("class_weight"),
            weight=min(weights),
        )
    return weights


def _make_single_class_error(
    classes: Sequence[Label], argument_name: str, suggest_declaring: bool
) -> DataError:
    if suggest_declaring:
        suggestion = Diagnostic(
            "suggestion", "add another, or name them all with {classes}", Option("classes")
        )
    else:
        suggestion = Diagnostic("suggestion", "add another")
    if not classes:
        return DataError(
            "single_class",
            "{name} has no labels, and a classifier needs two: {suggestion}",
            name=argument_name,
            suggestion=suggestion,
        )
    return DataError(
        "single_class",
        "{name} has only one class, {label!r}, and a classifier needs two: {suggestion}",
        name=argument_name,
        label=classes[0],
        suggestion=suggestion,
    )
