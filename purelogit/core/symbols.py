"""Numbers that are written with a percent sign or a currency symbol."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Percentage(float):
    """A fraction that a reader parsed from a cell with a percent sign, so its scale is certain."""


def parse_with_symbol(
    text: str, symbol: str, parse_numeral: "Callable[[str], float | None]"
) -> "float | None":
    """Return the number in `text`, which may have `symbol`, or None. A percentage is a fraction."""
    numeral, has_symbol = remove_symbol(text, symbol)
    number = parse_numeral(numeral)
    return number / 100 if number and has_symbol and symbol == "%" else number


def remove_symbol(text: str, symbol: str) -> tuple[str, bool]:
    """Return `text` without a leading or trailing `symbol`, and whether it had one.

    Parentheses, which accountants write for a negative amount, become a minus sign.

    >>> [remove_symbol(text, "$") for text in ("-$5", "($1,200)", "5 $", "5", "1$2")]
    [('-5', True), ('-1,200', True), ('5', True), ('5', False), ('1$2', False)]
    """
    numeral = text.replace("\u00a0", " ").replace("\u202f", " ").strip()
    parts = [part.strip() for part in numeral.split(symbol, 1)]
    has_symbol = len(parts) == 2 and (parts[0] in ("", "-", "+", "−", "(") or parts[1] in ("", ")"))
    if has_symbol:
        numeral = "".join(parts)
    if numeral.startswith("(") and numeral.endswith(")"):
        numeral = "-" + numeral[1:-1].strip()
    return numeral, has_symbol
