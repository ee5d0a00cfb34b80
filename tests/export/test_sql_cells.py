"""In each database, a cell is read as `predict` reads it, whatever its type and the settings."""

import random
from functools import partial
from itertools import product
from unicodedata import normalize

import pytest

from purelogit.core.column_format import ColumnFormat
from purelogit.core.factors import CategoricalFactor, NumericFactor
from purelogit.design.text_factors import build_words_factor
from purelogit.export.sql_words import CHUNK_STRIDE
from tests.support.diagnostics import fit_quietly
from tests.support.export_cases import Case, build_random_model
from tests.support.export_databases import (
    get_mysql_clients,
    run_mysql,
    run_psql,
    score_in_duckdb,
    score_in_mysql,
    score_in_postgres,
    score_in_sqlite,
    score_in_sqlite_shell,
)
from tests.support.export_engines import make_approximate, predict_outputs, score_in_libreoffice
from tests.support.odd_cells import NON_SPACES, SPACES

ENGINES = {
    "sqlite": score_in_sqlite,
    "postgresql": score_in_postgres,
    "mysql": score_in_mysql,
    "duckdb": score_in_duckdb,
    "default-dialect-in-postgresql": partial(score_in_postgres, dialect="sqlite"),
    "libreoffice": lambda cases, directory, column_type: score_in_libreoffice(cases, directory),
}
DATABASES = ["sqlite", "postgresql", "mysql", "duckdb"]
# MariaDB runs what is inside /*M! */, which MySQL takes for a comment.
MYSQL_SETTINGS = [
    "SET sql_mode = 'ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE';",
    "SET collation_connection = latin1_german2_ci, div_precision_increment = 0;",
    "SET NAMES utf8mb4 COLLATE utf8mb4_turkish_ci;",
    "SET sql_mode = '' /*M! , sql_mode = ORACLE */;",
    "SET sql_mode = '' /*M! , sql_mode = EMPTY_STRING_IS_NULL, default_regex_flags = MULTILINE */;",
]
POSTGRES_SETTINGS = """SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Europe/Berlin';
    SET IntervalStyle = sql_standard; SET standard_conforming_strings = off;"""


def parametrize_engines(names):
    marks = {name: pytest.mark.slow if name == "sqlite" else pytest.mark.external for name in names}
    return pytest.mark.parametrize(
        "score", [pytest.param(ENGINES[name], id=name, marks=marks[name]) for name in names]
    )


def build_case(factor, cells, **format_fields):
    formats = {"x": ColumnFormat(**format_fields)} if format_fields else None
    model = build_random_model([[factor]], labels=(), formats=formats)
    return Case(model, [{"x": cell} for cell in cells])


def build_pooled_case(levels, cells):
    levels = [*levels, "(other)", "(missing)"]
    return build_case(CategoricalFactor("x", levels, None, "(missing)", "(other)"), cells)


def assert_agrees(score, cases, directory, column_type="text"):
    """Assert that `score` gives what `predict` does, and return those results."""
    expected = [predict_outputs(*case) for case in cases]
    results = score(cases, directory, column_type)
    assert results == [make_approximate(outputs, rel=1e-12) for outputs in expected]
    return expected


@parametrize_engines(ENGINES)
def test_exactly_the_whitespace_of_python_is_trimmed(score, tmp_path):
    cells = ["Ayr", *(f"{space}Ayr{space}" for space in SPACES), *(f"Ayr{c}" for c in NON_SPACES)]
    [results] = assert_agrees(score, [build_pooled_case(["Ayr"], cells)], tmp_path)
    assert results.count(results[0]) == 1 + len(SPACES)


@parametrize_engines(ENGINES)
@pytest.mark.parametrize(
    ("column_type", "cells"),
    [
        ("boolean", [False, True]),
        ("integer", [0, 1, 2]),
        ("double precision", [0.0, 1.0]),
        ("text", ["0", "1", "1.0", "f", "t", "T", "false", "true", "TRUE", "no", "yes"]),
    ],
)
def test_booleans_agree_for_every_training_spelling(score, column_type, cells, tmp_path):
    pairs = [("false", "true"), ("FALSE", "TRUE"), ("f", "t"), ("0", "1"), ("no", "yes")]
    cases = []
    for pair, options in product(pairs, [{}, {"categorical": ["x"]}, {"auto": True, "l2": 1.0}]):
        rows = [{"x": pair[k % 2], "y": k % 2 + k / 999} for k in range(40)]
        model = fit_quietly(rows, target="y", model="linear", **options)
        cases.append(Case(model, [{"x": cell} for cell in cells]))

    results = assert_agrees(score, cases, tmp_path, column_type)

    for false, true, *_ in results[:-3]:  # yes and no are not booleans
        assert true > false


@pytest.mark.external
def test_default_dialect_reads_booleans_and_trims_levels_in_duckdb(tmp_path):
    score = partial(score_in_duckdb, dialect="sqlite")
    booleans = build_case(NumericFactor("x"), [False, True])
    assert None not in assert_agrees(score, [booleans], tmp_path, "boolean")[0]
    assert_agrees(score, [build_pooled_case(["Ayr"], ["Ayr\u00a0", "Oban"])], tmp_path)


@pytest.mark.external
def test_mysql_reads_bit_column_as_boolean(tmp_path):
    cases = [build_pooled_case(["false", "true"], [0, 1]), build_case(NumericFactor("x"), [0, 1])]
    assert_agrees(score_in_mysql, cases, tmp_path, "bit(1)")


@parametrize_engines([*DATABASES, "libreoffice"])
def test_fitted_formats_agree(score, tmp_path):
    generator = random.Random(1)
    rows = [
        {
            "rate": f"{generator.uniform(1, 20):.1f}%",
            "price": f"${generator.uniform(500, 9000):,.2f}",
            "month": generator.choice(["0000-00-00", "2021-03", "2021-11", "2022-01"]),
            "born": f"{generator.randint(13, 28)}/3/{generator.randint(45, 99)}",
            "glucose": generator.choice(["0", "85", "99", "120.5"]),
            "visits": generator.choice("0123"),
            "unused": "",
            "y": generator.choice("ab"),
        }
        for _ in range(60)
    ]
    model = fit_quietly(rows, target="y", auto=True, l2=1.0, missing=["glucose=0"])
    records = [row | {"unused": "filled"} for row in rows[:20]]
    [results] = assert_agrees(score, [Case(model, records)], tmp_path)
    assert None not in results


@pytest.mark.external
@pytest.mark.parametrize(
    ("score", "settings"),
    [
        (score_in_postgres, POSTGRES_SETTINGS),
        (score_in_duckdb, "SET TimeZone = 'Europe/Berlin'; SET Calendar = 'japanese'"),
    ],
    ids=["postgresql", "duckdb"],
)
@pytest.mark.parametrize(
    ("column_type", "cells"),
    [
        ("date", ["2021-03-04", "2021-12-31"]),
        ("timestamp", ["2021-03-04 05:06:07.5"]),
        ("timestamptz", ["2021-03-04 05:06:07+00", "1850-01-01 00:00:00+00"]),
    ],
)
def test_dates_ignore_session_settings(score, settings, column_type, cells, tmp_path):
    case = build_case(NumericFactor("x"), cells, date_order="mdy")
    [results] = assert_agrees(partial(score, settings=settings), [case], tmp_path, column_type)
    assert None not in results


@pytest.mark.external
@pytest.mark.parametrize(
    ("column_type", "cell"), [("date", "2021-03-04"), ("interval", "3 days"), ("text", "\\N")]
)
def test_postgres_levels_ignore_session_settings(column_type, cell, tmp_path):
    case = build_pooled_case(["2021-03-04", "3 days", "N"], [cell])
    score = partial(score_in_postgres, settings=POSTGRES_SETTINGS)
    assert_agrees(score, [case], tmp_path, column_type)


@pytest.mark.external
@pytest.mark.parametrize("column_type", ["real", "double precision"])
def test_postgres_floats_ignore_extra_float_digits_and_settings_are_restored(column_type):
    model, [record] = build_case(NumericFactor("x"), [1.234567])
    output = run_psql(f"""
        CREATE TEMP TABLE data AS SELECT CAST(1.234567 AS {column_type}) AS x;
        BEGIN;
        SET extra_float_digits = -12; {POSTGRES_SETTINGS}
        SELECT CAST(prediction AS NUMERIC) FROM ({model.export("sql", dialect="postgresql")}) AS q;
        SHOW extra_float_digits; SHOW DateStyle; SHOW TimeZone; SHOW IntervalStyle;
    """)
    prediction, *settings = output.splitlines()[1::2]
    assert [float(prediction)] == pytest.approx(model.predict([record]), rel=1e-12)
    assert settings == ["-12", '"SQL, DMY"', "Europe/Berlin", "sql_standard"]


@pytest.mark.external
@pytest.mark.parametrize("settings", MYSQL_SETTINGS)
def test_mysql_ignores_sql_mode_and_collation(settings, tmp_path):
    number = NumericFactor("x", fill_value=0.5)
    cases = [
        build_pooled_case(
            ["AA", "Aa", "Iris", "a\\b", "Éire"], ["aa", "Aa", "IRIS", "a\\b", "Eire", ""]
        ),
        build_case(
            number,
            ["$1,200", "5 $", "", "a\n5"],
            symbol="$",
            decimal_separator=".",
            has_grouping=True,
        ),
        build_case(number, ["4/3/21", "2021-03", "0000-00-00", "2021-02-30"], date_order="dmy"),
        build_case(build_words_factor("x", ["it", "été", "好"]), ["IT, ete", "ÉTÉ很好", ""]),
    ]
    assert_agrees(partial(score_in_mysql, settings=settings), cases, tmp_path)


@pytest.mark.external
@pytest.mark.parametrize("column_type", ["timestamp", "datetime"])
def test_mysql_ignores_time_zone(column_type):
    model, records = build_case(NumericFactor("x"), ["2021-03-04 05:06:07"], date_order="ymd")
    query = model.export("sql", dialect="mysql", table="moments")
    for client in get_mysql_clients():
        output = run_mysql(
            client,
            f"""SET time_zone = '+00:00'; DROP TABLE IF EXISTS moments;
            CREATE TABLE moments (x {column_type});
            INSERT INTO moments VALUES ('{records[0]["x"]}');
            SET time_zone = '+09:00'; SELECT prediction FROM ({query}) AS q; DROP TABLE moments;""",
        )
        assert [float(output.split()[1])] == pytest.approx(model.predict(records), rel=1e-12)


@parametrize_engines(DATABASES)
def test_long_cells_are_scored(score, tmp_path):
    words = [f"w{k}" for k in range(3500)]
    cells = ["w1" + " " * 800 + "w2", " " * 20_000 + "w1", " ".join(words), "好" * 7000 + "吃"]
    cases = [
        build_case(build_words_factor("x", [*words[::2], "w1", "好吃"]), cells),
        build_pooled_case(["w1", "2"], cells),
        build_case(NumericFactor("x"), ["0." + "1" * 20_000 + "x", "1" + " " * 20_000]),
    ]
    assert_agrees(score, cases, tmp_path)


@parametrize_engines(DATABASES)
def test_words_are_found_at_every_offset_from_chunk_boundary(score, tmp_path):
    factor = build_words_factor("x", ["ab", "abcd", "cd", "好", "好吃", "吃好"])
    texts = ["abcd", "xabcd", "abcdx", "好吃", "好,吃"]
    cells = [
        "." * (CHUNK_STRIDE + offset) + text + "." * 9 for offset in range(-7, 4) for text in texts
    ]
    assert_agrees(score, [build_case(factor, cells)], tmp_path)


@pytest.mark.external
@pytest.mark.parametrize(
    ("score", "can_normalize"),
    [
        (score_in_sqlite_shell, False),
        (score_in_mysql, False),
        (score_in_postgres, True),
        (score_in_duckdb, True),
    ],
)
def test_decomposed_text_is_normalized_or_rejected(score, can_normalize, tmp_path):
    korean_words = [chr(0xAC01 + 28 * k) for k in range(200)]
    cases = [
        build_case(build_words_factor("x", words), [words[0], normalize("NFD", words[0])])
        for words in (["été", "où", "français", "hôtel", "noël"], korean_words)
    ]
    french, korean = score(cases, tmp_path)
    assert french == make_approximate(predict_outputs(*cases[0]))
    composed, decomposed = make_approximate(predict_outputs(*cases[1]))
    assert korean == [composed, decomposed if can_normalize else None]


@parametrize_engines(DATABASES)
def test_text_that_only_a_number_type_makes_unambiguous_is_rejected(score, tmp_path):
    cases = [
        build_case(NumericFactor("x"), [1.234], decimal_separator=""),
        build_case(NumericFactor("x"), [1.234], date_order="duration"),
    ]
    texts = [Case(model, [{"x": "1.234"}]) for model, _ in cases]
    assert [None] not in assert_agrees(score, cases, tmp_path, "double precision")
    assert assert_agrees(score, texts, tmp_path) == [[None], [None]]
