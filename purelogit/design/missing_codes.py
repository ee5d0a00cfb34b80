"""The search for numbers, such as 999, that a data set uses as codes for missing values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import filterfalse

from ..core.errors import Diagnostic, Option
from ..core.type_aliases import Vector
from ..diagnostics import format_list

type CodePredicate = Callable[[float], bool]


def describe_outlying_codes(
    columns: Iterable[tuple[str, Vector]], is_code: CodePredicate
) -> list[Diagnostic]:
    """Return a note on the repeated outlying codes in the named `columns`, if there are any."""
    outlying_codes = sorted(
        (name, code, count)
        for name, values in columns
        for code, count in count_outlying_codes(values, is_code).items()
    )
    if not outlying_codes:
        return []
    occurrences = [f"{name} is {code:.12g} in {count} rows" for name, code, count in outlying_codes]
    note = Diagnostic(
        "suspected_missing_code",
        "{occurrences}, far from its other values. If that is a code for missing values, "
        "use {missing}.",
        Option("missing", [f"{name}={code:.12g}" for name, code, _ in outlying_codes]),
        occurrences=format_list(occurrences, 6),
    )
    return [note]


def count_outlying_codes(values: Vector, is_code: CodePredicate) -> dict[float, int]:
    """Return the count of each value that satisfies `is_code`, is repeated, and is outlying.

    A code is outlying if it is outside the range of the other values by over half of that range.

    >>> count_outlying_codes([1, 5, 999, 3, 999], is_code=lambda x: x == 999)
    {999: 2}
    """
    distinct = sorted(set(filterfalse(math.isnan, values)))
    low = next(filterfalse(is_code, distinct), math.inf)
    high = next(filterfalse(is_code, reversed(distinct)), -math.inf)
    if low >= high:  # fewer than two ordinary values
        return {}
    margin = (high - low) / 2
    # In a column that is otherwise non-negative, a negative value is outlying at any distance.
    outlying = [x for x in distinct if x - high > margin or low - x > margin or x < 0 <= low]
    counts = {code: values.count(code) for code in outlying}
    return {code: count for code, count in counts.items() if count > 1}
