"""Recognizing columns that identify rows or entities, and so cannot predict new ones.

An identifier can still predict the target within one file, for example if the file is sorted by
class or has several rows for each patient. Cross-validation would then report that leak as skill.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import filterfalse, islice

from .columns import ColumnType

MIN_COUNTER_ROWS = 30
MIN_COUNTER_DENSITY = 0.9  # rows per integer of the range, since rows may have been deleted
MIN_UNIQUE_FRACTION = 0.9  # distinct values per row
MIN_IDENTIFIER_VALUES = 3  # with fewer, a column such as has_id is a flag
MIN_TELEPHONE_VALUES = 10
MIN_PERSON_VALUES = 20  # with fewer, a column such as customer may hold a category or a count
SAMPLE_SIZE = 50

# The name patterns match the lowercase words of a name, separated by single spaces.
_ID_WORD = (
    r"(?:u|uu|gu)?id|identifier|identifiant|identificador|identificativo|kennung|идентификатор"
)
_ENTITY_WORD = (
    r"row|record|case|serial|sample|subject|patient|participant|respondent|student|employee"
    r"|customer|client|user|member|passenger|person|account|order|invoice|ticket|loan"
)
# These names mean an identifier even if its values repeat.
IDENTIFIER_NAME_PATTERN = (
    rf"(?:.* )?(?:{_ID_WORD})|(?:{_ID_WORD}) .*"
    rf"|(?:{_ENTITY_WORD}) ?(?:id|no|nr|number|key)"
    r"|(?:kunden|patienten|personal|matrikel|konto|fall) ?(?:id|nr|nummer)|matricule|matrícula"
    r"|.*(?:[编序学工账帐卡单][号]|[編序學工帳卡單][號]|身份证号?|住院号|病历号|番号|번호)"
)
# These names mean an identifier if the column has many values, and they are codes.
PERSON_NAMES = ("patient", "subject", "participant", "respondent", "customer", "client", "user")
# These names also suit measurements, so they mean an identifier only with unique integers.
AMBIGUOUS_NAME_PATTERN = (
    r"(?:.* )?(?:no|nr|number|key|nummer|numéro|número|numero|номер)|row ?(?:names?)?|idx|obs"
    rf"|serial|(?:{_ENTITY_WORD}|p|s|sl)? ?(?:id|no|nr|num|number|key|index)"
)
TELEPHONE_NAME_PATTERN = (
    r".*(?:phone|t[eé]l[eé]fon|телефон|手机|手機|电话|電話|联系方式|전화).*"
    r"|(?:.* )?(?:tel|mobile|cell|celular|handy|fax|msisdn|contact)(?: .*)?"
)
# Under such a name, any cell of 7 to 15 digits and separators is a telephone number.
DIALABLE_PATTERN = r"\+?(?:[ ().-]*\d){7,15}(?: ?(?:x|ext\.?) ?\d+)?"
# Under any other name, the cell must have a form that no date, range or amount has.
TELEPHONE_PATTERN = (
    r"(?:\+\d{1,3}[ .-]|\(\d{2,4}\)|0\d{1,4}[ -])(?:[ ().-]*\d){7,12}"  # +44 20 7946 0018
    r"|(?:\d[ .-])?\d{3}[ .-]\d{3,4}[ .-]\d{4}"  # 202-555-0147
    r"|1?[2-9]\d\d[2-9]\d{6}|1[3-9]\d{9}"  # North American and Chinese numbers, unpunctuated
)


def infer_integer_type(name: str, values: Sequence[float]) -> ColumnType:
    """Return the type of the numeric column `name`, whose first `values` are integers or NaN.

    >>> print(infer_integer_type("case", range(1, 41)), infer_integer_type("age", range(18, 58)))
    row_counter numeric
    """
    words = split_name(name)
    sample = [f"{x:.0f}" for x in islice(filterfalse(math.isnan, values), SAMPLE_SIZE)]
    is_identifier = _matches_identifier(words, set(sample))
    has_person_name = words in PERSON_NAMES
    has_ambiguous_name = re.fullmatch(AMBIGUOUS_NAME_PATTERN, words) is not None
    if is_identifier or has_person_name or has_ambiguous_name:
        numbers = list(filterfalse(math.isnan, values))
        distinct_numbers = set(numbers)
        column_type = _classify_identifier(len(distinct_numbers), len(numbers))
        is_confirmed = (
            is_identifier
            or (has_person_name and len(distinct_numbers) >= MIN_PERSON_VALUES)
            or (has_ambiguous_name and column_type == ColumnType.IDENTIFIER)
        )
        if column_type and is_confirmed and not any(x % 1 for x in distinct_numbers):
            return column_type
    return ColumnType.ROW_COUNTER if _is_row_counter(values) else ColumnType.NUMERIC


def detect_identifier_type(
    name: str, counts: Mapping[str, int], has_integers: bool
) -> ColumnType | None:
    """Return the type of identifier that the column `name` holds, or None if it holds none.

    `counts` maps each of its texts to a number of rows. None of them is a fractional number, and
    `has_integers` is True if some are integers.

    >>> print(detect_identifier_type("patient_id", {"P1": 4, "P2": 4, "P3": 4}, False))
    repeated_identifier
    """
    words = split_name(name)
    column_type = _classify_identifier(len(counts), sum(counts.values()))
    if _matches_identifier(words, list(islice(counts, SAMPLE_SIZE))):
        return column_type
    if words in PERSON_NAMES and len(counts) >= MIN_PERSON_VALUES and all(map(_is_code, counts)):
        return column_type
    has_unique_integers = has_integers and column_type == ColumnType.IDENTIFIER
    if has_unique_integers and re.fullmatch(AMBIGUOUS_NAME_PATTERN, words):
        return column_type
    return None


def split_name(name: str) -> str:
    """Return the lowercase words of a column's name, separated by spaces.

    >>> split_name("PassengerId"), split_name("用户ID"), split_name("row_number2")
    ('passenger id', '用户 id', 'row number')
    """
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    if not name.isascii():  # a wide range of characters takes a millisecond to compile
        spaced_name = re.sub(r"(?<=[⺀-힯])(?=[A-Za-z])", " ", spaced_name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced_name.lower()))


def _matches_identifier(words: str, distinct_texts: Collection[str]) -> bool:
    """Return True if the name's `words` or the texts mean an identifier, repeated or not."""
    if re.fullmatch(IDENTIFIER_NAME_PATTERN, words):
        return True
    if re.fullmatch(TELEPHONE_NAME_PATTERN, words):
        pattern = DIALABLE_PATTERN
    elif len(distinct_texts) >= MIN_TELEPHONE_VALUES:
        pattern = TELEPHONE_PATTERN
    else:
        return False
    match_count = sum(re.fullmatch(pattern, text) is not None for text in distinct_texts)
    return match_count > MIN_UNIQUE_FRACTION * len(distinct_texts)


def _is_code(text: str) -> bool:
    """Return True for a text such as P017, but not for a word or a sentence."""
    return text[-1:].isdigit() and text.count(" ") <= 1


def _classify_identifier(distinct_count: int, row_count: int) -> ColumnType | None:
    """Return the type of an identifier that has these counts, or None if it has too few values."""
    if distinct_count > MIN_UNIQUE_FRACTION * row_count:
        return ColumnType.IDENTIFIER
    if distinct_count >= MIN_IDENTIFIER_VALUES:
        return ColumnType.REPEATED_IDENTIFIER
    return None


def _is_row_counter(values: Sequence[float]) -> bool:
    """Return True if `values` count the rows from 0 or 1, even after sorting or a few deletions."""
    row_count = len(values)
    if row_count < MIN_COUNTER_ROWS or len(set(values[:MIN_COUNTER_ROWS])) < MIN_COUNTER_ROWS:
        return False
    has_counter_range = min(values) in (0, 1) and MIN_COUNTER_DENSITY * max(values) <= row_count
    # x % 1 is NaN, which is true, for a missing value.
    return has_counter_range and len(set(values)) == row_count and not any(x % 1 for x in values)
