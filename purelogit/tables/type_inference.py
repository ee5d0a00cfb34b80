"""Inferring a column's type from its distinct texts, and finding texts that make it invalid.

`counts` maps each text that is not a missing value to its number of rows, and `numerals` is the
subset of those texts that are numbers.
"""

from __future__ import annotations

__lazy_modules__ = ["unicodedata", "purelogit.core.dates"]

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import NamedTuple

from ..core.dates import parse_days, split_fields
from ..core.errors import Diagnostic, Option
from ..core.labels import fold_case, format_label, normalize_label
from ..diagnostics import format_list, quote_text
from .columns import ColumnType
from .identifiers import detect_identifier_type

MAX_NUMERIC_LEVELS = 20  # more distinct numbers than this are measurements, not labels
MAX_GRADES = 8  # values that are levels beside a range or a word, as in 0, 1, 2, 3+ or 2, 4, more
MAX_MISSING_CANDIDATES = 10  # more distinct texts than this are not missing-value codes
MAX_UNDECLARED_CODES = 3  # texts such as "n.a." that may be coerced however frequent they are
SAMPLE_SIZE = 500  # distinct texts: enough to recognize dates, units or free text
MAX_MATCH_LENGTH = 60  # a longer text is not a range or a measurement
NEARLY_ALL_FRACTION = 0.9  # of the rows
MIN_UNIQUE_TEXTS = 10  # fewer distinct texts than this are levels, even if each occurs once
# The mean number of words per cell from which a column is free text.
MIN_WORDS_IN_UNIQUE_TEXT = 1.8  # with fewer, it holds identifiers
MIN_WORDS_IN_REPEATED_TEXT = 4  # with fewer, it holds levels

_NUMBER = r"[+\-−]?(?:\d+(?:[.,]\d+)*|[.,]\d+)"
RANGE_PATTERN = (
    rf"(?i)(?:[<>≤≥]=?|under|over|up to|(?:less|more) than) ?\D?{_NUMBER}\D*"  # <5ft
    rf"|\D?{_NUMBER}[a-z%]* ?(?:-|–|to) ?\D?{_NUMBER}\D*"  # 10-19
    rf"|[(\[]{_NUMBER}, ?{_NUMBER}[)\]]"  # (0,10]
    rf"|\D?{_NUMBER}[a-z ]*(?:\+|(?:or|and) (?:more|less|over|under|above|older))\D*"  # 120+
    r"|\d+(?:st|nd|rd|th)\b\D*"  # 1st
)
# Group 1 is a unit before the number, and group 2 is a unit after it.
MEASUREMENT_PATTERN = (
    rf"([-(]?[$€£¥₹]|\(|(?:USD|EUR|GBP|CHF|R\$)) ?{_NUMBER}\)?"  # $3
    rf"|{_NUMBER} ?([^\d\s.,+-]\D*[23]?)"  # 12 mg
)
INFINITY_PATTERN = r"(?i)[+-]?(?:inf|infinity|[\d.]+e\+?\d{3,})"
# What replaces a number: an overflow, a spreadsheet's error, punctuation, or a number with a unit.
CORRUPT_NUMBER_PATTERN = rf"{INFINITY_PATTERN}|#.*|[\W\d_]+|{MEASUREMENT_PATTERN}"
SPREADSHEET_ERROR_PATTERN = r"#[A-Z/0]+[!?]"
ALPHANUMERIC_CODE_PATTERN = r"[A-Z].*\d.*"
SEASON_PATTERN = r"\d\d(\d\d)[-/](\d\d)"  # 2011-12
MONTH_YEAR_PATTERN = r"(?<!\d)(?:1[89]|2[01])\d\d(?!\d)"  # with another year, 1234-01 is a code
# Scripts without spaces between words, and the characters that count as one word in each. The
# counts are high, so that names and short labels are not free text.
CHARACTERS_PER_WORD = {
    r"[\u3041-\u309f\u3400-\u9fff]": 3,  # hiragana and Chinese characters
    r"[\u0e01-\u0edf\u1000-\u103f\u1780-\u17d3\u30a1-\u30ff]": 8,  # Thai to Khmer, and katakana
}
WORD_PATTERN = r"(?<!\w)[^\W\d_]{2,}(?: |[,.!?:]+ |[.!?]*$)"

type Counts = Mapping[str, int]


class InvalidCell(NamedTuple):
    """A text that makes its column unusable. Treating `missing_candidates` as missing fixes it."""

    text: str
    reason: Diagnostic
    missing_candidates: Sequence[str] = ()


def infer_column_type(
    name: str, counts: Counts, numerals: Set[str], is_numeric: bool
) -> ColumnType:
    """Return the type of the column `name`. `is_numeric` is True if it has only numbers."""
    row_count = sum(counts.values())
    has_only_integers = all(map(_is_integer, numerals))
    if not is_numeric and (temporal := _detect_temporal_type(counts)):
        column_type, _ = temporal
        return column_type
    if has_only_integers and (identifier := detect_identifier_type(name, counts, bool(numerals))):
        return identifier
    if is_numeric:
        return ColumnType.NUMERIC

    if _list_repeated_words(counts, numerals):
        return ColumnType.CATEGORICAL

    sample = _sample_texts(counts)
    is_mostly_unique = _is_mostly_unique(counts, row_count)
    # Many integers, or a few decimals: either ticket numbers, or measurements with invalid cells.
    min_numeric_rows = row_count / 2 if has_only_integers else row_count / 10
    if _count_rows(counts, numerals) >= min_numeric_rows:
        if is_mostly_unique and has_only_integers and _has_alphanumeric_codes(sample):
            return ColumnType.IDENTIFIER
        return ColumnType.NUMERIC

    has_many_texts = len(counts) > max(50, row_count / 20)  # messages, not a survey's answers
    if not (is_mostly_unique or has_many_texts):
        return ColumnType.CATEGORICAL
    units = set(_extract_units(counts).values())
    if 0 < len(units) <= MAX_NUMERIC_LEVELS:  # measurements such as 12 mg, not identifiers
        return ColumnType.CATEGORICAL

    mean_word_count = sum(map(_count_words, sample)) / len(sample)
    if is_mostly_unique:
        is_text = mean_word_count >= MIN_WORDS_IN_UNIQUE_TEXT
        return ColumnType.TEXT if is_text else ColumnType.IDENTIFIER
    is_text = mean_word_count >= MIN_WORDS_IN_REPEATED_TEXT
    return ColumnType.TEXT if is_text else ColumnType.CATEGORICAL


def find_invalid_level(counts: Counts, numerals: Set[str]) -> InvalidCell | None:
    """Return a text which suggests that a non-numeric column is not categorical, or None."""
    may_be_numeric = not _list_repeated_words(counts, numerals)
    return (
        _find_temporal_cell(counts)
        or (_find_non_numeric_cell(counts, numerals) if may_be_numeric else None)
        or _find_spreadsheet_error(counts)
        or (_find_cell_with_unit(counts) if may_be_numeric else None)
        or _find_near_duplicate(counts)
    )


def describe_mixed_levels(name: str, counts: Counts, numerals: Set[str]) -> Diagnostic | None:
    """Return a note if the levels of the column `name` could be numbers with missing values."""
    cell = _find_non_numeric_cell(counts, numerals)
    if cell is None:
        return None
    words = cell.missing_candidates
    return Diagnostic(
        "mixed_levels",
        "Column {name} has {words} among its numbers, so it is categorical. If such a cell is a "
        "missing value, use {missing}.",
        Option("missing", [f"{name}={word}" for word in words]),
        name=name,
        words=format_list(list(map(quote_text, words))),
    )


def has_changed_format(invalid_texts: Collection[str], present_count: int) -> bool:
    """Return True if a column is in another format than in training, and so must not be coerced.

    `invalid_texts` has an item for each unreadable cell, out of `present_count` that are not empty.
    """
    is_majority = 2 * len(invalid_texts) > present_count
    return is_majority and len(set(invalid_texts)) > MAX_UNDECLARED_CODES


def _list_repeated_words(counts: Counts, numerals: Set[str]) -> list[str]:
    """Return the words that make a column of few values categorical, whatever numbers it has.

    A word in a single row is more likely a typing error.
    """
    if len(counts) > MAX_GRADES:
        return []
    return [text for text in counts.keys() - numerals if counts[text] > 1 and _is_word(text)]


def _is_word(text: str) -> bool:
    is_error = _match(INFINITY_PATTERN, text) or _match(SPREADSHEET_ERROR_PATTERN, text)
    return any(map(str.isalpha, text)) and not is_error


def _is_mostly_unique(counts: Counts, row_count: int) -> bool:
    """Return True if over half of the texts occur once, and they cover over a tenth of the rows."""
    if len(counts) < MIN_UNIQUE_TEXTS:
        return False
    singleton_count = list(counts.values()).count(1)
    return 2 * singleton_count > len(counts) and 10 * singleton_count > row_count


def _find_temporal_cell(counts: Counts) -> InvalidCell | None:
    temporal = _detect_temporal_type(counts)
    if temporal is None:
        return None
    column_type, text = temporal
    reason = Diagnostic(
        "temporal_column",
        "{text} is a {type}. Convert such cells to a number of days",
        text=quote_text(text),
        type=column_type,
    )
    return InvalidCell(text, reason)


def _find_non_numeric_cell(counts: Counts, numerals: Set[str]) -> InvalidCell | None:
    """Return a cell that is not a number in what is otherwise a numeric column, or None."""
    non_numerals = [text for text in counts if text not in numerals]
    if numerals:
        text = _select_invalid_number(counts, numerals, non_numerals)
    elif all(_match(INFINITY_PATTERN, text) for text in non_numerals):
        text = non_numerals[0]
    else:
        text = None
    if not text:
        return None

    if _match(INFINITY_PATTERN, text):
        reason = Diagnostic(
            "non_finite_cell", "{text} is not a finite number", text=quote_text(text)
        )
    else:
        reason = Diagnostic(
            "non_numeric_cell", "{text} is not a number, unlike other cells", text=quote_text(text)
        )
    candidates = non_numerals if len(non_numerals) <= MAX_MISSING_CANDIDATES else []
    return InvalidCell(text, reason, candidates)


def _select_invalid_number(
    counts: Counts, numerals: Set[str], non_numerals: list[str]
) -> str | None:
    """Return one of `non_numerals`, or None if they and the `numerals` are plausible levels."""
    non_ranges = [text for text in non_numerals if not _match(RANGE_PATTERN, text)]
    if not non_ranges:
        endpoints = {part for text in non_numerals for part in re.split("[-–+]", text)}
        is_grade_scale = (  # 0, 1, 2, 3+
            len(numerals) <= MAX_GRADES
            and all(map(_is_integer, numerals))
            and endpoints.isdisjoint(numerals)
        )
        is_mostly_ranges = len(numerals) <= min(len(non_numerals), MAX_NUMERIC_LEVELS)
        return None if is_grade_scale or is_mostly_ranges else non_numerals[0]

    has_more_numeric_rows = _count_rows(counts, numerals) >= _count_rows(counts, non_numerals)
    is_numeric_column = (
        len(numerals) >= len(non_ranges)
        or (len(numerals) > 1 and has_more_numeric_rows)
        or all(_match(CORRUPT_NUMBER_PATTERN, text) for text in non_ranges)
    )
    return non_ranges[0] if is_numeric_column else None


def _find_spreadsheet_error(counts: Counts) -> InvalidCell | None:
    errors = [text for text in counts if text[0] == "#" and _match(SPREADSHEET_ERROR_PATTERN, text)]
    if not errors:
        return None
    reason = Diagnostic(
        "spreadsheet_error_cell", "{text} is a spreadsheet error value", text=quote_text(errors[0])
    )
    return InvalidCell(errors[0], reason, errors)


def _find_cell_with_unit(counts: Counts) -> InvalidCell | None:
    unit_by_text = _extract_units(counts)
    # Another text is a missing-value code if it is rare. If it is frequent, as "placebo" is among
    # doses, the column is categorical.
    sample_row_count = _count_rows(counts, _sample_texts(counts))
    is_nearly_all = _count_rows(counts, unit_by_text) > NEARLY_ALL_FRACTION * sample_row_count
    has_one_unit = len(set(unit_by_text.values())) == 1
    if len(unit_by_text) <= MAX_NUMERIC_LEVELS and not (has_one_unit and is_nearly_all):
        return None
    text = next(iter(unit_by_text))
    reason = Diagnostic(
        "cell_with_unit",
        "{text} has a unit, as do the other cells. Remove the units to use the column as numbers",
        text=quote_text(text),
    )
    return InvalidCell(text, reason)


def _find_near_duplicate(counts: Counts) -> InvalidCell | None:
    """Return a level that may be a mistyped copy of a more frequent one, or None."""
    label_by_key: dict[str, str] = {}
    for text in sorted(counts, key=counts.__getitem__, reverse=True):
        label = format_label(text)
        other = label_by_key.setdefault(_normalize_typography(label), label)
        if other == label or normalize_label(other) == normalize_label(label):
            continue
        is_case_variant = fold_case(other) == fold_case(label)
        reason = Diagnostic(
            "near_duplicate_levels",
            "{text} differs from {other} only in {difference}. "
            "If they are one level, write them identically",
            text=quote_text(text),
            other=quote_text(other),
            difference="letter case" if is_case_variant else "spacing, punctuation or width",
        )
        return InvalidCell(text, reason)
    return None


def _normalize_typography(label: str) -> str:
    """Return a key that ignores case, width, spacing, invisible characters and a final period."""
    if not (label.isascii() and label.isprintable()):
        label = " ".join(unicodedata.normalize("NFKC", label).split())
        label = "".join(filter(str.isprintable, label))
    return " ".join(fold_case(label).split()).rstrip(".")


def _detect_temporal_type(counts: Counts) -> tuple[ColumnType, str] | None:
    """Return DATE or DURATION, with the first such text, if most cells are of that type."""
    texts = _sample_texts_with_digits(counts)
    dates = [text for text in texts if _is_date(text)]
    if _is_majority(counts, dates) and not all(map(_is_season, dates)):
        return ColumnType.DATE, dates[0]

    durations = [text for text in texts if parse_days(text, "duration") is not None]
    # A few times of day, such as 08:00 and 16:00, are the levels of a shift.
    is_measurement = len(durations) > MAX_NUMERIC_LEVELS or "day" in "".join(durations)
    # So are a few periods that repeat, such as 30 days and 60 days.
    is_period = all(_match(r"\d+ days?", text) for text in durations)
    if is_period and _list_repeated_words(counts, set()):
        return None
    if is_measurement and _is_majority(counts, durations):
        return ColumnType.DURATION, durations[0]
    return None


def _is_date(text: str) -> bool:
    if len(split_fields(text)) == 2 and not re.search(MONTH_YEAR_PATTERN, text):
        return False
    return any(parse_days(text, order) is not None for order in ("dmy", "mdy", "yymd"))


def _is_season(text: str) -> bool:
    """Return True if `text` may be two consecutive years, as 2011-12 may."""
    match = _match(SEASON_PATTERN, text)
    return match is not None and int(match[2]) == int(match[1]) + 1


def _extract_units(counts: Counts) -> dict[str, str]:
    """Return the unit of each sampled text that has one. It is empty unless most cells do."""
    unit_by_text = {}
    for text in _sample_texts_with_digits(counts):
        match = _match(MEASUREMENT_PATTERN, text)
        if match and not _match(RANGE_PATTERN, text):
            unit_by_text[text] = (match[1] or match[2]).strip("-(").lower()
    return unit_by_text if _is_majority(counts, unit_by_text) else {}


def _has_alphanumeric_codes(sample: list[str]) -> bool:
    """Return True if `sample` has several texts such as `PC 17599`."""
    codes = [
        text
        for text in sample
        if _match(ALPHANUMERIC_CODE_PATTERN, text) and not _match(MEASUREMENT_PATTERN, text)
    ]
    return len(codes) >= max(3, len(sample) / 20)


def _sample_texts(counts: Counts) -> list[str]:
    """Return up to SAMPLE_SIZE texts, evenly spaced through the column."""
    return list(islice(counts, 0, None, len(counts) // SAMPLE_SIZE + 1))


def _sample_texts_with_digits(counts: Counts) -> list[str]:
    """Return the sampled texts that contain a digit, or an empty list unless most cells do."""
    texts = list(filter(re.compile(r"\d").search, _sample_texts(counts)))
    return texts if _is_majority(counts, texts) else []


def _is_majority(counts: Counts, texts: Iterable[str]) -> bool:
    """Return True if the sampled `texts` cover over half of the sample's rows."""
    row_count = _count_rows(counts, texts)
    return row_count > 0 and 2 * row_count > _count_rows(counts, _sample_texts(counts))


def _count_rows(counts: Counts, texts: Iterable[str]) -> int:
    return sum(counts[text] for text in texts)


def _count_words(text: str) -> float:
    unspaced_count = 0.0
    if not text.isascii():  # these patterns take milliseconds to compile
        for pattern, word_length in CHARACTERS_PER_WORD.items():
            text, character_count = re.subn(rf"{pattern} ?", "", text)
            unspaced_count += character_count / word_length
    return unspaced_count + max(len(re.findall(WORD_PATTERN, text)), text.count(" "))


def _is_integer(text: str) -> bool:
    return text.lstrip("-").isdigit()


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text) if len(text) <= MAX_MATCH_LENGTH else None
