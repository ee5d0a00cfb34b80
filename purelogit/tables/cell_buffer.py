"""The cells of a column, stored compactly until its type is known."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain, count, islice
from math import hypot, isnan, nan

from ..core.labels import (
    MISSING_CODES,
    format_label,
    is_missing,
)
from ..linalg.kernels import to_array

# Above this magnitude a float may merge two integers, such as long identifiers.
MAX_EXACT_MAGNITUDE = 2.0**52
# Joins the cells of a text segment. The sources reject any cell that contains it.
CELL_DELIMITER = "\0"
MAX_NUMBER_SPELLINGS = 5000  # per column: more spellings than this are not category codes
# The padded keys serve files that have a space after each delimiter.
NAN_BY_MISSING_CODE = {padding + code: nan for code in MISSING_CODES for padding in ("", " ")}


class CellBuffer:
    """The cells of one column, stored compactly until the column's type is known.

    The cells form consecutive `segments`. A segment of unambiguous numbers is an array, at 8 bytes
    a cell, and any other is one string of cells joined by CELL_DELIMITER. Adjacent arrays are
    always merged.

    `norm` is the Euclidean norm of the arrays, which is NaN if they have a missing value. It is
    computed as they are parsed, which saves later stages a pass over the column.

    `number_spellings` holds the original texts of the numbers if they repeat as category codes do,
    because 3.1 and 3.10 may be two codes. `declared_levels` holds a data frame's categories, which
    are in increasing order if `is_ordered`. `is_index` marks the row labels that pandas stored in
    an Arrow table.
    """

    def __init__(self, segment: array[float] | str | None = None, norm: float = 0.0) -> None:
        self.segments: list[array[float] | str] = [] if segment is None else [segment]
        self.norm = norm
        self.number_spellings: Set[str] = frozenset()
        self.declared_levels: Sequence[object] = ()
        self.is_ordered = False
        self.is_index = False

    def __len__(self) -> int:
        return sum(map(_count_cells, self.segments))

    @property
    def text_segments(self) -> list[str]:
        """The segments that are not yet numbers."""
        return [segment for segment in self.segments if isinstance(segment, str)]

    def extend(self, other: CellBuffer) -> None:
        """Append the cells of `other`, taking ownership of its segments."""
        for segment in other.segments:
            last = self.segments[-1] if self.segments else None
            if isinstance(last, array) and isinstance(segment, array):
                last.extend(segment)
            else:
                self.segments.append(segment)
        self.norm = hypot(self.norm, other.norm)
        has_capacity = len(self.number_spellings) < MAX_NUMBER_SPELLINGS
        if has_capacity and not other.number_spellings <= self.number_spellings:
            self.number_spellings |= other.number_spellings

    def parse_numbers(
        self, decimal_separator: str, missing_codes: Sequence[str]
    ) -> array[float] | None:
        """Return all the cells as floats, or None if one is neither missing nor a float literal.

        A literal may be written with `decimal_separator`, but with no other comma or point.
        """
        texts = self.text_segments
        if not texts:
            (numbers,) = self.segments
            assert isinstance(numbers, array)
            return numbers
        for separator in ",.":
            if separator != decimal_separator and any(separator in text for text in texts):
                return None

        nan_by_code = NAN_BY_MISSING_CODE | dict.fromkeys(missing_codes, nan)
        values = array("d")
        for segment in self.segments:
            if isinstance(segment, array):
                values.extend(segment)
                continue
            cells = segment.replace(",", ".").split(CELL_DELIMITER)
            parsed = parse_float_literals(cells, nan_by_code, may_have_underscores="_" in segment)
            if parsed is None:
                return None
            values.extend(to_array(parsed))
        # With no number at all, the cells may be a level such as NA that `not_missing` names.
        return None if all(map(isnan, values)) else values

    def factorize(self) -> tuple[array[int], list[str | float]]:
        """Return each cell's index among the distinct cells, and those cells, stripped."""
        code_by_cell: dict[str | float, int] = defaultdict(count().__next__)
        codes = array("i")
        for segment in self.segments:
            codes.fromlist(list(map(code_by_cell.__getitem__, _unpack_cells(segment))))
        return codes, [cell.strip() if isinstance(cell, str) else cell for cell in code_by_cell]

    def get_first_labels(self, row_count: int) -> list[str]:
        """Return the labels of the first `row_count` cells, with "" for a missing value."""
        segments = (
            segment.split(CELL_DELIMITER, row_count) if isinstance(segment, str) else segment
            for segment in self.segments
        )
        return list(map(_format_cell, islice(chain.from_iterable(segments), row_count)))

    def get_label(self, row: int) -> str:
        """Return the label at the index `row`, which may be negative, or "" if it is missing."""
        is_from_start = row >= 0
        segments = self.segments if is_from_start else reversed(self.segments)
        for segment in segments:
            cell_count = _count_cells(segment)
            if -cell_count <= row < cell_count:
                cells = segment.split(CELL_DELIMITER) if isinstance(segment, str) else segment
                return _format_cell(cells[row])
            row += -cell_count if is_from_start else cell_count
        return ""

    def search(self, word: str) -> Iterator[tuple[int, str]]:
        """Yield the index and text of each cell that contains the lowercase `word` in any case."""
        if not any(word in segment.lower() for segment in self.text_segments):
            return
        cells = chain.from_iterable(map(_unpack_cells, self.segments))
        for row, text in enumerate(map(str, cells)):
            if word in text.lower():
                yield row, text.strip()

    def is_all_missing(self) -> bool:
        """Return True if every cell is a missing value."""
        _, distinct_cells = self.factorize()
        return all(map(is_missing, distinct_cells))


def pack_numbers(numbers: Sequence[float]) -> CellBuffer:
    """Return a buffer of `numbers`."""
    return CellBuffer(to_array(numbers), hypot(*numbers))


def pack_texts(
    texts: list[str],
    nan_by_missing_code: Mapping[str, float],
    *,
    is_repeating: bool,
    is_point_decimal: bool,
    may_have_underscores: bool,
) -> CellBuffer:
    """Return a buffer of `texts`, which holds them as numbers if they can mean nothing else.

    A text with a point stays text unless `is_point_decimal`, since the point may group thousands.
    If `is_repeating`, each distinct text is parsed once and its spelling is recorded.
    """
    distinct_texts = texts
    if is_repeating and texts and not texts[0][-1:].isalpha():
        distinct_texts = list(set(texts))

    numbers = None
    if is_point_decimal or "." not in "".join(distinct_texts):
        numbers = parse_float_literals(distinct_texts, nan_by_missing_code, may_have_underscores)
    if numbers is None:
        return CellBuffer(CELL_DELIMITER.join(texts))
    if not is_repeating:
        return pack_numbers(numbers)

    number_by_text = dict(zip(distinct_texts, numbers))
    buffer = pack_numbers([number_by_text[text] for text in texts])
    buffer.number_spellings = set(distinct_texts)
    return buffer


def parse_float_literals(
    cells: list[str],
    nan_by_missing_code: Mapping[str, float] = NAN_BY_MISSING_CODE,
    may_have_underscores: bool = True,
) -> list[float] | None:
    """Return `cells` as floats, or None unless each is a missing code or a float literal.

    This is the fast path of `ColumnFormat.parse_number`. It also returns None for a literal that
    has an underscore, is not finite, or is too large to keep integers distinct.

    >>> parse_float_literals(["1.5", "NA"])
    [1.5, nan]
    >>> print(parse_float_literals(["1_000"]), parse_float_literals(["inf"]))
    None None
    """
    try:
        numbers = list(map(float, cells))
        norm = hypot(*numbers)  # one fast pass that detects any NaN, infinity or huge number
    except ValueError:
        norm = nan
    if isnan(norm):
        try:
            numbers = list(map(float, map(nan_by_missing_code.get, cells, cells)))
        except ValueError:
            return None
        norm = hypot(*[x for x, cell in zip(numbers, cells) if cell not in nan_by_missing_code])
    if may_have_underscores and "_" in "".join(cells):  # `float` reads 1_2 as 12
        return None
    return numbers if norm < MAX_EXACT_MAGNITUDE else None


def _unpack_cells(segment: array[float] | str) -> Sequence[str | float]:
    if isinstance(segment, str):
        return segment.split(CELL_DELIMITER)
    # As a dict key, a NaN equals only the same object. In this loop over every cell, `x == x` is
    # faster than a call to isnan.
    return [x if x == x else nan for x in segment]


def _count_cells(segment: array[float] | str) -> int:
    return segment.count(CELL_DELIMITER) + 1 if isinstance(segment, str) else len(segment)


def _format_cell(cell: object) -> str:
    return "" if is_missing(cell) else format_label(cell)
