"""Reading one sheet of an .xlsx workbook as rows of text, numbered as the sheet numbers them."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Generator, Iterator
from datetime import datetime
from functools import cached_property, lru_cache
from xml.etree.ElementTree import Element, ParseError

from ..core.errors import DataError, Location, Option
from ..core.labels import fold_case
from ..diagnostics import format_list, quote_text
from ..options import ReadOptions
from .binary_formats import make_archive_error
from .delimiters import NumberedRow, drop_empty_rows
from .number_formats import (
    BUILTIN_CODES,
    EPOCH_1900,
    EPOCH_1904,
    NumberFormatter,
    create_formatter,
    format_number,
)
from .reader import is_line_ignored
from .xml_archive import MAX_UNPACKED_SIZE, XmlArchive, make_damage_error, make_size_error

MAX_ROW_NUMBER = 1 << 24  # LibreOffice's limit, which is 16 times Excel's
TRUE_VALUES = ("1", "true")
DEFAULT_WORKBOOK_PATH = "xl/workbook.xml"
# How a character that XML cannot hold is written, as _x000D_ for a carriage return.
ESCAPE_PATTERN = re.compile(r"_x([0-9A-Fa-f]{4})_")
# What `zipfile`, the XML parser, `int` and `float` raise for a damaged workbook.
DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ParseError,
    LookupError,
    OverflowError,
    ValueError,
)


def iter_sheet_rows(file: io.BufferedIOBase, options: ReadOptions) -> Generator[NumberedRow]:
    """Yield the non-empty rows of the sheet that `options` select from the workbook `file`."""
    if not file.seekable():  # the directory of an archive is at its end
        file = io.BytesIO(file.read(MAX_UNPACKED_SIZE))
    try:
        workbook = Workbook(XmlArchive(file))
        sheet = Sheet(workbook, workbook.select_sheet(options.sheet))
        yield from drop_empty_rows(sheet.iter_rows(options))
    except DataError:
        raise
    except DAMAGE_ERRORS as error:
        raise make_damage_error(quote_text(str(error))) from None


class Workbook:
    """The list of sheets in `archive`, and what their cells share.

    Attributes:
        needs_calculation: Whether the writer left the formulas for a spreadsheet to calculate.
    """

    def __init__(self, archive: XmlArchive) -> None:
        self.archive = archive
        self.needs_calculation = False
        self._epoch: datetime = EPOCH_1900
        self._sheet_paths: dict[str, str] = {}

        paths_by_kind = dict(archive.read_relationships("").values())
        path = paths_by_kind.get("officeDocument", DEFAULT_WORKBOOK_PATH)
        self._relationships = archive.read_relationships(path)
        if not path.endswith(".xml") or "worksheet" not in dict(self._relationships.values()):
            raise make_archive_error(archive.members)
        for element in archive.iter_elements(path, depth=1):
            match _get_local_name(element.tag):
                case "workbookPr" if element.get("date1904") in TRUE_VALUES:
                    self._epoch = EPOCH_1904
                case "calcPr":
                    self.needs_calculation = element.get("fullCalcOnLoad") in TRUE_VALUES
                case "sheets":
                    self._sheet_paths = dict(self._iter_sheet_paths(element))

    def select_sheet(self, name: str | None) -> str:
        """Return the path of the sheet `name`, or for None, of the only one that has data."""
        paths = self._sheet_paths
        if name is not None:
            for sheet_name, path in paths.items():
                if fold_case(sheet_name.strip()) == fold_case(name.strip()):
                    return path
            raise DataError(
                "unknown_sheet",
                "there is no sheet {name}. The sheets are {names}",
                name=quote_text(name),
                names=format_list(list(map(quote_text, paths))),
            )

        names = [name for name, path in paths.items() if Sheet(self, path).has_data()]
        if not names:
            raise DataError("empty_file", "the workbook is empty: it contains no table")
        if len(names) > 1:
            raise DataError(
                "ambiguous_sheet",
                "the sheets {names} all have data: select one, as with {sheet}",
                Option("sheet", names[0]),
                names=format_list(list(map(quote_text, names))),
            )
        return paths[names[0]]

    def get_shared_string(self, index: int) -> str:
        """Return the text that cells refer to by `index`."""
        if not 0 <= index < len(self._shared_strings):
            raise make_damage_error(f"it lacks the shared string {index}")
        return self._shared_strings[index]

    @cached_property
    def _shared_strings(self) -> list[str]:
        elements = self._iter_part("sharedStrings")
        return [_read_rich_text(item) for item in elements if _get_local_name(item.tag) == "si"]

    @cached_property
    def formatters(self) -> dict[str, NumberFormatter]:
        """The formatter for each value of a cell's style attribute."""
        codes = dict(BUILTIN_CODES)
        format_ids: list[int] = []
        for element in self._iter_part("styles"):
            match _get_local_name(element.tag):
                case "numFmts":
                    codes |= {_get_format_id(item): item.get("formatCode", "") for item in element}
                case "cellXfs":
                    format_ids = list(map(_get_format_id, element))
        by_id = {key: create_formatter(codes.get(key, ""), self._epoch) for key in set(format_ids)}
        return {str(index): by_id[key] for index, key in enumerate(format_ids)}

    def _iter_sheet_paths(self, sheets: Element) -> Iterator[tuple[str, str]]:
        """Yield the name and the path of each of `sheets` that has cells, unlike a chart."""
        for sheet in sheets:
            attributes = {_get_local_name(key): value for key, value in sheet.items()}
            kind, path = self._relationships.get(attributes.get("id", ""), ("", ""))
            if kind == "worksheet":
                yield attributes["name"], path

    def _iter_part(self, kind: str) -> Iterator[Element]:
        """Yield the top elements of the workbook's part of this `kind`, if it has one."""
        # A minimal writer may omit the relationship. Without their styles, dates would be numbers.
        path = dict(self._relationships.values()).get(kind, f"xl/{kind}.xml")
        if path.lower() in self.archive.members:
            yield from self.archive.iter_elements(path, depth=1)


class Sheet:
    """The sheet in the part `path` of `workbook`."""

    def __init__(self, workbook: Workbook, path: str) -> None:
        self._workbook = workbook
        self._path = path

    def has_data(self) -> bool:
        """Return True if a cell has a value or a formula, and not only a style."""
        return any(len(cell) for _, row in self._iter_row_elements() for cell in row)

    def iter_rows(self, options: ReadOptions) -> Iterator[NumberedRow]:
        """Yield each row that `options` do not omit, up to its last cell that has a value."""
        size_limit = self._workbook.archive.size_limit
        text_length = 0
        for number, row in self._iter_row_elements():
            if is_line_ignored(number, options):
                continue
            cells = self._read_row(row, number)
            # Any number of cells can refer to one long string.
            text_length += sum(map(len, cells))
            if text_length > size_limit:
                raise make_size_error("the text of the sheet", size_limit)
            yield number, cells

    def _iter_row_elements(self) -> Iterator[tuple[int, Element]]:
        number = 0
        for element in self._workbook.archive.iter_elements(self._path, depth=2):
            if _get_local_name(element.tag) == "row":
                next_number = int(element.get("r", number + 1))
                if not number < next_number <= MAX_ROW_NUMBER:
                    raise make_damage_error(f"row {next_number} follows row {number}")
                number = next_number
                yield number, element

    def _read_row(self, row: Element, number: int) -> list[str]:
        """Return the text of each cell of `row`, up to the last one that has a value."""
        formatters = self._workbook.formatters
        value_tag = row.tag.removesuffix("row") + "v"
        cells: list[str] = []
        for index, cell in _iter_cells(row):
            if len(cell) == 1 and (child := cell[0]).tag == value_tag:  # as in nearly every cell
                value = child.text
            else:
                value = self._read_calculated_value(cell, number, index)
            if not value:
                continue

            cell_type = cell.get("t", "n")
            if cell_type == "n":
                formatter = formatters.get(cell.get("s", "0"), format_number)
                # A long identifier keeps all its digits.
                is_integer = formatter is format_number and value.isdigit()
                text = value if is_integer else formatter(float(value))
            else:
                text = self._format_text_value(value, cell_type)

            if text and index == len(cells):
                cells.append(text)
            elif text:
                cells += [""] * (index - len(cells))
                cells[index : index + 1] = [text]
        return cells

    def _read_calculated_value(self, cell: Element, row_number: int, index: int) -> str | None:
        """Return what `cell` stores, or raise DataError if that is not its formula's result."""
        value, has_formula = _read_value(cell)
        if has_formula and not self._is_calculated(value, cell.get("t", "n"), index):
            raise DataError(
                "uncalculated_formula",
                "the cell has a formula but no calculated value: open the workbook in a "
                "spreadsheet program, recalculate it, and save it",
                location=Location("line", row_number, _format_column_letters(index)),
            )
        return value

    def _format_text_value(self, value: str, cell_type: str) -> str:
        """Return the text of a cell that stores `value`, and whose `cell_type` is not a number."""
        match cell_type:
            case "s":
                return self._workbook.get_shared_string(int(value))
            case "b":
                return "TRUE" if value in TRUE_VALUES else "FALSE"
            case "str":
                return _decode_escapes(value)
        return value  # an inline string, an error such as #DIV/0!, or a date in ISO 8601

    def _is_calculated(self, value: str | None, cell_type: str, index: int) -> bool:
        """Return True if `value`, which a formula in the column `index` stores, is its result."""
        if not value:
            return value is not None and cell_type == "str"
        # A library that cannot calculate may store 0 for every formula. A real 0 differs only in
        # that other formulas of its column have other results.
        may_be_placeholder = value == "0" and self._workbook.needs_calculation
        return not may_be_placeholder or index in self._calculated_columns

    @cached_property
    def _calculated_columns(self) -> set[int]:
        """The indices of the columns in which a formula stores a result other than 0."""
        indices = set()
        for _, row in self._iter_row_elements():
            for index, cell in _iter_cells(row):
                value, has_formula = _read_value(cell)
                if has_formula and value and value != "0":
                    indices.add(index)
        return indices


def _iter_cells(row: Element) -> Iterator[tuple[int, Element]]:
    """Yield each cell of `row` with the index of its column. An empty cell may be absent."""
    index = -1
    for cell in row[:]:  # a slice is faster to iterate than the element
        reference = cell.get("r")
        index = _parse_column_letters(reference.rstrip("0123456789")) if reference else index + 1
        yield index, cell


def _read_value(cell: Element) -> tuple[str | None, bool]:
    """Return the text that `cell` stores, or None; and whether it has a formula."""
    value = None
    has_formula = False
    for child in cell[:]:
        match _get_local_name(child.tag):
            case "v":
                value = child.text or ""
            case "is":
                value = _read_rich_text(child)
            case "f":
                has_formula = True
    return value, has_formula


def _read_rich_text(element: Element) -> str:
    """Return the text in `element`, joining its formatted runs and omitting any phonetic guide."""
    parts = []
    for child in element:
        match _get_local_name(child.tag):
            case "t":
                parts.append(child.text or "")
            case "r":
                parts += [item.text or "" for item in child if _get_local_name(item.tag) == "t"]
    return _decode_escapes("".join(parts))


def _decode_escapes(text: str) -> str:
    if "_x" not in text:
        return text
    code_units = ESCAPE_PATTERN.sub(lambda match: chr(int(match[1], 16)), text)
    # An emoji may be escaped as the two halves of its UTF-16 form.
    return code_units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=256)
def _get_local_name(tag: str) -> str:
    """Return `tag` without its namespace, which differs in the strict variant of the format."""
    return tag.rpartition("}")[2]


def _get_format_id(element: Element) -> int:
    return int(element.get("numFmtId", 0))


@lru_cache(maxsize=1 << 14)
def _parse_column_letters(letters: str) -> int:
    """Return the index of the column `letters`.

    >>> [_parse_column_letters(letters) for letters in ("A", "Z", "AA", "XFD")]
    [0, 25, 26, 16383]
    """
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise make_damage_error(f"{quote_text(letters)} is not a column")
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _format_column_letters(index: int) -> str:
    quotient, remainder = divmod(index, 26)
    prefix = _format_column_letters(quotient - 1) if quotient else ""
    return prefix + chr(ord("A") + remainder)
