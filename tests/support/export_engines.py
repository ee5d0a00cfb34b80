"""Running exported Python, JavaScript, C and spreadsheet scorers in their real engines.

Each `score_in_*` function takes cases and a scratch directory. For each case it returns a list that
has, for each record, the scorer's outputs, or None if the scorer rejected the record.
"""

import json
import math
import re
import subprocess
import sys
from datetime import date
from xml.etree import ElementTree

import pytest

from purelogit.export.ir_builder import build_program
from tests.support.export_cases import Case
from tests.support.runtimes import find_program

C_FLAGS = [
    *["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"],
    *["-Wdouble-promotion", "-Wmissing-prototypes", "-Wfloat-conversion", "-Wshadow"],
]
SPREADSHEET_EPOCH_OFFSET = (date(1970, 1, 1) - date(1899, 12, 30)).days
OPEN_DOCUMENT_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
OPEN_DOCUMENT_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# Tab-separated UTF-8 in American English, with formulas evaluated.
LIBREOFFICE_FILTER = "--infilter=CSV:9,34,76,1,,1033,false,false,false,false,false,0,true"

PYTHON_SCORE_FUNCTION = """
import json, sys
def score(module, row):
    try:
        return module["predict_proba"](row) if "CLASSES" in module else [module["predict"](row)]
    except ValueError:
        return None
"""
PYTHON_DRIVER = f"""{PYTHON_SCORE_FUNCTION}
import runpy
cases = [(runpy.run_path(path), rows) for path, rows in json.load(sys.stdin)]
print(json.dumps([[score(module, row) for row in rows] for module, rows in cases]))
"""
NODE_DRIVER = """
function score(module, entries) {
    const row = Object.fromEntries(entries);
    try {
        return module.CLASSES ? module.predictProba(row) : [module.predict(row)];
    } catch (error) {
        if (error instanceof RangeError) return null;
        throw error;
    }
}
const results = [];
for (const [path, rows] of %s) {
    const module = await import(path);
    results.push(rows.map((row) => score(module, row)));
}
console.log(JSON.stringify(results));
"""
C_DRIVER = r"""
#include "model.c"
#include <stdio.h>
static const struct model_record records[] = {%(records)s};
int main(void)
{
    %(real_type)s outputs[%(output_count)d];
    for (size_t i = 0; i < sizeof records / sizeof *records; i++) {
        printf("%%d", %(function)s(records + i, outputs));
        for (size_t k = 0; k < %(output_count)d; k++) printf(" %%.17g", (double)outputs[k]);
        printf("\n");
    }
    return 0;
}
"""


def run_program(program, *arguments, stdin=""):
    """Return the output of a program that must succeed, or skip the test if it is not installed.

    Its streams are binary, so that a CR inside a level is not translated.
    """
    command = [find_program(program), *map(str, arguments)]
    process = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=600)
    assert process.returncode == 0, (process.stdout + process.stderr).decode()[-3000:]
    return process.stdout.decode()


def write_source(path, text):
    """Write `text` with its line endings unchanged, and return `path`."""
    path.write_bytes(text.encode())
    return path


def load_python_scorer(model):
    """Return the globals of the model's exported Python module."""
    namespace = {}
    exec(model.export("python"), namespace)
    return namespace


def get_output_names(model):
    return [f"p_{label}" for label in model.labels] if model.has_probabilities else ["prediction"]


def predict_outputs(model, records):
    """Return what a scorer must give for each record."""
    if model.has_probabilities:
        return model.predict_proba(records, errors="none")
    return [None if y is None else [y] for y in model.predict(records, errors="none")]


def make_approximate(results, **tolerances):
    """Return `results` with each record's outputs as a `pytest.approx`."""
    return [None if row is None else pytest.approx(row, **tolerances) for row in results]


def convert_to_float(cell):
    """Return the number that a caller who must pass one would make of `cell`, or None."""
    try:
        return None if "_" in str(cell) else float(cell)
    except (TypeError, ValueError):
        return None


def convert_typed_cell(cell, column):
    """Return the number of a cell, as a caller who knows the column's format would, or None."""
    if cell is None or not (column.decimal_separator or column.date_order or column.symbol):
        return convert_to_float(cell)
    try:
        return column.column_format.replace(missing_codes=[]).parse_number(cell)
    except ValueError:
        return None


def parse_outputs(cells):
    """Return the numbers in `cells`, or None if none is a number. A mixture fails the test."""
    numbers = [convert_to_float(cell) for cell in cells]
    if None not in numbers:
        return numbers
    assert set(numbers) == {None}
    return None


def quote_text(text, quote):
    return quote + text.replace(quote, quote * 2) + quote


def score_in_python(cases, directory):
    inputs = [
        (str(write_source(directory / f"m{index}.py", model.export("python"))), records)
        for index, (model, records) in enumerate(cases)
    ]
    flags = ["-I", "-S", "-W", "error::SyntaxWarning"]
    output = run_program(sys.executable, *flags, "-c", PYTHON_DRIVER, stdin=json.dumps(inputs))
    return json.loads(output)


def score_in_micropython(cases, directory):
    lines = [PYTHON_SCORE_FUNCTION, "nan = float('nan')", "inf = float('inf')"]
    for index, (model, records) in enumerate(cases):
        write_source(directory / f"m{index}.py", model.export("python"))
        lines.append(f"import m{index}")
        lines.append(f"print(json.dumps([score(m{index}.__dict__, row) for row in {records!r}]))")
    script = write_source(directory / "main.py", "\n".join(lines))
    output = run_program("micropython", "-X", "heapsize=64M", script)
    return [json.loads(line) for line in output.splitlines()]


def score_in_node(cases, directory):
    inputs = []
    for index, (model, records) in enumerate(cases):
        write_source(directory / f"m{index}.mjs", model.export("javascript"))
        inputs.append((f"./m{index}.mjs", [list(record.items()) for record in records]))
    driver = write_source(directory / "driver.mjs", NODE_DRIVER % json.dumps(inputs))
    return json.loads(run_program("node", driver))


def score_in_c(cases, directory, real_type="double"):
    results = []
    for model, records in cases:
        write_source(directory / "model.c", model.export("c", float=real_type == "float"))
        driver = C_DRIVER % {
            "records": format_c_records(Case(model, records), real_type),
            "real_type": real_type,
            "output_count": len(get_output_names(model)),
            "function": "model_predict_proba" if model.has_probabilities else "model_predict",
        }
        main = write_source(directory / "main.c", driver)
        run_program("gcc", *C_FLAGS, main, "-o", directory / "main", "-lm")
        results.append(list(map(_parse_c_line, run_program(directory / "main").splitlines())))
    return results


def format_c_records(case, real_type):
    """Return the initializers of the case's records, separated by commas."""
    columns = build_program(case.model).inputs
    return ",\n".join(_format_c_record(record, columns, real_type) for record in case.records)


def score_in_libreoffice(cases, directory, column_type=None):
    """Score in the exported sheet, with the records below it and its formulas filled down.

    If `column_type` is "text", numbers and dates stay text.
    """
    paths = [
        write_source(directory / f"{index}.csv", _build_sheet(*case, column_type))
        for index, case in enumerate(cases)
    ]
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    conversion_arguments = ["--convert-to", "fods", "--outdir", directory]
    run_program("soffice", profile, "--headless", LIBREOFFICE_FILTER, *conversion_arguments, *paths)
    return [
        _read_sheet_outputs(path.with_suffix(".fods"), *case) for path, case in zip(paths, cases)
    ]


def _format_c_record(record, columns, real_type):
    fields = [_format_c_field(record[column.name], column, real_type) for column in columns]
    return "{" + (",".join(fields) or "0") + "}"


def _format_c_field(cell, column, real_type):
    if column.has_numeric_type:
        number = convert_typed_cell(cell, column)
        if number is None or math.isnan(number):
            return f"({real_type})NAN"
        return f"({real_type}){'INFINITY' if math.isinf(number) else number.hex()}"
    if cell is None:
        return "NULL"
    return "(const char[]){" + "".join(f"'\\x{byte:x}'," for byte in str(cell).encode()) + "0}"


def _parse_c_line(line):
    status, *outputs = map(float, line.split())
    assert all(math.isnan(output) == (status != 0) for output in outputs)
    return outputs if status == 0 else None


def _build_sheet(model, records, column_type):
    sheet = model.export("excel")
    columns = build_program(model).inputs
    formulas = "\t".join(sheet.split("\n")[1].split("\t")[len(columns) :])
    for row_number, record in enumerate(records, 3):
        cells = [
            _format_sheet_text(record[column.name])
            if column_type == "text"
            else _format_sheet_cell(record[column.name], column)
            for column in columns
        ]
        sheet += "\t".join([*cells, _fill_down(formulas, row_number)]) + "\n"
    return sheet


def _format_sheet_cell(cell, column):
    """Return the cell as a user would have it: numbers and dates are not text."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "=TRUE()" if cell else "=FALSE()"
    if column.is_used_as_number or column.decimal_separator or not isinstance(cell, str):
        number = convert_typed_cell(cell.strip() if isinstance(cell, str) else cell, column)
        if number is not None and math.isfinite(number):
            return repr(number + SPREADSHEET_EPOCH_OFFSET if column.date_order else number)
    return _format_sheet_text(cell)


def _format_sheet_text(cell):
    """Return a formula whose value is the text of `cell`."""
    runs = [match[0] for match in re.finditer(r"[ -~]{1,200}|(.)\1*", str(cell), re.DOTALL)]
    parts = [
        quote_text(run, '"') if " " <= run[0] <= "~" else f"REPT(UNICHAR({ord(run[0])}),{len(run)})"
        for run in runs
    ]
    return "=" + ("&".join(parts) or '""')


def _fill_down(formulas, row_number):
    def replace_row(match):
        column_letters = match[1]
        return f"{column_letters}{row_number}" if column_letters else match[0]

    return re.sub(r'"[^"]*"|\b([A-Z]{1,3})2\b', replace_row, formulas)


def _read_sheet(path):
    """Return the rows of a flat OpenDocument sheet, with each cell as (text, value or None)."""
    rows = []
    for row_element in ElementTree.parse(path).iter(OPEN_DOCUMENT_TABLE + "table-row"):
        row = []
        for cell in row_element:
            text = "".join(cell.itertext()).strip()
            is_error = text.startswith(("#", "Err:"))
            value = None if is_error else cell.get(OPEN_DOCUMENT_OFFICE + "value")
            repeat_count = int(cell.get(OPEN_DOCUMENT_TABLE + "number-columns-repeated", 1))
            row += [(text, value)] * repeat_count
        rows.append(row)
    return rows


def _read_sheet_outputs(path, model, records):
    """Return each record's outputs, after checking the headings and any predicted labels."""
    header, _, *rows = _read_sheet(path)
    if model.threshold is not None:
        labels = [row[-1][0] for row in rows if row[-2][1] is not None]
        assert labels == [label for label in model.predict(records, errors="none") if label]
        header = header[:-1]
        rows = [row[:-1] for row in rows]

    input_names = [column.name for column in build_program(model).inputs]
    output_names = ["relative score"] if model.kind == "conditional" else get_output_names(model)
    headings = header[: len(input_names)] + header[-len(output_names) :]
    for name, (heading, _) in zip(input_names + output_names, headings):
        assert "".join(heading.split()) == "".join(name.split())
    return [parse_outputs([value for _, value in row[-len(output_names) :]]) for row in rows]
