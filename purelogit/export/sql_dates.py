"""Rewriting a numeric date as ISO 8601 in SQL, with string functions that every engine has."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .ir import InputColumn
from .sql_dialects import LINE_BREAK, Dialect
from .sql_steps import format_conditional

DATE_LENGTH = 11  # the longest date, and the character after it
FIELD_WIDTH = DATE_LENGTH + 1  # each separator is widened to this, so that substr finds every field
FIELD_ROLES = ("first", "second", "third")


def build_iso_date(
    column: InputColumn, text: str, dialect: Dialect, add_column: Callable[[str, str], str]
) -> str:
    """Return the expression for the date in `text` as ISO 8601, which is not yet validated.

    `add_column` takes the role and the expression of an intermediate value, and returns its name.
    """
    length = dialect.length_function
    spaced = f"substr({text}, 1, {DATE_LENGTH})"
    for separator in "-/.":
        spaced = f"replace({spaced}, '{separator}', ' ')"
    padded = add_column("padded", f"replace({spaced},{LINE_BREAK}' ', '{' ' * FIELD_WIDTH}')")
    first, second, third = (
        add_column(role, f"trim(substr({padded}, {FIELD_WIDTH * index + 1}, {FIELD_WIDTH}))")
        for index, role in enumerate(FIELD_ROLES)
    )
    time_index = f"{length}({dialect.concatenate(first, second, third)}) + 4"
    time = add_column("time", f"trim(substr({text}, {time_index}))")

    format_date = partial(_format_date, time=time, dialect=dialect)
    is_month = f"coalesce({length}({third}), 0) = 0"
    branches = [
        (f"{text} LIKE '____-__-__T%'", text),
        (
            f"{is_month} AND replace({text}, '/', '-') LIKE '____-__'",
            dialect.concatenate(first, "'-'", second, "'-01'"),
        ),
        (
            f"{is_month} AND {text} LIKE '__/____'",
            dialect.concatenate(second, "'-'", first, "'-01'"),
        ),
        (f"{length}({first}) = 4", format_date(first, second, third)),
    ]
    if column.date_order != "ymd":  # which has only years of four digits
        fields = dict(zip(column.date_order[-3:], (first, second, third)))
        year = _format_full_year(fields["y"], column.first_year, dialect)
        branches.append((f"{length}({first}) < 3", format_date(year, fields["m"], fields["d"])))
    return format_conditional(branches)


def _format_date(year: str, month: str, day: str, time: str, dialect: Dialect) -> str:
    length = dialect.length_function
    has_time = f"{length}({time}) > 0"
    empty = dialect.quote_string("")
    parts = [
        year,
        f"CASE {length}({month}) WHEN 1 THEN '-0' ELSE '-' END",
        month,
        f"CASE {length}({day}) WHEN 1 THEN '-0' ELSE '-' END",
        day,
        f"CASE WHEN {time} LIKE '_:%' THEN ' 0' WHEN {has_time} THEN ' ' ELSE {empty} END",
        time,
    ]
    return dialect.concatenate(*(f"{LINE_BREAK}        {part}" for part in parts))


def _format_full_year(year: str, first_year: int, dialect: Dialect) -> str:
    """Return the expression for `year` with its century, if it has two digits."""
    century, pivot = divmod(first_year, 100)
    prefix = f"CASE WHEN {year} < '{pivot:02}' THEN '{century + 1:02}' ELSE '{century:02}' END"
    full_year = dialect.concatenate(prefix, year)
    return f"CASE {dialect.length_function}({year}) WHEN 2 THEN {full_year} ELSE {year} END"
