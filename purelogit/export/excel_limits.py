"""Excel's limits on a sheet and on each of its formulas."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..core.errors import DataError

MAX_COLUMNS = 16384
MAX_FORMULA_CHARACTERS = 8192
MAX_PARSED_BYTES = 16384
MAX_ARGUMENTS = 255
MAX_NESTED_CALLS = 64
# A string, a function's name with its parenthesis, a reference, a number, or any other character.
FORMULA_TOKEN = re.compile(r'"(?:[^"]|"")*"|[A-Z][A-Z0-9]*\(?|[0-9.]+(?:E[+-]\d+)?|.')


def check_limits(columns: Sequence[tuple[str, str]]) -> None:
    """Raise DataError unless Excel accepts these columns, each a heading and a formula."""
    _check_limit("the sheet", len(columns), MAX_COLUMNS, "columns")
    for heading, formula in columns:
        if not formula.startswith("="):
            continue
        subject = f"the formula for {heading[:60]!r}"
        utf16_length = len(formula.encode("utf-16-le")) // 2
        _check_limit(subject, utf16_length, MAX_FORMULA_CHARACTERS, "characters")
        tokens = FORMULA_TOKEN.findall(formula)
        _check_limit(subject, _estimate_parsed_size(tokens), MAX_PARSED_BYTES, "bytes once parsed")
        depth, argument_count = _measure_calls(tokens)
        _check_limit(subject, depth, MAX_NESTED_CALLS, "levels of nested functions")
        _check_limit(subject, argument_count, MAX_ARGUMENTS, "arguments in one function")


def _check_limit(subject: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            "excel_limit_exceeded",
            "{subject} would need {size:,} {unit}, and Excel's limit is {limit:,}: "
            "use fewer columns, levels or operations, or export to another language",
            subject=subject,
            size=size,
            unit=unit,
            limit=limit,
        )


def _estimate_parsed_size(tokens: Sequence[str]) -> int:
    """Return an upper bound on the bytes of a formula in Excel's internal form."""
    size = 0
    for token in tokens:
        if token.startswith('"'):
            size += 2 * len(token)  # a length, then UTF-16
        elif token[0].isalnum():
            size += 9  # a number; a reference or a function takes less
        elif token not in ",)":
            size += 1
    return size


def _measure_calls(tokens: Sequence[str]) -> tuple[int, int]:
    """Return the deepest nesting of functions, and the largest number of arguments of one.

    >>> _measure_calls(FORMULA_TOKEN.findall('IF((A2),SUM({1,2,3,4}),",(")'))
    (2, 3)
    """
    argument_counts: list[int] = []  # for each open bracket; 0 unless it is a function's
    max_depth = 0
    max_argument_count = 0
    for token in tokens:
        if token in ("(", "{"):
            argument_counts.append(0)
        elif token.endswith("("):
            argument_counts.append(1)
            max_depth = max(max_depth, len(argument_counts) - argument_counts.count(0))
        elif token in (")", "}"):
            max_argument_count = max(max_argument_count, argument_counts.pop())
        elif token == "," and argument_counts[-1] > 0:
            argument_counts[-1] += 1
    return max_depth, max_argument_count
