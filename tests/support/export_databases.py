"""Running exported SQL in real databases. `export_engines` describes the `score_in_*` functions."""

import csv
import math
import re
import shlex
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.support.export_engines import (
    get_output_names,
    make_approximate,
    parse_outputs,
    quote_text,
    run_program,
)
from tests.support.runtimes import get_test_setting

TABLE_NAME = 'my "rows"; -- \\ it\'s\nhere'
QUOTED_TABLE_NAME = quote_text(TABLE_NAME, '"')
ROW_NUMBER = "n_"
SQL_TYPES = {bool: "boolean", int: "integer", float: "double precision", str: "text"}


@contextmanager
def connect_to_sqlite():
    """Yield an empty in-memory database, or skip the test if it has no math functions."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("SELECT exp(1)")
        except sqlite3.OperationalError:
            pytest.skip("this Python's SQLite was built without its math functions")
        yield database


def run_psql(script):
    """Return the output of `script` on the test server, as CSV."""
    connection = get_test_setting("PURELOGIT_TEST_POSTGRES")
    options = ["-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", "-d", connection]
    return run_program("psql", *options, stdin=f"SET client_encoding = 'UTF8';\n{script}\n")


def get_mysql_clients():
    """Return the client command of each test server: MySQL first, and MariaDB last."""
    clients = get_test_setting("PURELOGIT_TEST_MYSQL")
    return [shlex.split(client) for client in clients.split(";")]


def run_mysql(client, script):
    """Return the output of `script`, with tabs between its cells."""
    options = ["--batch", "--binary-mode", "--default-character-set=utf8mb4"]
    return run_program(*client, *options, stdin=script)


def score_in_sqlite(cases, directory, column_type=""):
    """Without a `column_type` each cell keeps its own type. The shell's .import makes "text"."""
    results = []
    for model, records in cases:
        columns = model.design.columns
        output_names = get_output_names(model)
        with connect_to_sqlite() as database:
            database.execute(_format_create_table(dict.fromkeys(columns, column_type)))
            rows = [[0, *map(record.get, columns)] for record in records]
            database.executemany(_format_insert(["?"] * (1 + len(columns))), rows)
            cursor = database.execute(model.export("sql", table=TABLE_NAME))
            names = [description[0] for description in cursor.description]
            assert names[: len(output_names)] == output_names
            assert names[-len(columns) - 1 :] == [ROW_NUMBER, *columns]
            results.append([parse_outputs(row[: len(output_names)]) for row in cursor])
    return results


def score_in_sqlite_shell(cases, directory):
    """Score through a view in the command-line shell, whose SQLite may be older than Python's."""
    results = []
    for model, records in cases:
        columns = model.design.columns
        script = [_format_create_table(dict.fromkeys(columns, "text")), ".mode quote"]
        for record in records:
            script.append(_format_insert(["0", *(_format_hex_text(record[x]) for x in columns)]))
        outputs = ", ".join(quote_text(name, '"') for name in get_output_names(model))
        script.append(f"CREATE TEMP VIEW scored AS {model.export('sql', table=TABLE_NAME)};")
        script.append(f"SELECT {outputs} FROM scored;")
        output = run_program("sqlite3", "-bail", "-batch", stdin="\n".join(script))
        results.append([parse_outputs(line.split(",")) for line in output.splitlines()])
    return results


def score_in_postgres(cases, directory, column_type=None, dialect="postgresql", settings=""):
    """Score after the statements `settings`."""
    script = []
    for index, case in enumerate(cases):
        types = _get_column_types(case, column_type)
        script += ["BEGIN;", _format_create_table(types)]
        for row_number, record in enumerate(case.records):
            cells = [_format_text(record[name]) for name in types]
            script.append(_format_insert([str(row_number), *cells]))
        query = case.model.export("sql", table=TABLE_NAME, dialect=dialect)
        script.append(settings)
        script.append(f"\\o '{directory}/{index}.csv'")
        script.append(f"SELECT * FROM ({query}) AS q ORDER BY {ROW_NUMBER};")
        script.append("ROLLBACK;")
    run_psql("\n".join(script))

    results = []
    for index, case in enumerate(cases):
        with open(directory / f"{index}.csv", encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        output_names = get_output_names(case.model)
        assert header[: len(output_names)] == output_names
        results.append([parse_outputs(row[: len(output_names)]) for row in rows])
    return results


def score_in_mysql(cases, directory, column_type=None, settings=""):
    """Score on every server after the statements `settings`, and assert that they agree."""
    table = quote_text(TABLE_NAME, "`")
    script = [settings]
    for case in cases:
        types = _get_column_types(case, column_type)
        script.append(_format_create_table(types, "`"))
        for row_number, record in enumerate(case.records):
            cells = [_format_mysql_literal(record[name], types[name]) for name in types]
            script.append(_format_insert([str(row_number), *cells], table))
        query = case.model.export("sql", table=TABLE_NAME, dialect="mysql")
        outputs = [quote_text(name, "`") + " AS p" for name in get_output_names(case.model)]
        script.append(f"SELECT {', '.join(outputs)} FROM ({query}) AS q ORDER BY {ROW_NUMBER};")
        script.append(f"DROP TABLE {table};")

    first_results, *other_results = [
        _parse_mysql_results(run_mysql(client, "\n".join(script))) for client in get_mysql_clients()
    ]
    for results in other_results:
        assert results == list(map(make_approximate, first_results))
    return first_results


def score_in_duckdb(cases, directory, column_type=None, dialect="duckdb", settings=""):
    """Score after the statements `settings`."""
    duckdb = pytest.importorskip("duckdb")
    results = []
    for case in cases:
        types = _get_column_types(case, column_type)
        with closing(duckdb.connect()) as database:
            database.execute(_format_create_table(types))
            insert = _format_insert(["?"] * (1 + len(types)))
            for row_number, record in enumerate(case.records):
                cells = [None if record[name] is None else str(record[name]) for name in types]
                database.execute(insert, [row_number, *cells])
            database.execute(settings)
            query = case.model.export("sql", table=TABLE_NAME, dialect=dialect)
            outputs = ", ".join(quote_text(name, '"') for name in get_output_names(case.model))
            cursor = database.execute(f"SELECT {outputs} FROM ({query}) ORDER BY {ROW_NUMBER}")
            results.append(list(map(parse_outputs, cursor.fetchall())))
    return results


def _get_column_types(case, column_type):
    """Return `column_type` for every column, or else the type of its cell in the first record."""
    return {
        name: column_type or SQL_TYPES[type(case.records[0][name])]
        for name in case.model.design.columns
    }


def _format_create_table(types, quote='"'):
    columns = [f"{quote_text(name, quote)} {sql_type}" for name, sql_type in types.items()]
    definitions = ", ".join([f"{ROW_NUMBER} int", *columns])
    return f"CREATE TEMPORARY TABLE {quote_text(TABLE_NAME, quote)} ({definitions});"


def _format_insert(values, table=QUOTED_TABLE_NAME):
    return f"INSERT INTO {table} VALUES ({', '.join(values)});"


def _format_text(cell):
    return "NULL" if cell is None else quote_text(str(cell), "'")


def _format_hex_text(cell):
    return "NULL" if cell is None else f"CAST(x'{str(cell).encode().hex()}' AS TEXT)"


def _format_mysql_literal(cell, sql_type):
    if cell is None:
        return "NULL"
    if sql_type == "text":
        return f"_utf8mb4 X'{str(cell).encode().hex()}'"
    return repr(cell) if math.isfinite(cell) else "NULL"


def _parse_mysql_results(output):
    tables = re.split(r"(?m)^p(?:\tp)*\n", output)[1:]
    return [[parse_outputs(line.split("\t")) for line in table.splitlines()] for table in tables]
