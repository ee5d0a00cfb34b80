"""Parsing the cells of one column as numbers, levels, dates or texts.

`FormatResolver` decides a column's format, for whole tables and for streams alike. `ColumnParser`
applies it to a whole column, and raises an error where it would otherwise have to guess.
"""

from __future__ import annotations

__lazy_modules__ = [
    "copy",
    "datetime",
    "purelogit.core.symbols",
    "purelogit.diagnostics",
    "purelogit.tables.cell_errors",
    "purelogit.tables.date_inference",
    "purelogit.tables.decimal_evidence",
    "purelogit.tables.declared_codes",
    "purelogit.tables.group_labels",
    "purelogit.tables.identifiers",
    "purelogit.tables.symbol_inference",
    "purelogit.tables.type_inference",
]

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from datetime import date
from functools import cached_property
from math import isnan, nan

from ..core.column_format import ColumnFormat, is_numeral
from ..core.errors import DataError, Diagnostic
from ..core.labels import MISSING_CODES, format_label, is_missing, normalize_label, parse_float
from ..core.symbols import remove_symbol
from ..diagnostics import quote_text
from ..option_values import ColumnCode
from ..options import DateOrder, ReadOptions
from .cell_buffer import CELL_DELIMITER, NAN_BY_MISSING_CODE, CellBuffer
from .cell_errors import InvalidCellError
from .columns import (
    CategoricalColumn,
    Column,
    ColumnType,
    NumericColumn,
    build_categorical_column,
    make_name_key,
)
from .date_inference import describe_short_years, infer_date_order, infer_first_year
from .decimal_evidence import DecimalEvidence
from .declared_codes import assign_columns
from .group_labels import describe_case_variants, find_case_variants, is_case_significant
from .identifiers import detect_identifier_type, infer_integer_type
from .symbol_inference import compute_max_fraction, detect_symbol
from .type_inference import (
    InvalidCell,
    describe_mixed_levels,
    find_invalid_level,
    has_changed_format,
    infer_column_type,
)

FAST_PATH_SAMPLE_SIZE = 50
INVALID_TIME_CODES = ("invalid_date", "invalid_duration")


class FormatResolver:
    """Decides the format of each column of one table.

    The options take precedence, then the column's own cells, then the `saved_formats` of a model.
    `delimiter` is "" unless the source is delimited text. `decimal_hint` is the separator that the
    table as a whole suggests, and `sample_columns` gives each column's name and first cells.

    Attributes:
        is_point_decimal: Whether a point can be read as decimal before its column is complete.
        nan_by_missing_code: The cells that are missing values in every column.
        declared_codes: The items of `options.missing`, as a ColumnCode if they name a column.
    """

    def __init__(
        self,
        options: ReadOptions,
        saved_formats: Mapping[str, ColumnFormat] | None = None,
        *,
        delimiter: str = "",
        decimal_hint: str = ".",
        sample_columns: Iterable[tuple[str, Sequence[str]]] = (),
    ) -> None:
        self.options = options
        self.delimiter = delimiter
        self._decimal_hint = decimal_hint

        saved_formats = saved_formats or {}
        self.has_saved_formats = bool(saved_formats)
        self._saved_formats = {make_name_key(name): saved for name, saved in saved_formats.items()}
        self._saved_formats.update(saved_formats)
        self.declared_codes = self._assign_codes(list(saved_formats))

        if options.decimal:
            self.is_point_decimal = options.decimal == "."
        else:
            saved_separators = {saved.decimal_separator for saved in saved_formats.values()}
            self.is_point_decimal = decimal_hint == "." and "," not in saved_separators

        not_missing = set(options.not_missing)
        for saved in saved_formats.values():
            not_missing.update(saved.not_missing)
        self.nan_by_missing_code = {
            code: nan for code in NAN_BY_MISSING_CODE if code.strip() not in not_missing
        }
        self._has_changed_locale = any(
            self._has_other_separator(name, cells) for name, cells in sample_columns
        )

    def bind_names(self, names: Sequence[str]) -> FormatResolver:
        """Return a resolver whose `declared_codes` refer to `names`, not to the saved formats."""
        if not self.declared_codes:
            return self
        resolver = copy(self)
        resolver.declared_codes = self._assign_codes(names)
        return resolver

    def get_saved_format(self, name: str) -> ColumnFormat:
        """Return the format that the model saved for the column `name`, or an empty one."""
        formats = self._saved_formats
        return formats.get(name) or formats.get(make_name_key(name)) or ColumnFormat()

    def resolve_symbol(self, name: str, texts: Collection[str]) -> str:
        """Return the percent sign or currency symbol of the column `name`, or ""."""
        saved_symbol = self.get_saved_format(name).symbol
        if saved_symbol:
            return saved_symbol
        symbol = detect_symbol(texts)
        # A model that was fitted without the sign may have read 8.9% as 8.9 or as 0.089.
        return "" if symbol == "%" and self.has_saved_formats else symbol

    def resolve_label_format(
        self, name: str, decimal_separator: str = "", has_grouping: bool = False, symbol: str = ""
    ) -> ColumnFormat:
        """Return a format that combines the saved missing codes of `name` with the options'."""
        saved = self.get_saved_format(name)
        options = self.options
        column_format = ColumnFormat((), (), decimal_separator, has_grouping, symbol=symbol)
        new_codes = {
            self.format_code(code.code if isinstance(code, ColumnCode) else code, column_format)
            for code in self.declared_codes
            if not isinstance(code, ColumnCode) or code.column == name
        }
        missing_codes = {*saved.missing_codes, *new_codes} - {*options.not_missing, *MISSING_CODES}
        not_missing = {*saved.not_missing, *options.not_missing} - new_codes
        return column_format.replace(
            missing_codes=sorted(missing_codes), not_missing=sorted(not_missing)
        )

    def format_code(self, code: object, column_format: ColumnFormat) -> str:
        """Return the label of a declared `code` in a column that has `column_format`."""
        specified = self.options.decimal
        code_format = ColumnFormat(
            decimal_separator=specified or column_format.decimal_separator or ".",
            has_grouping=column_format.has_grouping or specified is not None,
            symbol=column_format.symbol,
        )
        return code_format.parse_label(code) or str(code).strip()

    def resolve_number_format(self, name: str, evidence: DecimalEvidence | None) -> ColumnFormat:
        """Return the format of the numeric column `name`, in which NA is always missing.

        `evidence` is None if the reader has already parsed every cell.
        """
        saved = self.get_saved_format(name)
        separator, has_grouping = self._resolve_separator(saved, evidence)
        symbol = evidence.symbol if evidence else ""
        column_format = self.resolve_label_format(name, separator, has_grouping, symbol)
        return column_format.replace(
            not_missing=(), max_fraction=saved.max_fraction, coerces_invalid=saved.coerces_invalid
        )

    def resolve_date_format(self, name: str, texts: Collection[str]) -> ColumnFormat:
        """Return the format of the dates `texts`. An unclear century raises DataError."""
        saved = self.get_saved_format(name)
        specified = self.options.date_order
        preferred_order = saved.date_order
        if specified and preferred_order != "duration":
            preferred_order = "yymd" if specified == DateOrder.YEAR_FIRST else specified.value
        order = infer_date_order(texts, preferred_order)
        if order == "ymd" and saved.coerces_invalid:  # a mistyped date can leave the order in doubt
            order = preferred_order

        first_years = self.options.first_year or {}
        year_by_key = {make_name_key(column): year for column, year in first_years.items()}
        first_year = year_by_key.get(make_name_key(name), saved.first_year)
        if not (first_year or saved.date_order or order == "duration"):
            first_year = infer_first_year(name, texts, order, date.today().year)
        codes = self.resolve_label_format(name).missing_codes
        column_format = ColumnFormat(codes, date_order=order, first_year=first_year)
        return column_format.replace(coerces_invalid=saved.coerces_invalid)

    def _assign_codes(self, names: Sequence[str]) -> list[object]:
        return assign_columns(self.options.missing, names) if self.options.missing else []

    def _resolve_separator(
        self, saved: ColumnFormat, evidence: DecimalEvidence | None
    ) -> tuple[str, bool]:
        """Return the decimal separator, and whether the other one groups digits.

        If the separator is unknown it is "", and a cell such as 1,234 will be rejected.
        """
        specified = self.options.decimal
        if specified and not (evidence and evidence.overrides(specified)):
            return specified, True
        if evidence and (inferred := evidence.infer_separator(saved, self._decimal_hint)):
            return inferred

        ambiguous = evidence.ambiguous_separators if evidence else set()
        if saved.decimal_separator:
            if self._is_saved_separator_valid(saved, ambiguous):
                return saved.decimal_separator, saved.has_grouping
            return "", False
        if self._decimal_hint == "." or (not self._decimal_hint and ambiguous == {"."}):
            return ".", False
        return "", False

    def _is_saved_separator_valid(self, saved: ColumnFormat, ambiguous: set[str]) -> bool:
        """Return True if nothing in this table contradicts the `saved` decimal separator."""
        separator = saved.decimal_separator
        if self._has_changed_locale:
            return False
        if not self.delimiter or self._decimal_hint in ("", separator):
            return True
        # Grouping means that the separator was specified or proved in training. That outweighs the
        # file's hint, unless the separator is now also the delimiter.
        is_delimiter = separator == self.delimiter and separator in ambiguous
        return saved.has_grouping and not is_delimiter

    def _has_other_separator(self, name: str, cells: Sequence[str]) -> bool:
        """Return True if `cells` prove another decimal separator than was saved for `name`."""
        saved = self.get_saved_format(name)
        if not saved.decimal_separator:
            return False
        separator = saved.decimal_separator
        other = "," if separator == "." else "."
        candidates = [cell for cell in cells if other in cell or cell.count(separator) > 1]
        return other in DecimalEvidence(candidates, saved.symbol).proofs


class ColumnParser:
    """Parses the cells of one column in each way on demand, and caches the results.

    `column`, `levels`, `dates` and `texts` raise InvalidCellError instead of guessing.
    They add to `notes` if a reading is one that the user may not expect.
    """

    def __init__(self, name: str, cells: CellBuffer, resolver: FormatResolver) -> None:
        self.name = name
        self.cells = cells
        self.notes: list[Diagnostic] = []
        self._resolver = resolver

    def infer_type(self) -> ColumnType:
        """Return the inferred type of the column."""
        if self.cells.is_index:
            return ColumnType.IDENTIFIER
        if self._is_empty():
            return ColumnType.EMPTY
        if self.cells.declared_levels:
            return detect_identifier_type(self.name, self._counts, False) or ColumnType.CATEGORICAL
        if self.fast_path_column is not None:
            values = self.fast_path_column.values
            if any(map(_has_fraction, values[:FAST_PATH_SAMPLE_SIZE])):
                return ColumnType.NUMERIC
            return infer_integer_type(self.name, values)
        if self._symbol and self._is_numeric():
            return ColumnType.NUMERIC
        return infer_column_type(self.name, self._counts, self._numerals, self._is_numeric())

    def has_two_labels(self) -> bool:
        """Return True if the column has two distinct values, and they are not float literals."""
        if self.fast_path_column is not None:
            return False
        return len({normalize_label(format_label(text)) for text in self._counts}) == 2

    def has_cell(self, code: object) -> bool:
        """Return True if the declared missing-value `code` matches a cell."""
        if not self.cells.text_segments:
            number = parse_float(self._resolver.format_code(code, ColumnFormat()))
            return number is not None and any(number in values for values in self.cells.segments)
        formats = [ColumnFormat()]
        if self._numerals:
            number_format = self._resolver.resolve_number_format(
                self.name, self._collect_evidence()
            )
            formats.append(number_format.replace(missing_codes=()))
        for column_format in formats:
            labels = map(column_format.parse_label, self._distinct_cells)
            if self._resolver.format_code(code, column_format) in labels:
                return True
        return False

    @cached_property
    def column(self) -> Column:
        """The column as numbers or as levels, whichever its cells clearly are."""
        saved = self._resolver.get_saved_format(self.name)
        if saved.date_order:
            return self.dates
        if self.cells.declared_levels:
            return self.levels
        if self.fast_path_column is not None:
            return self.fast_path_column
        if self._is_numeric() or saved.coerces_invalid:
            return self._parse_numbers(self._resolve_number_format(self._collect_evidence()))
        if self._resolver.has_saved_formats and not self._symbol and detect_symbol(self._counts):
            return self._parse_numbers(ColumnFormat())  # rejects the percent sign, and says why
        self._reject_cell(find_invalid_level(self._counts, self._numerals))
        self._add_note(describe_mixed_levels(self.name, self._counts, self._numerals))
        return self.levels

    @cached_property
    def fast_path_column(self) -> NumericColumn | None:
        """The numeric column if every cell is missing or a float literal, and otherwise None."""
        if self._resolver.get_saved_format(self.name).symbol:
            return None
        evidence = None
        if texts := self.cells.text_segments:
            segments = (text for text in texts if "," in text or "." in text)
            sample = next(segments, "").split(CELL_DELIMITER, FAST_PATH_SAMPLE_SIZE)
            evidence = DecimalEvidence(sample[:FAST_PATH_SAMPLE_SIZE])
            if self._find_separator_conflict(evidence, self._resolver.has_saved_formats):
                return None

        column_format = self._resolver.resolve_number_format(self.name, evidence)
        missing_codes = column_format.missing_codes
        values = self.cells.parse_numbers(column_format.decimal_separator, missing_codes)
        if values is None:
            return None
        missing_numbers = set(map(parse_float, missing_codes)) - {None}
        if missing_numbers:
            values = array("d", [nan if value in missing_numbers else value for value in values])
        norm = None if texts or missing_numbers else self.cells.norm
        return NumericColumn(values, column_format, norm=norm)

    @cached_property
    def dates(self) -> NumericColumn:
        """The column as days since 1970-01-01, or as a duration in days."""
        return self._parse_numbers(self._resolve_date_format())

    @cached_property
    def texts(self) -> CategoricalColumn:
        """The column with each distinct text as a level, and no spellings merged."""
        counts = self._counts
        labels = [text if text in counts else None for text in self._distinct_texts]
        column_format = self._resolver.resolve_label_format(self.name)
        return build_categorical_column(self._codes, labels, column_format)

    @cached_property
    def levels(self) -> CategoricalColumn:
        """The column as levels, each in the most frequent of its equivalent spellings."""
        column_format = self._resolve_level_format()
        labels = list(map(column_format.parse_label, self._distinct_cells))
        if not self._resolver.has_saved_formats:
            self._add_note(self._check_number_spellings(column_format, labels))

        # Several distinct cells can have one text, whose rows must be counted only once.
        row_counts = Counter({label: 0 for label in labels if label})
        for text, label in dict(zip(self._distinct_texts, labels)).items():
            row_counts[label or ""] += self._counts[text]
        keys = {label: normalize_label(label) for label in row_counts}
        # Sorted by frequency, so that each key is last assigned its most frequent spelling.
        sorted_labels = sorted(row_counts, key=lambda label: (row_counts[label], label))
        level_by_key = {keys[label]: label for label in sorted_labels}
        levels = [level_by_key[keys[label]] if label else label for label in labels]

        declared_labels = map(column_format.parse_label, self.cells.declared_levels)
        declared_keys = dict.fromkeys(normalize_label(label or "") for label in declared_labels)
        order = [level_by_key[key] for key in declared_keys if key in level_by_key]
        return build_categorical_column(self._codes, levels, column_format, order)

    @cached_property
    def groups(self) -> CategoricalColumn:
        """The column as strata or clusters: its levels, unless letter case tells keys apart."""
        levels = self.levels
        if len(levels.levels) == len(self._counts):  # no spellings were merged
            return levels
        labels = list(map(levels.column_format.parse_label, self._distinct_cells))
        distinct_labels = dict.fromkeys(filter(None, labels))
        variants = find_case_variants(distinct_labels)
        if not variants:
            return levels
        are_distinct = is_case_significant(distinct_labels, variants)
        self._add_note(describe_case_variants(self.name, variants[0], are_distinct=are_distinct))
        if not are_distinct:
            return levels
        return build_categorical_column(self._codes, labels, levels.column_format)

    # Off the fast path the cells are factorized, so that each distinct cell is parsed only once.

    @cached_property
    def _factorization(self) -> tuple[array[int], list[str | float]]:
        return self.cells.factorize()

    @property
    def _codes(self) -> array[int]:
        return self._factorization[0]

    @property
    def _distinct_cells(self) -> list[str | float]:
        return self._factorization[1]

    @cached_property
    def _distinct_texts(self) -> list[str]:
        cells = self._distinct_cells
        return [cell if isinstance(cell, str) else format_label(cell) for cell in cells]

    @cached_property
    def _counts(self) -> Counter[str]:
        """The number of rows of each text that is not a missing value."""
        column_format = self._resolver.resolve_label_format(self.name)
        cells = self._distinct_cells
        texts = self._distinct_texts
        counts = Counter[str]()
        for code, row_count in Counter(self._codes).items():
            if not column_format.is_missing(cells[code]):
                counts[texts[code]] += row_count
        return counts

    @cached_property
    def _symbol(self) -> str:
        return self._resolver.resolve_symbol(self.name, self._counts)

    @cached_property
    def _numerals(self) -> set[str]:
        symbol = self._symbol
        if not symbol:
            return set(filter(is_numeral, self._counts))
        return {text for text in self._counts if is_numeral(remove_symbol(text, symbol)[0])}

    def _is_empty(self) -> bool:
        if self.fast_path_column is not None:
            return all(map(isnan, self.fast_path_column.values))
        return not self._counts

    def _add_note(self, note: Diagnostic | None) -> None:
        """Record `note`, if there is one, unless a saved model has already made the decision."""
        if note is not None and not self._resolver.has_saved_formats:
            self.notes.append(note)

    def _is_numeric(self) -> bool:
        other_texts = self._counts.keys() - self._numerals
        if not other_texts:
            return True
        # Among numbers, NA is a missing value even if `not_missing` names it.
        return bool(self._numerals) and all(map(is_missing, other_texts))

    def _list_unparsed_numerals(self) -> list[str]:
        """Return the distinct numerals that the buffer holds as text."""
        numerals = self._numerals
        return [cell for cell in self._distinct_cells if isinstance(cell, str) and cell in numerals]

    def _collect_evidence(self) -> DecimalEvidence:
        return DecimalEvidence(self._list_unparsed_numerals(), self._symbol)

    def _resolve_number_format(self, evidence: DecimalEvidence) -> ColumnFormat:
        resolver = self._resolver
        self._reject_cell(self._find_separator_conflict(evidence, resolver.has_saved_formats))
        column_format = resolver.resolve_number_format(self.name, evidence)
        if self._symbol != "%" or resolver.has_saved_formats:
            return column_format
        return column_format.replace(max_fraction=compute_max_fraction(self._counts, column_format))

    def _resolve_date_format(self) -> ColumnFormat:
        try:
            return self._resolver.resolve_date_format(self.name, self._counts)
        except DataError as error:
            first_row = self._find_row(next(iter(self._counts)))
            raise InvalidCellError(first_row, error.diagnostic) from None

    def _resolve_level_format(self) -> ColumnFormat:
        """Return the format of the levels, which has a decimal separator if they are numbers."""
        resolver = self._resolver
        label_format = resolver.resolve_label_format(self.name)
        was_numeric = bool(resolver.get_saved_format(self.name).decimal_separator)
        if self._symbol or not (was_numeric or self._is_numeric()):
            return label_format
        evidence = self._collect_evidence()
        if self._find_separator_conflict(evidence, was_numeric):
            return label_format
        number_format = resolver.resolve_number_format(self.name, evidence)
        return number_format.replace(not_missing=label_format.not_missing)

    def _find_separator_conflict(
        self, evidence: DecimalEvidence, was_numeric: bool
    ) -> InvalidCell | None:
        """Return a cell whose decimal separator is contradicted, or None.

        `was_numeric` is True if a saved model reads the column as numbers.
        """
        specified = self._resolver.options.decimal
        if specified:
            return evidence.find_conflict(specified)
        if (
            "," in evidence.proofs
            and not was_numeric
            and self._has_evidence_against_commas(evidence)
        ):
            return evidence.describe_unconfirmed_comma()
        return None

    def _has_evidence_against_commas(self, evidence: DecimalEvidence) -> bool:
        """Return True if the column or the delimiter suggests that a comma is not decimal."""
        delimiter = self._resolver.delimiter
        may_be_list = delimiter == "," and not evidence.symbol  # such as "1,5"
        if "." in evidence.proofs or may_be_list:
            return True
        if not delimiter:
            return False
        # In a file, any fraction that is already parsed was written with a point.
        arrays = (segment for segment in self.cells.segments if isinstance(segment, array))
        return any(any(map(_has_fraction, values)) for values in arrays)

    def _reject_cell(self, cell: InvalidCell | None) -> None:
        """Raise InvalidCellError at the first row that has `cell`, unless that is None."""
        if cell is not None:
            raise InvalidCellError(self._find_row(cell.text), cell.reason, cell.missing_candidates)

    def _find_row(self, text: str) -> int:
        return self._codes.index(self._distinct_texts.index(text))

    def _parse_numbers(self, column_format: ColumnFormat) -> NumericColumn:
        cells: Sequence[str | float] = self._distinct_cells
        if column_format.date_order and self._resolver.delimiter:
            # A number among a file's dates, such as a spreadsheet's serial, is not a day count.
            cells = self._distinct_texts
        values = []
        for code, cell in enumerate(cells):
            try:
                values.append(column_format.parse_number(cell))
            except DataError as error:
                reason = error.diagnostic
                # An impossible date or time, such as 99:59:99, often stands for a missing one.
                candidates = [str(cell)] if reason.code in INVALID_TIME_CODES else []
                raise InvalidCellError(self._codes.index(code), reason, candidates) from None
        if column_format.date_order:
            self._add_note(describe_short_years(self.name, self._counts, column_format))
        invalid_cells = self._find_coerced_cells(values) if column_format.coerces_invalid else {}
        is_doubtful = invalid_cells and self._resolver.has_saved_formats
        if is_doubtful and has_changed_format(invalid_cells.values(), self._counts.total()):
            return self._parse_numbers(column_format.replace(coerces_invalid=False))  # raises
        row_values = array("d", map(values.__getitem__, self._codes))
        return NumericColumn(row_values, column_format, invalid_cells)

    def _find_coerced_cells(self, distinct_values: Sequence[float]) -> dict[int, str]:
        """Return, by row, each text whose value is NaN though it is no missing-value code."""
        text_by_code = {
            code: text
            for code, text in enumerate(self._distinct_texts)
            if isnan(distinct_values[code]) and text in self._counts and not is_missing(text)
        }
        rows = enumerate(self._codes) if text_by_code else ()
        return {row: text_by_code[code] for row, code in rows if code in text_by_code}

    def _check_number_spellings(
        self, column_format: ColumnFormat, labels: list[str | None]
    ) -> Diagnostic | None:
        """Return a note if spellings such as 1 and 1.0 share a level. Reject 3.1 and 3.10."""
        spellings = {*self._list_unparsed_numerals(), *map(str.strip, self.cells.number_spellings)}
        first_spelling_by_label: dict[str, str] = {}
        note = None
        for spelling in sorted(spellings):
            label = column_format.parse_label(spelling)
            if not label:
                continue
            first_spelling = first_spelling_by_label.setdefault(label, spelling)
            if first_spelling == spelling:
                continue
            if "." in label:
                reason = Diagnostic(
                    "ambiguous_numeric_codes",
                    "{first} and {second} are one number but may be two codes. Write them "
                    "identically, or prefix each code with a letter to keep them distinct",
                    first=quote_text(first_spelling),
                    second=quote_text(spelling),
                )
                raise InvalidCellError(self._codes.index(labels.index(label)), reason)
            note = Diagnostic(
                "merged_number_spellings",
                "In column {name}, spellings such as {first} and {second} were merged into one "
                "level.",
                name=self.name,
                first=quote_text(first_spelling),
                second=quote_text(spelling),
            )
        return note


def _has_fraction(value: float) -> bool:
    """Return True if `value` is neither an integer nor NaN."""
    return value % 1 > 0
