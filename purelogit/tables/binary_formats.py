"""Naming the binary formats that the reader does not support, so that none passes for text."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..core.errors import DataError

SAVE_AS = "open it, save it as .xlsx or CSV UTF-8, and use that file"
EXPORT = "export the table as CSV, and use that file"
EXTRACT = "extract the table, and use that file"

# The regular expression of each format's first bytes, its name, and how to convert it.
SIGNATURES = (
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00", "Stata", EXPORT),
    (rb"\$FL[23]@\(#\)", "SPSS", EXPORT),
    (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "SAS", EXPORT),
    (rb"[XB]\n\x00\x00\x00[\x02\x03]|RD[XB][23]\n", "R data (RDS or RData)", EXPORT),
    (rb"SQLite format 3\x00", "SQLite", EXPORT),
    (rb"(?s).{8}DUCK..\x00", "DuckDB", EXPORT),
    (rb"\x00\x01\x00\x00Standard (Jet|ACE) DB", "Access", EXPORT),
    (rb"PAR1[\x15\x26]", "Parquet", EXPORT),
    (rb"ARROW1\x00|FEA1\x00|\xff{4}", "Feather (Arrow IPC)", EXPORT),
    (rb"Obj\x01", "Avro", EXPORT),
    (rb"\x89HDF\r\n", "HDF5", EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "MATLAB", EXPORT),
    (rb"\x93NUMPY", "NumPy", EXPORT),
    (rb"\x80[\x02-\x05][\x95c(\]}]", "pickle", EXPORT),
    (rb"%PDF-", "PDF", EXPORT),
    (rb"\xd0\xcf\x11\xe0", "Excel 97-2003 (.xls) or password-protected Excel", SAVE_AS),
    (rb"BZh[1-9]1AY&SY", "bzip2", EXTRACT),
    (rb"\xfd7zXZ\x00", "xz", EXTRACT),
    (rb"\x28\xb5\x2f\xfd", "Zstandard", EXTRACT),
    (rb"7z\xbc\xaf", "7-Zip", EXTRACT),
    (rb"Rar!\x1a\x07", "RAR", EXTRACT),
    (rb"(?s).{257}ustar[\x00 ]", "tar", EXTRACT),
)
# The spreadsheets that are ZIP archives, by the lowercase name of a member.
SPREADSHEET_BY_MEMBER = {
    "content.xml": "OpenDocument (.ods)",
    "xl/workbook.bin": "Excel binary (.xlsb)",
    "index/document.iwa": "Apple Numbers",
}


def reject_binary_format(head: bytes) -> None:
    """Raise DataError if `head`, the start of a file, has the signature of a known format."""
    for pattern, name, advice in SIGNATURES:
        if re.match(pattern, head):
            raise _make_format_error(name, advice)


def make_archive_error(member_names: Collection[str]) -> DataError:
    """Return the error for a ZIP archive of these lowercase `member_names` that is no workbook."""
    for member_name, name in SPREADSHEET_BY_MEMBER.items():
        if member_name in member_names:
            return _make_format_error(name, SAVE_AS)
    return _make_format_error("ZIP", EXTRACT)


def _make_format_error(name: str, advice: str) -> DataError:
    return DataError(
        "unsupported_format", "the file is in {name} format: {advice}", name=name, advice=advice
    )
