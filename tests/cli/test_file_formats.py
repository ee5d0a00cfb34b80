"""Every command gives one result for a table, whether it is CSV, a workbook or JSON Lines."""

import csv
import datetime
import io
import json
import random
import subprocess
import sys

import pytest

import purelogit
from tests.support.cli import run_cli, run_cli_json
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.paths import ROOT
from tests.support.workbooks import build_workbook, convert_with_libreoffice

NAMES = ["dose", "count", "rate", "visit", "insured", "site", "cured"]
NUMBER_FORMATS = ["0.000", "#,##0", "0.000%", "dd/mm/yyyy"]
FORMULA = "cured ~ dose + count + rate + visit + insured + site"
FORMATS = ["csv", "German csv", "xlsx", "jsonl"]


def generate_rows():
    """Return rows in which every dose and rate, such as 1.234, is ambiguous as text."""
    generator = random.Random(0)
    return [
        [
            generator.randrange(1001, 9999, 2) / 1000,
            generator.randrange(500, 5000),
            generator.randrange(1001, 9999, 2) / 100_000,
            datetime.date(2024, generator.randint(1, 12), generator.randint(1, 28)),
            generator.choice([True, False]),
            generator.choice(["north", "Süd"]),
            generator.choice(["yes", "no"]),
        ]
        for _ in range(50)
    ]


ROWS = generate_rows()


def format_workbook_row(dose, count, rate, visit, insured, site, cured):
    serial = (visit - datetime.date(1899, 12, 30)).days
    rate_cell = f'<c s="1"><v>{rate}</v></c>'
    visit_cell = f'<c s="2"><v>{serial}</v></c>'
    return [dose, count, rate_cell, visit_cell, f'<c t="b"><v>{insured:d}</v></c>', site, cured]


def format_german_line(dose, count, rate, visit, *labels):
    numbers = f"{dose:.3f};{count:,};{100 * rate:.3f} %".translate(str.maketrans(".,", ",."))
    return ";".join(map(str, [numbers, f"{visit:%d.%m.%Y}", *labels]))


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """The path of the table in each of FORMATS."""
    text_rows = [[*row[:2], f"{100 * row[2]:.4f}%", str(row[3]), *row[4:]] for row in ROWS]
    workbook_rows = [["Trial"], [], NAMES, *(format_workbook_row(*row) for row in ROWS)]
    texts = {
        "csv": [",".join(map(str, row)) for row in [NAMES, *text_rows]],
        "German csv": [";".join(NAMES), *(format_german_line(*row) for row in ROWS)],
        "jsonl": [json.dumps(dict(zip(NAMES, row))) for row in text_rows],
    }
    contents = {name: "\n".join(lines).encode() for name, lines in texts.items()}
    contents["xlsx"] = build_workbook(workbook_rows, formats=[10, 14]).read()
    directory = tmp_path_factory.mktemp("formats")
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    return {name: directory / name for name in contents}


def fit_file(path, **options):
    return fit_quietly(path, formula=FORMULA, auto=True, l2=1.0, **options)


def list_probabilities(output):
    return [float(row["p_yes"]) for row in csv.DictReader(io.StringIO(output))]


def assert_same_model(path, expected_path):
    model = fit_file(path)
    expected = fit_file(expected_path)
    assert list(model.coefficients.values()) == pytest.approx(list(expected.coefficients.values()))
    assert model.predict(expected_path) == expected.predict(path)


@pytest.mark.parametrize("training_format", FORMATS)
def test_model_of_one_format_scores_every_other(paths, training_format, tmp_path):
    reference = fit_file(paths["csv"])
    expected = [probability for _, probability in reference.predict_proba(paths["csv"])]
    expected_loss = purelogit.evaluate(reference, paths["csv"])["log_loss"]
    options = {"decimal": "comma"} if training_format == "German csv" else {}
    fit_file(paths[training_format], **options).save(tmp_path / "model.json")

    for name in {"csv", "xlsx", "jsonl", training_format} - ({"csv"} if options else set()):
        output = run_cli("predict", tmp_path / "model.json", paths[name]).stdout
        assert list_probabilities(output) == pytest.approx(expected)
        metrics = run_cli_json("evaluate", tmp_path / "model.json", paths[name])
        assert metrics["log_loss"] == pytest.approx(expected_loss)


@pytest.mark.parametrize("name", ["xlsx", "jsonl"])
def test_predict_copies_stored_numbers_as_they_are(paths, name, tmp_path):
    fit_file(paths["csv"]).save(tmp_path / "model.json")
    output = run_cli("predict", tmp_path / "model.json", paths[name]).stdout
    doses = [row["dose"] for row in csv.DictReader(io.StringIO(output))]
    assert doses == [str(row[0]) for row in ROWS]


@pytest.mark.parametrize("name", ["xlsx", "jsonl"])
def test_textbook_reads_the_format(paths, name):
    flags = ["--target", "cured", "--features", "dose", "--steps", 3]
    expected = run_cli_json("textbook", "newton", paths["csv"], *flags)
    assert run_cli_json("textbook", "newton", paths[name], *flags)["weights"] == expected["weights"]


@pytest.mark.parametrize("name", ["xlsx", "jsonl"])
@pytest.mark.slow
def test_format_is_read_from_a_pipe(paths, name):
    arguments = ["--formula", "cured ~ dose + site"]
    command = [sys.executable, "-m", "purelogit", "fit", "-", "--json", *arguments]
    output = subprocess.check_output(command, input=paths[name].read_bytes(), cwd=ROOT)
    expected = run_cli_json("fit", paths["csv"], *arguments)
    assert json.loads(output)["coefficients"] == expected["coefficients"]


def write_with_openpyxl(path, is_1904=False):
    openpyxl = pytest.importorskip("openpyxl")
    workbook = openpyxl.Workbook()
    if is_1904:
        workbook.epoch = datetime.datetime(1904, 1, 1)
    for row in [["Trial"], [], NAMES, *ROWS]:
        workbook.active.append(row)
    for cells in workbook.active.iter_rows(min_row=4):
        for cell, number_format in zip(cells, NUMBER_FORMATS):
            cell.number_format = number_format
    workbook.create_sheet("Empty")
    workbook.save(path)


def write_with_xlsxwriter(path, is_1904):
    options = {"date_1904": is_1904, "constant_memory": is_1904}  # which writes inline strings
    with pytest.importorskip("xlsxwriter").Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        styles = [workbook.add_format({"num_format": code}) for code in NUMBER_FORMATS]
        sheet.write_row(2, 3, NAMES)
        for row_index, row in enumerate(ROWS, 3):
            for index, (value, style) in enumerate(zip(row, styles + [None] * 3), 3):
                sheet.write(row_index, index, value, style)
            sheet.write_formula(row_index, 4, f"={row[1]}", None, row[1])


@pytest.mark.external
@pytest.mark.parametrize("write", [write_with_openpyxl, write_with_xlsxwriter])
@pytest.mark.parametrize("is_1904", [False, True])
def test_workbook_of_a_library_equals_the_csv(paths, write, is_1904, tmp_path):
    write(tmp_path / "data.xlsx", is_1904)
    assert_same_model(tmp_path / "data.xlsx", paths["csv"])


@pytest.mark.external
@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_workbook_of_pandas_equals_its_csv(engine, tmp_path):
    frame = pytest.importorskip("pandas").DataFrame(ROWS, columns=NAMES)
    frame.to_excel(tmp_path / "data.xlsx", engine=engine, startrow=2, startcol=1)
    frame.to_csv(tmp_path / "data.csv")
    assert_same_model(tmp_path / "data.xlsx", tmp_path / "data.csv")

    frame.assign(count="=1+1").to_excel(tmp_path / "formulas.xlsx", engine=engine)
    with assert_raises_code("uncalculated_formula"):
        fit_file(tmp_path / "formulas.xlsx")


@pytest.mark.external
def test_workbook_of_libreoffice_equals_its_csv_export(paths, tmp_path):
    write_with_openpyxl(tmp_path / "data.xlsx")
    workbook_path = convert_with_libreoffice(tmp_path / "data.xlsx", "xlsx")
    assert_same_model(workbook_path, paths["csv"])
    export_format = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true"
    export_path = convert_with_libreoffice(tmp_path / "data.xlsx", export_format)
    model = fit_file(export_path, decimal="point")
    assert model.coefficients == pytest.approx(fit_file(workbook_path).coefficients)
