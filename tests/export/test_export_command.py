"""`purelogit export` on the command line."""

import csv
import io

import pytest

import purelogit
from purelogit.export import OPTIONS_BY_LANGUAGE
from tests.support.cli import get_output, run_cli, run_cli_process
from tests.support.diagnostics import fit_quietly
from tests.support.paths import PENGUINS


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.json"
    fit_quietly(PENGUINS, formula="sex ~ species + body_mass_g").save(path)
    return path


def run_export(*arguments):
    """Return the standard output of `purelogit export ARGUMENTS`, which must succeed."""
    result = run_cli("export", *arguments)
    assert result.status == 0, result.stderr
    return result.stdout


def test_exported_python_matches_predict_command(model_path):
    scorer = {}
    exec(run_export(model_path, "--to", "python"), scorer)
    rows = list(csv.DictReader(io.StringIO(run_cli("predict", model_path, PENGUINS).stdout)))
    assert len(rows) == 344
    for row in rows:
        if row["note"]:
            with pytest.raises(ValueError, match="body_mass_g"):
                scorer["predict_proba"](row)
        else:
            expected = [float(row["p_female"]), float(row["p_male"])]
            assert scorer["predict_proba"](row) == pytest.approx(expected, abs=1e-12)
            assert scorer["predict"](row) == row["prediction"]


@pytest.mark.slow
@pytest.mark.parametrize("language", OPTIONS_BY_LANGUAGE)
def test_output_is_utf8_in_any_locale(language, tmp_path):
    model = purelogit.fit({"größe": list(range(12)), "y": ["да", "нет"] * 6})
    path = tmp_path / "model.json"
    model.save(path)
    process = run_cli_process("export", path, "--to", language, PYTHONIOENCODING="ascii")
    assert get_output(process) == model.export(language)


def test_output_file_holds_exported_text(model_path, tmp_path):
    path = tmp_path / "score.sql"
    assert run_export(model_path, "--to", "sql", "--dialect", "mysql", "-o", path) == ""
    assert path.read_bytes() == purelogit.load(model_path).export("sql", dialect="mysql").encode()


@pytest.mark.parametrize(
    ("name", "other_names"),
    [("a.b.js", ["a.b.d.ts"]), ("scorer.mjs", ["scorer.d.mts"]), ("scorer.txt", [])],
)
def test_declarations_are_written_in_the_directory_of_a_module(
    name, other_names, model_path, tmp_path
):
    run_export(model_path, "--to", "javascript", "-o", tmp_path / name)

    model = purelogit.load(model_path)
    expected = dict.fromkeys(other_names, model.export("javascript", declarations=True))
    expected[name] = model.export("javascript")
    assert {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()} == expected


def test_declarations_alone_go_to_standard_output(model_path):
    declarations = run_export(model_path, "--to", "javascript", "--declarations")
    assert declarations == purelogit.load(model_path).export("javascript", declarations=True)


def test_output_cannot_overwrite_model(model_path):
    saved = model_path.read_bytes()
    result = run_cli("export", model_path, "--to", "c", "-o", model_path)
    assert (result.status, result.stdout) == (2, "")
    assert model_path.read_bytes() == saved


def test_sql_is_one_select_from_named_table(model_path):
    query = run_export(model_path, "--to", "sql", "--table", "a.b", "--schema", 'c"d')
    assert query.startswith("SELECT")
    assert 'FROM "c""d"."a.b" AS t' in query
    assert 'FROM "data" AS t' in run_export(model_path, "--to", "sql")


def test_excel_output_is_only_the_sheet(model_path):
    assert run_export(model_path, "--to", "excel") == purelogit.load(model_path).export("excel")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "c", "--table", "t"], "--table applies only to sql"),
        (["--to", "python", "--float"], "--float applies only to c"),
        (["--to", "c", "--declarations"], "--declarations applies only to javascript"),
        (["--to", "c", "--name", "2 go"], "--name takes a letter"),
        (["--to", "sql", "--table", ""], "--table cannot be empty"),
    ],
)
def test_invalid_flag_is_named(flags, message, model_path):
    result = run_cli("export", model_path, *flags)
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr
