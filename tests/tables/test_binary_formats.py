"""A binary format that the reader does not support is named, and not taken for an encoding."""

import gzip
import io
import lzma
import pickle
import sqlite3
from contextlib import closing

import pytest

from tests.support.tables import CLEAN_COLUMNS, CLEAN_TEXT, get_read_error, read_columns
from tests.support.workbooks import build_archive


def get_format_name(source, **options):
    error = get_read_error(source, **options)
    assert (error.code, error.options) == ("unsupported_format", [])
    return error.details["name"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"$FL2@(#) IBM SPSS STATISTICS \x02\x00\x00\x00", "SPSS"),
        (bytes(12) + bytes.fromhex("c2ea8160b31411cf"), "SAS"),
        (gzip.compress(b"X\n\x00\x00\x00\x03\x00\x04"), "RDS"),
        (bytes.fromhex("d0cf11e0a1b11ae1"), ".xls"),
        (lzma.compress(CLEAN_TEXT.encode()), "xz"),
        (pickle.dumps(CLEAN_COLUMNS), "pickle"),
        (build_archive({"mimetype": "", "content.xml": ""}).read(), ".ods"),
        (build_archive({"xl/workbook.bin": ""}).read(), ".xlsb"),
        (build_archive({"data.csv": CLEAN_TEXT}).read(), "ZIP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_format_is_named(content, name, encoding):
    assert name in get_format_name(io.BytesIO(content), encoding=encoding)


def test_sqlite_database_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "data.db")) as connection:
        connection.execute("CREATE TABLE data (x)")
    assert get_format_name(tmp_path / "data.db") == "SQLite"


@pytest.mark.external
@pytest.mark.parametrize(
    ("name", "keywords"),
    [("Stata", {"version": 114}), ("Stata", {"version": 118}), ("Parquet", {}), ("Feather", {})],
)
def test_file_written_by_pandas_is_named(tmp_path, name, keywords):
    frame = pytest.importorskip("pandas").DataFrame(CLEAN_COLUMNS)
    getattr(frame, f"to_{name.lower()}")(tmp_path / "data", **keywords)
    assert name in get_format_name(tmp_path / "data")


def test_text_that_starts_like_a_signature_is_read():
    assert read_columns(io.BytesIO("PAR1,é\n1,2\n".encode())) == {"PAR1": [1], "é": [2]}
