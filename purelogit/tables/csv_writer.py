"""Writing CSV in which a spreadsheet finds no formula to run."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..core.column_format import is_numeral

FORMULA_PREFIXES = "=+-@＝＋－＠"
# In a line with a comma at each end: a cell that starts like a formula and is not a signed number.
POSSIBLE_FORMULA = re.compile(rf",(?![+-][0-9.]+,)[{re.escape(FORMULA_PREFIXES)}]")
# A spreadsheet that expects semicolons or tabs ignores the quotes that follow a comma. So each of
# those characters, and each line break, can start a cell there.
POSSIBLE_CELL = re.compile(r"[^;\t\r\n]+")
# What follows a sign harmlessly: an amount with its symbol, or more signs, as in a ruled line.
SIGNED_TEXT = re.compile(r"[+-](?:[$€£¥₹]? ?\d[\d.,]*\s?[%$€£¥₹]?|[+-]*)")


def format_csv_row(cells: Iterable[str]) -> str:
    """Return `cells`, stripped and with formulas escaped, as a CSV line without its line ending.

    >>> print(format_csv_row(["-1", " =A1", "a,b"]))
    -1,'=A1,"a,b"
    >>> print(format_csv_row(["ok;=1+1;-2"]))
    ok;'=1+1;-2
    """
    texts = list(map(str.strip, cells))
    # The fast path tests the whole line at once, since most lines need no quoting or escaping.
    line = ",".join(texts)
    needs_no_quotes = line.count(",") < len(texts) and '"' not in line and line.isprintable()
    if needs_no_quotes and ";" not in line and not POSSIBLE_FORMULA.search(f",{line},"):
        return line
    return ",".join(map(_format_cell, texts))


def _format_cell(text: str) -> str:
    text = POSSIBLE_CELL.sub(_escape_formula, text)
    if "," in text or '"' in text or not text.isprintable():
        return '"' + text.replace('"', '""') + '"'
    return text


def _escape_formula(match: re.Match[str]) -> str:
    """Return the matched text, with an apostrophe before it if a spreadsheet could run it."""
    content = match[0].replace('"', "").strip()  # an import may remove quotes and spaces
    if not content.startswith(tuple(FORMULA_PREFIXES)):
        return match[0]
    return match[0] if is_numeral(content) or SIGNED_TEXT.fullmatch(content) else "'" + match[0]
