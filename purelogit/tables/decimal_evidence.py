"""What the cells of a column reveal about their decimal separator."""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.core.numerals",
    "purelogit.core.symbols",
    "purelogit.diagnostics",
    "purelogit.tables.symbol_inference",
    "purelogit.tables.type_inference",
]

from collections.abc import Iterable

from ..core.column_format import ColumnFormat
from ..core.errors import Diagnostic, Option
from ..core.numerals import AMBIGUOUS, detect_decimal_separator
from ..core.symbols import remove_symbol
from ..diagnostics import quote_text
from .symbol_inference import has_decimal_point, resolve_currency_separator
from .type_inference import InvalidCell


class DecimalEvidence:
    """The evidence in some `cells`, whose percent sign or currency is `symbol`.

    Attributes:
        proofs: For each separator that a cell proves to be decimal, the first such cell.
        has_grouping: Whether such a cell also groups digits, as 1,234.5 and 1,234,567 do.
        ambiguous_numerals: Those that have two readings, such as 1,234.
        has_three_decimals: Whether a cell has three digits after a point, so that the comma in
            1,234 may be a mistyped point.
        has_hundreds: Whether a cell with no separator has the symbol and three or more digits.
    """

    def __init__(self, cells: Iterable[str], symbol: str = "") -> None:
        self.symbol = symbol
        self.proofs: dict[str, str] = {}
        self.has_grouping = False
        self.ambiguous_numerals: set[str] = set()
        self.has_three_decimals = False
        self.has_hundreds = False
        for cell in cells:
            if "," not in cell and "." not in cell:
                if symbol and symbol in cell and not self.has_hundreds:
                    self.has_hundreds = sum(map(str.isdigit, cell)) >= 3
                continue
            numeral = remove_symbol(cell, symbol)[0] if symbol else cell.strip()
            separator = detect_decimal_separator(numeral)
            if separator == AMBIGUOUS:
                self.ambiguous_numerals.add(numeral)
            elif separator:
                self.proofs.setdefault(separator, cell)
                group_separator = "," if separator == "." else "."
                self.has_grouping |= group_separator in numeral
            self.has_three_decimals |= numeral[-4:-3] == "."

    @property
    def ambiguous_separators(self) -> set[str]:
        """The separators that occur in the `ambiguous_numerals`."""
        return {"," if "," in numeral else "." for numeral in self.ambiguous_numerals}

    def overrides(self, specified: str) -> bool:
        """Return True if the cells are clear without the `specified` separator, and lack it."""
        return bool(self.proofs) and specified not in self.proofs and not self.ambiguous_numerals

    def infer_separator(self, saved: ColumnFormat, decimal_hint: str) -> tuple[str, bool] | None:
        """Return the decimal separator and whether digits are grouped, or None if nothing shows it.

        The separator is "" if the evidence is contradictory.
        """
        is_currency = self.symbol not in ("", "%")
        if len(self.proofs) > 1:
            return "", False
        if self.proofs:
            (separator,) = self.proofs
            expects_commas = "," in self.ambiguous_separators or (
                is_currency and has_decimal_point(self.symbol)
            )
            has_commas = separator == "." and expects_commas and not self.has_three_decimals
            had_grouping = saved.has_grouping and saved.decimal_separator == separator
            return separator, self.has_grouping or has_commas or had_grouping
        if is_currency and not (saved.symbol and saved.decimal_separator):
            return resolve_currency_separator(
                self.symbol, self.ambiguous_numerals, self.has_hundreds, decimal_hint
            )
        return None

    def find_conflict(self, specified: str) -> InvalidCell | None:
        """Return a cell that contradicts the `specified` separator where that matters, or None."""
        text = self.proofs.get("." if specified == "," else ",")
        if text is None or not self.ambiguous_numerals:
            return None
        reason = Diagnostic(
            "conflicting_decimal_separator",
            "{text} is not a number if the decimal separator is {separator!r} (see {decimal})",
            Option("decimal"),
            text=quote_text(text),
            separator=specified,
        )
        return InvalidCell(text, reason)

    def describe_unconfirmed_comma(self) -> InvalidCell:
        """Return the first cell with a decimal comma, for a column that gives cause to doubt it."""
        text = self.proofs[","]
        reason = Diagnostic(
            "unconfirmed_decimal_comma",
            "{text} is a number only if the comma is a decimal separator: if so, use {decimal}",
            Option("decimal", "comma"),
            text=quote_text(text),
        )
        return InvalidCell(text, reason)
