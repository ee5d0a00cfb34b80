"""Labels: the canonical text of a cell, and the rules that match and order such texts."""

from .compat import EPS, INF, IS_MICROPYTHON, format_float

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal

    from .type_aliases import ClassValue

# The texts that mean a missing value in every column.
MISSING_CODES = (
    "",
    "NA",
    "NaN",
    "nan",
    "NAN",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "?",
    ".",
    "NULL",
    "null",
    "\\N",
    "NaT",
    "0000-00-00",  # MySQL's zero date
    "0000-00-00 00:00:00",
)

if TYPE_CHECKING or not IS_MICROPYTHON:

    def normalize_unicode(text: str, form: "Literal['NFC', 'NFD']" = "NFC") -> str:
        """Return `text` in the Unicode normal form `form`, so both encodings of é are equal."""
        if text.isascii():
            return text
        import unicodedata  # a large table, which ASCII data never needs

        return unicodedata.normalize(form, text)

    def fold_case(text: str) -> str:
        """Return `text` case-folded and normalized, for caseless comparison."""
        if text.isascii():
            return text.lower()
        return normalize_unicode(normalize_unicode(text, "NFD").casefold())

else:  # MicroPython has no Unicode tables
    fold_case = str.lower
    normalize_unicode = str


def is_missing(cell: object) -> bool:
    """Return True if `cell` is None, NaN, JavaScript's null, or one of MISSING_CODES."""
    if isinstance(cell, str):
        return cell.strip() in MISSING_CODES
    if cell is None or type(cell).__name__ == "JsNull":
        return True
    try:
        # Unlike math.isnan, this takes any type, and also detects NumPy's and pandas' NaT.
        return bool(cell != cell)
    except TypeError:  # pandas.NA has no truth value
        return True


def parse_float(text: str) -> "float | None":
    """Return the finite number that `text` denotes, or None if it denotes none.

    >>> [parse_float(text) for text in ("1e3", "inf", "1_000", "abc")]
    [1000.0, None, None, None]
    """
    try:
        number = float(text)
    except ValueError:
        return None
    if number == 0 and text.lstrip(" +-.")[:1] in "eE":  # MicroPython parses "E1" as 0
        return None
    if abs(number) < INF and "_" not in text:
        return number
    return None


def format_label(cell: object) -> str:
    """Return the label of `cell`. Every way of writing one number gives the same label.

    >>> [format_label(cell) for cell in (1.0, "1.000", " male ", True, 0.25)]
    ['1', '1', 'male', 'True', '0.25']
    """
    text = format_float(cell) if type(cell) is float else str(cell).strip()
    number = parse_float(text)
    if number is None:
        return normalize_unicode(text)
    if abs(number) * EPS >= 1.0 and text.lstrip("+-").isdigit():
        return str(int(text))  # a long identifier, which a float would round to another
    if number == int(number) and abs(number) < 1e21:
        return str(int(number))
    return format_float(number)


def convert_labels(labels: list[str]) -> "list[ClassValue]":
    """Return `labels` as booleans or numbers if all are, so that they equal the caller's values."""
    if sorted(labels) == ["False", "True"]:
        return [label == "True" for label in labels]
    if any(parse_float(label) is None or format_label(label) != label for label in labels):
        return list(labels)
    return [int(label) if label.lstrip("-").isdigit() else float(label) for label in labels]


def normalize_label(label: str) -> str:
    """Return a key that is equal for labels that differ only in letter case.

    Case is significant in a short code, such as the genotypes AA, Aa and aa, so it is kept there.

    >>> [normalize_label(label) for label in ("YES", "No", "Y", "Male", "Aa", "AaBb")]
    ['yes', 'no', 'y', 'male', 'Aa', 'AaBb']
    """
    label = label.replace("\u00a0", " ")
    folded = fold_case(label)
    letter_count = len([character for character in folded if character.isalpha()])
    is_word = letter_count >= 3 or folded in ("no", "y", "n")
    return folded if is_word and not _is_allele_pairs(folded) else label


def _is_allele_pairs(text: str) -> bool:
    return len(text) % 2 == 0 and all(text[i] == text[i + 1] for i in range(0, len(text), 2))


def sort_labels(labels: "Iterable[str]") -> list[str]:
    """Return `labels` in numeric order if all are numbers, otherwise by case-folded code point.

    >>> sort_labels(["10", "9"]), sort_labels(["b", "C", "10", "9"])
    (['9', '10'], ['10', '9', 'b', 'C'])
    """
    labels = list(labels)
    if all(parse_float(label) is not None for label in labels):
        return sorted(labels, key=lambda label: (float(label), label))
    return sorted(labels, key=lambda label: (fold_case(label), label))


def deduplicate(names: "Iterable[str]") -> list[str]:
    """Return the first occurrence of each of `names`, in order."""
    # dict.fromkeys would lose the order on MicroPython.
    seen = set()
    unique_names = []
    for name in names:
        if name not in seen:
            seen.add(name)
            unique_names.append(name)
    return unique_names
