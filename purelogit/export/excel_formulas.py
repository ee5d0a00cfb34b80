"""Spreadsheet formulas: literals, cell references, and the lookup of a cell in a table of keys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import batched, groupby
from string import ascii_uppercase

from .source_text import check_encodable

FORMULA_ROW = 2
MAX_LITERAL_LENGTH = 127  # characters, each up to two of the 255 UTF-16 units that Excel allows
MAX_HEADING_LENGTH = 4 * MAX_LITERAL_LENGTH
MIN_MAGNITUDE = 1e-307  # Excel rejects subnormal numbers
PLAIN_TEXT = re.compile(r"(?:[A-Z]+2: )?[^\W\d][\w .()]*")
BOOLEAN_OR_DATE = re.compile(
    r"(true|false) *$|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*\d", re.IGNORECASE
)
# If the file were opened as CSV by mistake, such a delimiter would start a cell with a formula.
UNSAFE_DELIMITER = re.compile(r'[,;](?=[\s"]*[=+\-@])')


def format_number(number: float) -> str:
    """Return the literal for `number`.

    >>> format_number(2.0), format_number(1e-20), format_number(5e-324)
    ('2', '1E-20', '0')
    """
    if abs(number) <= MIN_MAGNITUDE:
        return "0"
    return repr(number).upper().removesuffix(".0")


def format_array(items: Iterable[object]) -> str:
    """Return an array constant of one row."""
    return "{" + ",".join(map(str, items)) + "}"


def format_string(text: str) -> str:
    """Return an expression whose value is `text`, and which holds no tab or line break."""
    return "&".join(_split_string(text))


def format_text_cell(text: str) -> str:
    """Return a cell that shows `text`: a formula, if a spreadsheet might convert the text."""
    if PLAIN_TEXT.fullmatch(text) and not BOOLEAN_OR_DATE.match(text):
        return text
    return "=" + format_string(text[:MAX_HEADING_LENGTH])


def format_reference(column_index: int) -> str:
    """Return the reference to the formula row's cell in a zero-based column.

    >>> format_reference(0), format_reference(26)
    ('A2', 'AA2')
    """
    letters = ""
    column_number = column_index + 1
    while column_number > 0:
        column_number, letter_index = divmod(column_number - 1, len(ascii_uppercase))
        letters = ascii_uppercase[letter_index] + letters
    return f"{letters}{FORMULA_ROW}"


def format_substitutions(text: str, replacements: Mapping[str, str]) -> str:
    """Return the formula that makes each of `replacements` in `text`, in their order."""
    for old, new in replacements.items():
        text = f"SUBSTITUTE({text},{format_string(old)},{format_string(new)})"
    return text


def format_text_lookup(text: str, values: Mapping[str, int]) -> str:
    """Return the formula for the value of `text` in `values`, or for 0.

    It uses EXACT, since MATCH and `=` ignore case and accept wildcards. An array constant holds
    only literals, so any other key has a comparison of its own.
    """
    values_by_literal = {}
    formulas = []
    for key, value in values.items():
        parts = _split_string(key)
        if len(parts) == 1 and parts[0].startswith('"'):
            values_by_literal[parts[0]] = value
        else:
            formulas.append(f"EXACT({text},{'&'.join(parts)})*{value}")
    if values_by_literal:
        is_equal = f"EXACT({text},{format_array(values_by_literal)})"
        formulas.insert(0, f"SUMPRODUCT({is_equal}*{format_array(values_by_literal.values())})")
    return "+".join(formulas)


def _split_string(text: str) -> list[str]:
    """Return string literals and CHAR calls whose concatenation is `text`."""
    check_encodable(text, "a spreadsheet")
    unsafe_indices = {match.start() for match in UNSAFE_DELIMITER.finditer(text)}

    def can_quote(index: int) -> bool:
        return text[index].isprintable() and index not in unsafe_indices

    parts = []
    for is_quoted, indices in groupby(range(len(text)), can_quote):
        characters = [text[index] for index in indices]
        if is_quoted:
            for batch in batched(characters, MAX_LITERAL_LENGTH):
                parts.append('"' + "".join(batch).replace('"', '""') + '"')
        else:
            for character in characters:
                function = "CHAR" if character.isascii() else "UNICHAR"
                parts.append(f"{function}({ord(character)})")
    return parts or ['""']
