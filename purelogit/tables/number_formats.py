"""A workbook's number formats, which alone tell a date, a time or a percentage from a number.

A date is stored as a serial number, which counts days from the workbook's epoch.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from .row_reader import make_number_cell

EPOCH_1900 = datetime(1899, 12, 30)
EPOCH_1904 = datetime(1904, 1, 1)
LEAP_DAY_1900 = 60  # the serial number that Excel gives to a February 29 which 1900 did not have
MAX_TIME_SERIAL = 366  # a larger number that is shown as a time of day has a date too
MILLISECONDS_PER_DAY = 86_400_000

# Equivalents of the formats that a workbook implies by their identifiers (ECMA-376, 18.8.30).
# Those from 27 up, apart from 45 to 47, belong to Chinese, Japanese, Korean and Thai.
_DATE_IDENTIFIERS = (*range(14, 18), 22, *range(27, 32), *range(34, 37), *range(50, 59))
BUILTIN_CODES = {
    **dict.fromkeys([9, 10, 67, 68], "0%"),
    **dict.fromkeys([*_DATE_IDENTIFIERS, 71, 72, 73, 74, 77, 81], "yyyy-mm-dd"),
    **dict.fromkeys([18, 20, 32, 75], "h:mm"),
    **dict.fromkeys([19, 21, 33, 45, 47, 76, 78, 80], "h:mm:ss"),
    **dict.fromkeys([46, 79], "[h]:mm:ss"),
}
# What a format code shows literally or not at all: quoted, escaped and padding characters,
# brackets other than those of elapsed time, and words whose letters are no fields of a date.
LITERAL_PATTERN = r'"[^"]*"|[\\_*].|\[(?!h+\]|m+\]|s+\])[^\][]*\]|general|boolean|e[+-]|am/pm'

type NumberFormatter = Callable[[float], str]


def create_formatter(format_code: str, epoch: datetime) -> NumberFormatter:
    """Return the function that gives the cell for a number which has this `format_code`.

    >>> [create_formatter(code, EPOCH_1900)(1.5) for code in ("0%", '0 "days"', "[h]:mm:ss")]
    ['150%', '1.5', '36:00:00']
    >>> create_formatter("[$-407]dd.mm.yy;@", EPOCH_1900)(45000)
    '2023-03-15'
    """
    # The first section is that of positive numbers.
    fields = re.sub(LITERAL_PATTERN, "", format_code.lower()).partition(";")[0]
    if "%" in fields:
        return format_percentage
    if re.search("[#?]|(?<![s.,0])0", fields):  # a digit, and not one of a fraction of a second
        return format_number
    if re.search("[dy]|mmm", fields):
        return partial(_format_date, epoch=epoch)
    if not re.search(r"[hs[]", fields):  # with no hours or seconds, an m is a month
        return partial(_format_date, epoch=epoch) if "m" in fields else format_number

    def format_time(days: float) -> str:
        is_elapsed_time = "[" in fields
        if days >= MAX_TIME_SERIAL and not is_elapsed_time:
            return _format_date(days, epoch)
        return _format_clock(days, hour_width=2 if "hh" in fields else 1, has_seconds="s" in fields)

    return format_time


def format_number(number: float, suffix: str = "") -> str:
    """Return the cell for `number`, with the 15 significant digits that a spreadsheet keeps."""
    return make_number_cell(f"{number:.15g}", suffix)


def format_percentage(fraction: float) -> str:
    """Return the cell for `fraction` as a percentage."""
    return format_number(100 * fraction, "%")


def _format_date(serial: float, epoch: datetime) -> str:
    """Return `serial` in ISO 8601, with its time unless that is midnight."""
    if epoch == EPOCH_1900:
        if 0 <= serial < 1:  # a time with no date
            return _format_clock(serial, hour_width=2, has_seconds=True)
        if 1 <= serial < LEAP_DAY_1900:
            serial += 1
    try:
        moment = epoch + timedelta(milliseconds=round(serial * MILLISECONDS_PER_DAY))
    except OverflowError:  # no date, as a spreadsheet also shows
        return format_number(serial)
    return str(moment).removesuffix(" 00:00:00")


def _format_clock(days: float, hour_width: int, has_seconds: bool) -> str:
    """Return `days` as hours and minutes, and as seconds if they are asked for or are not zero."""
    total_minutes, milliseconds = divmod(round(abs(days) * MILLISECONDS_PER_DAY), 60_000)
    hours, minutes = divmod(total_minutes, 60)
    text = f"{'-' if days < 0 else ''}{hours:0{hour_width}}:{minutes:02}"
    if has_seconds or milliseconds:
        text += f":{milliseconds / 1000:06.3f}".removesuffix(".000")
    return text
