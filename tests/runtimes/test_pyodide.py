"""The wheel on Pyodide, under Node."""

import json
import zipfile
from xml.etree import ElementTree

import pytest

from tests.support.cli import get_output, run_process
from tests.support.diagnostics import fit_quietly
from tests.support.parallel import FORCE_WORKERS
from tests.support.paths import PENGUINS, ROOT
from tests.support.runtimes import (
    ESTIMATOR_CHECKS,
    JOB_CHECKS,
    RUNTIME_TESTS,
    assert_checks_passed,
    build_wheel,
    find_program,
    get_test_setting,
)
from tests.support.workbooks import build_workbook

SCRIPT = """
import json, runpy, sys, zipfile
from purelogit import plots
from purelogit.tables.sources import table_from
from pyodide.code import run_js

PENGUIN = '''{species: "Gentoo", island: "Biscoe", bill_length_mm: 55, bill_depth_mm: 17,
    flipper_length_mm: 230, body_mass_g: 6000, year: 2008}'''
purelogit.fit("penguins.csv", target="sex").save("model.json")
model = purelogit.load("model.json")
plots.roc(model, "penguins.csv").save("roc.svg")
rows = run_js(f"[{PENGUIN}, {{...{PENGUIN}, body_mass_g: null}}]").to_py()
dates = run_js("[2, 9, 4, 20].map(day => new Date(Date.UTC(1970, 0, day, 12)))").to_py()
date_table = table_from({"visit": dates})
date_model = purelogit.fit({"visit": dates * 10, "y": [0, 0, 1, 1] * 10}, auto=True, l2=1.0)
print(json.dumps({
    "dates": [date_table.infer_type("visit"), *date_table.parse_dates("visit").values],
    "date_scores": [date_model.probability({"visit": d}) for d in (dates[0], "1970-01-02 12:00")],
    "workbook": table_from("data.xlsx").names,
    "folds": purelogit.fit("penguins.csv", target="sex", cv=5, jobs=2).cv["folds"],
    "from_javascript": model.predict(rows, errors="none"),
    "platform": sys.platform,
    "summary": model.summary(),
    "probabilities": model.predict_proba("penguins.csv", errors="none"),
    "plot": open("roc.svg", encoding="utf-8").read(),
}))
zipfile.ZipFile("checks.zip").extractall()
sys.argv = [""]
for name in ("known_answers", "estimator_answers"):
    runpy.run_path(f"tests/runtimes/{name}.py", run_name="__main__")
"""


@pytest.mark.external
def test_wheel_fits_saves_loads_predicts_and_plots(tmp_path):
    pyodide_directory = get_test_setting("PURELOGIT_TEST_PYODIDE")
    (tmp_path / "script.py").write_text(FORCE_WORKERS + SCRIPT)
    (tmp_path / "data.xlsx").write_bytes(build_workbook([["x", "y"], [1, 0]]).read())
    with zipfile.ZipFile(tmp_path / "checks.zip", "w") as archive:
        for path in [*RUNTIME_TESTS.glob("*_answers.py"), *RUNTIME_TESTS.glob("*.json")]:
            archive.write(path, path.relative_to(ROOT))
    command = [find_program("node"), RUNTIME_TESTS / "run_pyodide.mjs", pyodide_directory]
    command += [build_wheel(tmp_path), "script.py", PENGUINS, "checks.zip", "data.xlsx"]
    process = run_process(command, tmp_path)
    assert_checks_passed(process, JOB_CHECKS[None] + ESTIMATOR_CHECKS)

    results = json.loads(get_output(process).splitlines()[0])
    model = fit_quietly(PENGUINS, "sex")
    assert results["platform"] == "emscripten"
    assert results["folds"] == 5  # fitted serially, since Pyodide has no processes
    assert results["from_javascript"] == ["male", None]
    assert results["dates"] == ["date", 1.5, 8.5, 3.5, 19.5]
    assert results["date_scores"][0] == results["date_scores"][1]
    assert results["workbook"] == ["x", "y"]
    assert results["summary"] == model.summary()
    assert results["probabilities"] == [
        None if probabilities is None else pytest.approx(probabilities, abs=1e-9)
        for probabilities in model.predict_proba(PENGUINS, errors="none")
    ]
    assert ElementTree.fromstring(results["plot"]).tag.endswith("svg")
