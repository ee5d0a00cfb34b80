"""Inferring the format of a column of percentages or amounts of money."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Set
from contextlib import suppress
from itertools import islice

from ..core.column_format import ColumnFormat, is_numeral
from ..core.errors import DataError
from ..core.labels import parse_float
from ..core.symbols import remove_symbol

SAMPLE_SIZE = 200  # distinct texts
# A fraction is 100 times smaller than its percentage, so this margin admits somewhat larger
# fractions than training had, and still rejects nearly every percentage that lost its sign.
FRACTION_MARGIN = 3

_CURRENCY_NAME = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|KRW|SGD|HKD"
    r"|kr\.?|zł|Kč|Rs\.?|Rp|RM"
)
# A name that is directly followed by digits, as in RM101, is part of a code.
SYMBOL_PATTERN = rf"%|[A-Z]{{0,3}}\$|[€£¥￥₹₩₽₺₪₫₴₦₱฿元円]|(?<![^\W\d])(?:{_CURRENCY_NAME})(?!\w)"
# The currencies that are usually written with a decimal point.
DECIMAL_POINT_CURRENCY_PATTERN = (
    r"(?!R\$)[A-Z]*\$|[£¥￥₹₩₪₦₱฿元円]|USD|GBP|JPY|CNY|RMB|INR|AUD|NZD|MXN|KRW|SGD|HKD|Rs\.?|RM"
)


def detect_symbol(texts: Collection[str]) -> str:
    """Return the symbol that most of the distinct `texts` attach to a number, or "".

    >>> detect_symbol(["$5", "($1,200)", "0"]), detect_symbol(["0-5%", "5-10%"])
    ('$', '')
    """
    sample = list(islice(texts, 0, None, len(texts) // SAMPLE_SIZE + 1))
    for symbol, count in Counter(map(_find_symbol, sample)).items():
        if 2 * count > len(sample):
            return symbol
    return ""


def is_quantity(text: str) -> bool:
    """Return True if `text` is a number, with or without a symbol."""
    return is_numeral(strip_symbol(text))


def strip_symbol(text: str) -> str:
    """Return the numeral of a percentage or an amount of money, and any other `text` unchanged."""
    symbol = _find_symbol(text)
    return remove_symbol(text, symbol)[0] if symbol else text


def resolve_currency_separator(
    symbol: str, ambiguous_numerals: Set[str], has_hundreds: bool, decimal_hint: str
) -> tuple[str, bool]:
    """Return the decimal separator of amounts that prove none, and whether digits are grouped.

    Money rarely has three decimals, so the separator in `ambiguous_numerals` groups thousands,
    unless they may all be unit prices such as 1,459 €. They are not if the column `has_hundreds`,
    as in 850 €. An unknown separator is "".

    >>> resolve_currency_separator("€", {"67.349"}, has_hundreds=False, decimal_hint="")
    (',', True)
    """
    separators = {numeral[-4] for numeral in ambiguous_numerals}
    if has_decimal_point(symbol):
        is_certain = "." not in separators and decimal_hint != ","
        return (".", True) if is_certain else ("", False)
    has_large_amount = any(numeral[-6:-5].isdigit() for numeral in ambiguous_numerals)
    if (has_large_amount or has_hundreds) and len(separators) == 1:
        return "." if "," in separators else ",", True
    return "", False


def has_decimal_point(symbol: str) -> bool:
    """Return True if `symbol` is a currency that is usually written with a decimal point."""
    return re.fullmatch(DECIMAL_POINT_CURRENCY_PATTERN, symbol) is not None


def compute_max_fraction(texts: Iterable[str], column_format: ColumnFormat) -> float:
    """Return the largest magnitude to accept without a percent sign in the column of `texts`.

    >>> compute_max_fraction(["5%", "-12.5%", "90"], ColumnFormat(symbol="%"))
    0.4
    """
    largest = 0.0
    for text in texts:
        if "%" in text:
            with suppress(DataError):  # parsing the column reports the cell, with its location
                largest = max(largest, abs(column_format.parse_number(text)))
    return float(f"{FRACTION_MARGIN * largest:.0e}")  # one digit, which reveals no training value


def has_unsigned_percentages(texts: Collection[str], column_format: ColumnFormat) -> bool:
    """Return True if most `texts` are too large to be fractions, so the small ones are none either.

    >>> has_unsigned_percentages(["8.9", "12", "0.5"], ColumnFormat(symbol="%", max_fraction=0.7))
    True
    """
    numbers = [
        parse_float(column_format.parse_label(text) or "") for text in texts if "%" not in text
    ]
    large_count = sum(abs(number or 0) > column_format.max_fraction for number in numbers)
    return 2 * large_count > len(texts)


def _find_symbol(text: str) -> str:
    """Return the symbol that `text` attaches to a number, or ""."""
    match = re.search(SYMBOL_PATTERN, text)
    if match is None:
        return ""
    numeral, _ = remove_symbol(text, match[0])
    return match[0] if is_numeral(numeral) else ""
