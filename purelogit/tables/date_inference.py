"""Inferring the order of the fields in a column of dates, and the century of two-digit years."""

from __future__ import annotations

from collections.abc import Collection, Sequence, Set
from contextlib import suppress
from itertools import pairwise
from statistics import median_low

from ..core.column_format import ColumnFormat
from ..core.dates import parse_days, split_date, split_fields, split_time
from ..core.errors import DataError, Diagnostic, Option

CENTURY = 100
MIN_DISTINCT_DAYS = 10  # fewer values could as well be years
MIN_BOUNDARY_YEARS = 10  # two-digit years that are this far apart can be in different centuries
# Years that pass the current one by up to the first number are in the future. From the second
# number they are a century earlier, and between the two they are ambiguous.
MAX_FUTURE_YEARS = 20
MIN_IMPLAUSIBLE_FUTURE_YEARS = 50
ORDER_NAMES = {
    "yymd": "year, month, day",
    "dmy": "day, month, year",
    "mdy": "month, day, year",
}


def infer_date_order(texts: Collection[str], preferred_order: str) -> str:
    """Return the order that parses most `texts`. A `preferred_order` wins any tie.

    If the texts are ambiguous the result is "ymd", under which they raise an error that says so.

    >>> infer_date_order(["13/01/2024"], ""), infer_date_order(["50-03-17", "62-11-02"], "")
    ('dmy', 'yymd')
    """
    failure_counts = {}

    def count_failures(order: str) -> int:
        return sum(parse_days(text, order) is None for text in texts)

    for order in dict.fromkeys([preferred_order or "ymd", "ymd", "duration"]):
        failure_counts[order] = count_failures(order)
        if failure_counts[order] == 0:
            return order

    has_leading_year = _detect_leading_year(texts)
    if has_leading_year:
        candidates = ["yymd"]
    else:
        candidates = ["dmy", "mdy", "yymd"] if has_leading_year is None else ["dmy", "mdy"]
    failure_counts |= {order: count_failures(order) for order in candidates}
    fewest = min(failure_counts.values())
    best, *others = [order for order, count in failure_counts.items() if count == fewest]
    if best in (preferred_order, "duration"):
        return best
    # One mistyped day, such as 31/04/24, must not make every day a year.
    is_unproved = best == "yymd" and not has_leading_year
    return "ymd" if others or is_unproved else best


def infer_first_year(name: str, texts: Collection[str], order: str, current_year: int) -> int:
    """Return the first of the hundred years that two digits mean in the column `name`.

    Those years are centered on the dates in `texts`. The result is 0 if there is no date.

    >>> infer_first_year("born", ["17/03/50", "13/01/85", "20/06/10"], "dmy", 2027)
    1931
    """
    year_texts = _collect_years(texts, order)
    short_years = {int(year) for year in year_texts if len(year) == 2}
    if short_years:
        years = _resolve_century(name, short_years, current_year)
    else:
        years = sorted(map(int, year_texts))
    if not years:
        return 0
    spare_years = CENTURY - 1 - (years[-1] - years[0])
    if spare_years < 0:
        return median_low(years) - CENTURY // 2
    return years[0] - spare_years // 2


def describe_short_years(
    name: str, texts: Collection[str], column_format: ColumnFormat
) -> Diagnostic | None:
    """Return a note on how the two-digit years in `texts` were read, if there are any."""
    first_year = column_format.first_year
    years = [
        first_year + (int(year) - first_year) % CENTURY
        for year in _collect_years(texts, column_format.date_order)
        if len(year) == 2
    ]
    if not years:
        return None
    order_name = ORDER_NAMES.get(column_format.date_order)
    return Diagnostic(
        "two_digit_years",
        "Column {name} has two-digit years, which were read as {first} to {last}{order}. "
        "To change that, use {first_year} or {date_order}.",
        Option("first_year"),
        Option("date_order"),
        name=name,
        first=min(years),
        last=max(years),
        order=f", in the order {order_name}" if order_name else "",
    )


def _detect_leading_year(texts: Collection[str]) -> bool | None:
    """Return whether dates such as 24-03-17 have their year first, or None if nothing shows it."""
    dates = {split_time(text)[0] for text in texts}
    short_dates = {date: fields for date in dates if _is_short(fields := split_fields(date))}
    if not short_dates:
        return False
    if any("年" in date for date in short_dates):
        return True
    first, middle, last = zip(*short_dates.values())
    if max(map(int, middle)) > 12:
        return False
    if _spans_month(first) != _spans_month(last):
        return _spans_month(last)
    can_lead = all(len(field) == 2 for field in first) and all(map(_is_day, last))
    can_trail = all(len(field) == 2 for field in last) and all(map(_is_day, first))
    return None if can_lead == can_trail else can_lead


def _is_short(fields: Sequence[str]) -> bool:
    return len(fields) == 3 and all(field.isdecimal() and len(field) <= 2 for field in fields)


def _is_day(field: str) -> bool:
    return 1 <= int(field) <= 31


def _spans_month(fields: Sequence[str]) -> bool:
    """Return True if nearly all `fields` are days, from the first week of a month to its end."""
    days = [int(field) for field in fields if _is_day(field)]
    is_varied = len(set(days)) >= MIN_DISTINCT_DAYS
    return is_varied and len(days) > 0.9 * len(fields) and min(days) <= 7 and max(days) >= 28


def _collect_years(texts: Collection[str], order: str) -> set[str]:
    """Return the years in `texts`, as they are written."""
    years = set()
    for date in {split_time(text)[0] for text in texts}:
        with suppress(ValueError):  # parsing the column reports the cell, with its location
            years.add(split_date(date, order)[0])
    return {year for year in years if year.isdecimal() and len(year) in (2, 4)}


def _resolve_century(name: str, short_years: Set[int], current_year: int) -> list[int]:
    """Return the sorted years that `short_years` stand for, or raise DataError if it is unclear.

    Two-digit years form a cycle, and the column's range starts after a long interval in it.
    """
    past = sorted(current_year - (current_year - year) % CENTURY for year in short_years)
    intervals = [later - earlier for earlier, later in pairwise([past[-1] - CENTURY, *past])]

    def is_boundary(index: int) -> bool:
        other_intervals = intervals[:index] + intervals[index + 1 :]
        return intervals[index] >= MIN_BOUNDARY_YEARS or intervals[index] > 3 * max(other_intervals)

    if is_boundary(0):
        return past

    # The range passes through the current year's two digits, in this century or in the last.
    start = intervals.index(max(intervals))
    years = past[start:] + [year + CENTURY for year in past[:start]]
    if is_boundary(start) and intervals[start] >= 2 * sorted(intervals)[-2]:
        if years[-1] <= current_year + MAX_FUTURE_YEARS:
            return years
        if years[-1] >= current_year + MIN_IMPLAUSIBLE_FUTURE_YEARS:
            return [year - CENTURY for year in years]
    raise DataError(
        "ambiguous_century",
        "the century of the two-digit years is ambiguous: give the earliest possible year, as in "
        "{first_year}, or write the years with four digits",
        Option("first_year", {name: past[0]}),
    )
