"""Parsing dates as days since 1970-01-01, and durations as days. MicroPython has no `datetime`."""

from .errors import DataError, Option
from .labels import parse_float

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .type_aliases import DuckTyped

MONTH_NAMES = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
SECONDS_PER_DAY = 86400
DEFAULT_FIRST_YEAR = 1969  # the convention of POSIX


def parse_date_cell(cell: object, order: str, first_year: int = 0) -> float:
    """Return the days in `cell`, as `parse_days` does, or raise DataError.

    >>> parse_date_cell("02/01/1970 06:00", "dmy"), parse_date_cell("1 day, 12:00:00", "duration")
    (1.25, 1.5)
    """
    text = format_date_cell(cell)
    days = parse_days(text, order, first_year)
    if days is not None:
        return days
    if order == "duration":
        raise DataError("invalid_duration", "'{text}' is not a duration", text=text[:60])
    if order == "ymd" and any(parse_days(text, other) is not None for other in ("dmy", "mdy")):
        raise DataError(
            "ambiguous_date_order",
            "the order of day, month and year in '{text}' is ambiguous: "
            "specify it with {date_order}, or write dates as 2024-12-31",
            Option("date_order"),
            text=text[:60],
        )
    raise DataError(
        "invalid_date", "'{text}' is not a date in {order} order", text=text[:60], order=order
    )


def format_date_cell(cell: "DuckTyped") -> str:
    """Return a date, a duration or any other `cell` as text for `parse_days`."""
    if type(cell).__name__ == "timedelta64":  # NumPy prints it in any of a dozen units
        cell = cell.astype("m8[us]").item()
    if hasattr(cell, "total_seconds"):
        return f"{cell.total_seconds() / SECONDS_PER_DAY} days"
    if hasattr(cell, "toISOString"):  # JavaScript prints a Date in the browser's language and zone
        return str(cell.toJSON())
    return str(cell)


def parse_days(text: str, order: str, first_year: int = 0) -> "float | None":
    """Return the days in `text`, or None if it is not a date in this `order`, or a duration.

    `order` is "ymd", "dmy", "mdy", "duration", or "yymd" if a leading year may have two digits.
    A two-digit year is one of the hundred from `first_year`, and a month is its first day.

    >>> parse_days("70-01-02", "yymd"), parse_days("1970-02", "ymd")
    (1.0, 31.0)
    """
    date, time_text = split_time(text)
    try:
        time = _parse_time(time_text, order == "duration") if time_text else 0.0
        if order == "duration":
            return _parse_duration(date, time) if date or time_text else None
        if time_text and len(split_fields(date)) < 3:
            return None
        return _parse_date(date, order, first_year or DEFAULT_FIRST_YEAR) + time
    except ValueError:
        return None


def split_time(text: str) -> tuple[str, str]:
    """Return the lowercase date of `text` and its time of day, either of which may be empty."""
    text = text.strip().lower()
    if ":" not in text:
        return text, ""
    # The time of day starts at the digits before the first colon.
    date = text[: text.index(":")].rstrip("0123456789")
    return date.rstrip("t"), text[len(date) :]  # "t" is the separator of ISO 8601


def split_fields(date: str) -> list[str]:
    """Return the numbers and words of `date`, without its weekday."""
    for separator in "-/.,年月日":
        date = date.replace(separator, " ")
    fields = date.split()
    return fields[1:] if len(fields) == 4 and fields[0].isalpha() else fields


def _parse_duration(prefix: str, time: float) -> "float | None":
    """Return the days in a duration, given the text before its time, such as "-1 days +"."""
    count, unit = (prefix.replace(",", " ").strip(" +-") or "0 days").split()
    days = parse_float(count)
    if days is None or unit not in ("day", "days"):
        return None
    if prefix.startswith("-"):
        days = -days
    return days - time if prefix.endswith("-") else days + time


def _parse_date(text: str, order: str, first_year: int) -> int:
    """Return the days from 1970-01-01 to the date in `text`, or raise ValueError."""
    year_text, month_text, day_text = split_date(text, order)
    if month_text.isalpha() and len(month_text) >= 3:
        matches = [name.startswith(month_text) for name in MONTH_NAMES]
        month_text = str(matches.index(True) + 1)
    if day_text[-2:] in ("st", "nd", "rd", "th"):
        day_text = day_text[:-2]
    is_numeric = (year_text + month_text + day_text).isdigit()
    if not is_numeric or len(year_text) not in (2, 4) or len(day_text) > 2:
        raise ValueError

    year = int(year_text)
    month = int(month_text)
    day = int(day_text)
    if len(year_text) == 2:
        year = first_year + (year - first_year) % 100
    month_start = _compute_month_start(year, month)
    month_length = _compute_month_start(year, month + 1) - month_start
    if not (1 <= month <= 12 and 1 <= day <= month_length):
        raise ValueError
    return month_start + day - 1


def split_date(text: str, order: str) -> tuple[str, str, str]:
    """Return the year, month and day. A leading year or a month's name overrides `order`."""
    fields = split_fields(text)
    if len(fields) == 2:
        return _split_month(text, fields[0], fields[1])
    first, second, third = fields
    if len(first) == 4 and first.isdigit():
        return first, second, third
    if first.isalpha() or (order == "mdy" and not second.isalpha()):
        return third, first, second
    if second.isalpha() or order == "dmy":
        return third, second, first
    if order == "yymd":
        return first, second, third
    raise ValueError


def _split_month(text: str, first: str, second: str) -> tuple[str, str, str]:
    """Return the year, month and first day of a month. 2021.03 is a number, and 10-2000 a range."""
    has_leading_year = len(second) == 2 and text in (first + "-" + second, first + "/" + second)
    if len(first) == 4 and (has_leading_year or "年" in text):
        return first, second, "1"
    if len(second) == 4 and (first.isalpha() or (len(first) == 2 and "/" in text)):
        return second, first, "1"
    raise ValueError


def _compute_month_start(year: int, month: int) -> int:
    """Return the days from 1970-01-01 to the first of the month, in the Gregorian calendar."""
    if month < 3:  # a year that starts in March ends with its leap day
        year -= 1
        month += 12
    leap_days = year // 4 - year // 100 + year // 400
    days_since_march = (153 * (month - 3) + 2) // 5
    return 365 * year + leap_days + days_since_march - 719468  # from March 1 of year 0 to 1970


def _parse_time(text: str, is_duration: bool) -> float:
    """Return a time such as "9:30 pm" or "21:30:00.5+01:00" as days since midnight in UTC."""
    suffix = text.lstrip("0123456789:.")
    clock = text[: len(text) - len(suffix)]
    hours, minutes, seconds = (clock + ":0").split(":")[:3]
    if len(minutes) != 2 or int(minutes) > 59 or float(seconds) >= 61:  # 60 is a leap second
        raise ValueError
    hour = int(hours)
    suffix = suffix.replace(" ", "")
    has_period = suffix[:2] in ("am", "pm")
    if hour > (12 if has_period else 24) and not is_duration:
        raise ValueError
    if has_period:
        hour = hour % 12 + (12 if suffix[0] == "p" else 0)
        suffix = suffix[2:]
    minute = int(minutes) - _parse_utc_offset(suffix)
    return (3600 * hour + 60 * minute + float(seconds)) / SECONDS_PER_DAY


def _parse_utc_offset(zone: str) -> int:
    """Return the minutes by which a `zone` such as "+01:00" is ahead of UTC."""
    if zone in ("", "z", "utc", "gmt"):
        return 0
    digits = zone[1:].replace(":", "")
    if zone[0] not in "+-" or len(digits) not in (2, 4):
        raise ValueError
    minutes = 60 * int(digits[:2]) + int(digits[2:] or "0")
    return -minutes if zone[0] == "-" else minutes
