"""The missing-value codes that the option `missing` declares, for every column or for one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..core.errors import Diagnostic, Option
from ..diagnostics import format_list, quote_text
from ..option_values import ColumnCode
from .columns import make_name_key, normalize_name


def assign_columns(codes: Iterable[object], names: Sequence[str]) -> list[object]:
    """Return `codes`, with a ColumnCode for each text COL=TEXT whose COL is one of `names`.

    >>> assign_columns(["AGE=0", "<=5"], ["age"])
    [ColumnCode(column='age', code='0'), '<=5']
    """
    name_by_key = {make_name_key(name): name for name in names if name}
    name_by_key.update({name: name for name in names if name})
    return [_assign_column(code, name_by_key) for code in codes]


def describe_unmatched_codes(codes: Sequence[object]) -> Diagnostic:
    """Return the note that no cell has any of the declared `codes`."""
    descriptions = [
        f"{quote_text(str(code.code))} in column {code.column}"
        if isinstance(code, ColumnCode)
        else quote_text(str(code))
        for code in codes
    ]
    return Diagnostic(
        "unmatched_missing_code",
        "No cell matches {codes}, given by {missing}. Check the spelling of the value, and of the "
        "column if there is one.",
        Option("missing"),
        codes=format_list(descriptions),
    )


def _assign_column(code: object, name_by_key: Mapping[str, str]) -> object:
    if isinstance(code, ColumnCode):
        return code._replace(column=_find_name(code.column, name_by_key) or code.column)
    if isinstance(code, str):
        # A column's name may itself contain "=".
        for index in (index for index, character in enumerate(code) if character == "="):
            if name := _find_name(code[:index], name_by_key):
                return ColumnCode(name, code[index + 1 :])
    return code


def _find_name(text: str, name_by_key: Mapping[str, str]) -> str | None:
    name = normalize_name(text)
    return name_by_key.get(name) or name_by_key.get(make_name_key(name))
