"""In each database: dump a table, fit a model to the dump, and score the table with its export."""

import csv
import io
import random
from contextlib import closing
from functools import partial

import pytest

from purelogit.core.factors import NumericFactor
from tests.support.diagnostics import fit_quietly
from tests.support.export_cases import build_random_model
from tests.support.export_databases import get_mysql_clients, run_mysql, run_psql
from tests.support.export_engines import make_approximate, parse_outputs, run_program

pytestmark = pytest.mark.external

LONG_LABEL = "an outcome whose name runs on for well over the sixty-three bytes that are kept, "
COLUMN_DEFINITIONS = """id integer, age double precision, paid boolean, rate float4,
    town varchar(20), income varchar(20), joined date, note text, y varchar(99)"""
FEATURES = ["age", "paid", "rate", "town", "income"]
FITS = {
    "plain": (["no", "yes"], {"features": FEATURES, "categorical": ["rate"]}),
    "long labels": ([LONG_LABEL + letter for letter in "abc"], {"features": FEATURES[:2]}),
    "auto": (["no", "yes"], {"exclude": ["id"], "text": ["note"], "auto": True, "threshold": 0.4}),
}


def build_table_script(labels):
    """Return the statements that create the table `data`, whose target has these labels."""
    generator = random.Random(1)
    rows = []
    for index in range(200):
        age = generator.uniform(20, 80)
        literals = [
            index,
            "NULL" if index % 17 == 0 else age,
            generator.choice(["TRUE", "FALSE"]),
            generator.choice([0.1, 0.25, 0.7]),
        ]
        texts = [
            generator.choice(["Ayr", "Oban\t", " Wick"]),
            generator.choice(["NA", "1e2", "35.5", "-9"]),
            f"202{index % 4}-0{1 + index % 9}-1{index % 10}",
            " ".join(generator.sample(["Été", "a1", "B"], 2)),
        ]
        class_index = int(age + generator.gauss(0, 20) > 50)
        if index % 5 == 0:
            class_index += len(labels) - 2
        literals += [f"'{text}'" for text in [*texts, labels[class_index]]]
        rows.append(f"({', '.join(map(str, literals))})")
    create_table = f"CREATE TEMPORARY TABLE data ({COLUMN_DEFINITIONS});"
    return f"{create_table} INSERT INTO data VALUES {','.join(rows)};"


def query_sqlite(script, query, directory):
    return run_program("sqlite3", "-bail", "-csv", "-header", stdin=f"{script}\n{query};")


def query_postgres(script, query, directory):
    return run_psql(f"{script}\nCOPY ({query}) TO STDOUT CSV HEADER;")


def query_duckdb(script, query, directory):
    path = directory / "duckdb.csv"
    with closing(pytest.importorskip("duckdb").connect()) as database:
        database.execute(f"{script} COPY ({query}) TO '{path}'")
    return path.read_text(encoding="utf-8")


def query_mysql(script, query, directory, server_index):
    # In CREATE TABLE, a warning about an invalid cell is an error.
    script += f"CREATE TEMPORARY TABLE result AS {query}; SELECT * FROM result;"
    output = run_mysql(get_mysql_clients()[server_index], script)
    text = io.StringIO()
    for line in output.splitlines():
        csv.writer(text).writerow(cell.replace("\\t", "\t") for cell in line.split("\t"))
    return text.getvalue()


# The dialect of each engine, and the function that returns a query's result as CSV.
ENGINES = {
    "sqlite": ("sqlite", query_sqlite),
    "postgresql": ("postgresql", query_postgres),
    "duckdb": ("duckdb", query_duckdb),
    "mysql": ("mysql", partial(query_mysql, server_index=0)),
    "mariadb": ("mysql", partial(query_mysql, server_index=-1)),
}


def assert_table_scores_match_dump(dialect, run_query, fit_name, directory):
    labels, options = FITS[fit_name]
    script = build_table_script(labels)
    dump = directory / "dump.csv"
    dump.write_text(run_query(script, "SELECT * FROM data", directory), encoding="utf-8")
    model = fit_quietly(dump, target="y", missing=["-9"], **options)

    output = run_query(script, model.export("sql", dialect=dialect), directory)

    header, *rows = csv.reader(io.StringIO(output))
    assert len(set(header)) == len(header)
    rows.sort(key=lambda row: int(row[header.index("id")]))
    results = [parse_outputs(row[: len(labels)]) for row in rows]
    assert results == make_approximate(model.predict_proba(dump, errors="none"), abs=1e-10)
    if fit_name == "auto":
        assert None not in results
        assert [row[header.index("prediction")] for row in rows] == model.predict(dump)
    else:
        assert 0 < results.count(None) < 120


@pytest.mark.parametrize("fit_name", FITS)
@pytest.mark.parametrize("engine", ENGINES)
def test_table_scores_match_predictions_on_its_dump(engine, fit_name, tmp_path):
    assert_table_scores_match_dump(*ENGINES[engine], fit_name, tmp_path)


def test_postgresql_runs_default_dialect(tmp_path):
    assert_table_scores_match_dump("sqlite", query_postgres, "plain", tmp_path)


@pytest.mark.parametrize("engine", ENGINES)
def test_boolean_column_is_read_as_number(engine, tmp_path):
    dialect, run_query = ENGINES[engine]
    model = build_random_model([[NumericFactor("paid")]], labels=())
    query = f"SELECT DISTINCT prediction FROM ({model.export('sql', dialect=dialect)}) AS scored"
    _, *predictions = run_query(build_table_script("ab"), query, tmp_path).split()
    assert sorted(map(float, predictions)) == pytest.approx(sorted([0, model.coefficients["paid"]]))


@pytest.mark.parametrize("engine", ["postgresql", "duckdb", "sqlite"])
def test_numeral_beyond_float_range_affects_only_its_row(engine, tmp_path):
    dialect, run_query = ENGINES[engine]
    model = build_random_model([[NumericFactor("x")]], labels=())
    script = "CREATE TEMPORARY TABLE data (x text); INSERT INTO data VALUES ('1e999'), ('1e-999');"
    query = f"SELECT count(prediction) FROM ({model.export('sql', dialect=dialect)}) AS scored"
    assert run_query(script, query, tmp_path).split()[-1] == "1"
