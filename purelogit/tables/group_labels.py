"""Letter case in the labels of strata and clusters.

`North` and `north` are one site that was typed twice. But generated keys such as `aXb3` and `AxB3`
use letter case to tell groups apart, and merging those would compare unrelated rows.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from ..core.errors import Diagnostic
from ..core.labels import normalize_label
from ..diagnostics import quote_text


def find_case_variants(labels: Iterable[str]) -> list[list[str]]:
    """Return each set of two or more distinct `labels` that would be one level.

    >>> find_case_variants(["North", "South", "north"])
    [['North', 'north']]
    """
    labels_by_key = defaultdict(list)
    for label in labels:
        labels_by_key[normalize_label(label)].append(label)
    return [variants for variants in labels_by_key.values() if len(variants) > 1]


def is_case_significant(labels: Collection[str], variants: Iterable[list[str]]) -> bool:
    """Return True if one of the `variants`, or most `labels`, have capitals that no word has.

    >>> is_case_significant(["North", "north"], [["North", "north"]])
    False
    >>> is_case_significant(["aXb3", "axb3"], [["aXb3", "axb3"]])
    True
    """
    if any(_has_irregular_case(label) for spellings in variants for label in spellings):
        return True
    return 2 * sum(map(_has_irregular_case, labels)) > len(labels)


def describe_case_variants(name: str, spellings: list[str], *, are_distinct: bool) -> Diagnostic:
    """Return the note on how labels such as `spellings`, in the column `name`, were read."""
    first, second = map(quote_text, spellings[:2])
    if are_distinct:
        return Diagnostic(
            "distinct_case_variants",
            "In column {name}, labels such as {first} and {second} were read as different groups. "
            "If they are one, write them identically.",
            name=name,
            first=first,
            second=second,
        )
    return Diagnostic(
        "merged_case_variants",
        "In column {name}, labels such as {first} and {second} were read as one group. If they "
        "are two, rename one.",
        name=name,
        first=first,
        second=second,
    )


def _has_irregular_case(label: str) -> bool:
    """Return True if some word of `label` is neither in lowercase, in capitals nor capitalized."""
    words = re.split(r"[\W_]+", label)
    return any(word not in (word.lower(), word.upper(), word.capitalize()) for word in words)
