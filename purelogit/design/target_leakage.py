"""The search for a column that determines the target, as one recorded after the outcome does.

An unpenalized fit reports such a column as separation. A penalty hides it, and cross-validation
then reports a nearly perfect model.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from ..core.errors import Diagnostic, Option
from ..core.type_aliases import Vector
from ..diagnostics import format_list
from ..linalg.kernels import sum_by_code
from .model_frame import ModelFrame

# A column determines the target if it makes at most this fraction of the errors of always
# predicting the most frequent class.
MAX_ERROR_RATIO = 0.03
MIN_BASELINE_ERRORS = 8  # with fewer, some column predicts every row by chance

type ClassCounts = Mapping[int, float]


def describe_target_leakage(frame: ModelFrame) -> list[Diagnostic]:
    """Return a note on the features that each determine a classifier's target, if any do."""
    classes = frame.sample.class_indices
    weights = frame.sample.frequency_weights or [1.0] * len(classes)
    (total_counts,) = _count_classes([0] * len(classes), classes, weights).values()
    baseline_errors = _count_minority(total_counts)
    if baseline_errors < MIN_BASELINE_ERRORS:
        return []

    names = []
    for name in dict.fromkeys(factor.column for factor in frame.specification.features):
        if name in frame.columns.numeric:
            values = frame.columns.numeric[name].values
            error_count = _count_interval_errors(values, classes, weights, len(total_counts))
        elif name in frame.columns.categorical:
            codes = frame.columns.categorical[name].codes
            error_count = _count_level_errors(codes, classes, weights)
        else:
            continue
        if error_count <= MAX_ERROR_RATIO * baseline_errors:
            names.append(name)
    if not names:
        return []
    note = Diagnostic(
        "target_leakage",
        "{names} {subject} determines {target} in all or nearly all rows. If that value is known "
        "only after the outcome, it leaks the target and the model's accuracy is overstated: "
        "omit it with {exclude}.",
        Option("exclude", names),
        names=format_list(names),
        subject="alone" if len(names) == 1 else "each",
        target=frame.target.response.column,
    )
    return [note]


def _count_level_errors(codes: Sequence[int], classes: Sequence[int], weights: Vector) -> float:
    """Return the errors of predicting each level's most frequent class.

    The levels that occur once are pooled, since no other row of the level could predict them.
    """
    totals = sum_by_code(codes, weights, max(codes) + 2)  # the last is for -1, a missing value
    pooled_codes = [code if totals[code] > 1 else math.inf for code in codes]
    return sum(map(_count_minority, _count_classes(pooled_codes, classes, weights).values()))


def _count_interval_errors(
    values: Vector, classes: Sequence[int], weights: Vector, class_count: int
) -> float:
    """Return the errors of predicting the most frequent class in each interval of `values`.

    Each interval beyond one for each class is an error, since enough of them would fit any target.
    The missing values form one more interval.
    """
    keys = [math.inf if math.isnan(x) else x for x in values]
    counts_by_value = _count_classes(keys, classes, weights)
    ordered_counts = [counts_by_value[x] for x in sorted(counts_by_value)]
    predictions = [max(counts, key=counts.__getitem__) for counts in ordered_counts]
    interval_count = 1 + sum(left != right for left, right in pairwise(predictions))
    return max(0, interval_count - class_count) + sum(map(_count_minority, ordered_counts))


def _count_classes(
    keys: Iterable[float], classes: Sequence[int], weights: Vector
) -> Mapping[float, ClassCounts]:
    """Return the total weight of each class, for each distinct key."""
    counts_by_key: dict[float, dict[int, float]] = defaultdict(dict)
    for key, class_index, weight in zip(keys, classes, weights):
        counts = counts_by_key[key]
        counts[class_index] = counts.get(class_index, 0.0) + weight
    return counts_by_key


def _count_minority(counts: ClassCounts) -> float:
    return sum(counts.values()) - max(counts.values())
