"""The cumulative logits of an ordinal model: η − θₖ is the log odds that y is above threshold k."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from ..core.type_aliases import Vector
from ..linalg.kernels import sum_vectors
from ..solvers.families import get_class_indices
from ..solvers.solution import Solution


def compute_cumulative_logits(
    eta: Vector, thresholds: Vector, limit_offsets: Sequence[Vector] = ()
) -> list[Vector]:
    """Return the logits of each threshold, plus any `limit_offsets`.

    >>> compute_cumulative_logits([0.0, 1.0], [-1.0, 2.0])
    [[1.0, 2.0], [-2.0, -1.0]]
    """
    logits: list[Vector] = [[score - threshold for score in eta] for threshold in thresholds]
    if not limit_offsets:
        return logits
    return [sum_vectors(pair) for pair in zip(logits, limit_offsets)]


def build_limit_offsets(solution: Solution) -> list[Vector]:
    """Return, for each threshold, ±∞ in the rows whose logit diverges, and otherwise 0.

    The result is empty unless the data are separated.
    """
    if not solution.undetermined_coefficients:
        return []
    y = get_class_indices(solution.source.y)
    top_class = solution.settings.class_count - 1
    # The thresholds on either side of a separated row's class are infinitely far apart, so no
    # other row's probability reaches beyond that class.
    unbounded_classes = {0, top_class} | {y[i] for i in solution.separated_rows}
    classes = range(top_class + 1)
    lower_limits = [max((m for m in unbounded_classes if m < k), default=k) for k in classes]
    upper_limits = [min((m for m in unbounded_classes if m > k), default=k) for k in classes]
    lowest_classes = [lower_limits[k] for k in y]
    highest_classes = [upper_limits[k] for k in y]

    sources = solution.objective.observations.sources
    for row, excludes_higher_classes in solution.separation.excluded_pairs:
        i = sources[row]
        if excludes_higher_classes:
            highest_classes[i] = y[i]
        else:
            lowest_classes[i] = y[i]
    class_ranges = list(zip(lowest_classes, highest_classes))
    return [
        [inf if k < lowest else -inf if k >= highest else 0.0 for lowest, highest in class_ranges]
        for k in range(top_class)
    ]
