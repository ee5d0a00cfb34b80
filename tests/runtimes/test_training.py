"""`train_model` on MicroPython: its heap, its single precision, and the manual's programs."""

import json
import re

import pytest
from pytest import approx

import purelogit
from tests.support.cli import get_output
from tests.support.gestures import build_records, draw_classes
from tests.support.paths import ROOT
from tests.support.runtimes import run_micropython, write_bundle

pytestmark = pytest.mark.external

HEAP_KB = 190
# The rows are lists of floats, which take 110 KB, and they are in the heap while the model scores.
LISTS_SCRIPT = """
import random, sys
import purelogit

random.seed(1)
y = [i // 50 for i in range(200)]
X = [[3 * random.random() + (j % 4 == label) for j in range(12)] for label in y]
model = purelogit.train_model(X, y, l2=float(sys.argv[1]))
model.save("model.json")

row = {f"x{j + 1}": X[0][j] for j in range(12)}
assert model.predict([row]) == [0] and len(model.coefficients) >= 39
print(model.probabilities(row))
del X
model = purelogit.load("model.json")
print(model.probabilities(row))
model.learn(dict(row, y=0)).save("model.json")
"""
PREDICTION_SCRIPT = """
import json, purelogit

with open("data.json") as file:
    X, y, l2, records = json.load(file)
purelogit.train_model(X, y, l2).save("model.json")
print(json.dumps(purelogit.load("model.json").predict_proba(records)))
"""


@pytest.fixture
def run_script(tmp_path):
    """A function that runs a script as main.py beside the `fit` bundle, and returns its output."""
    write_bundle(tmp_path / "lib", "fit")

    def run_main(script, *arguments, **options):
        (tmp_path / "main.py").write_text(script, encoding="utf-8")
        process = run_micropython("main.py", *arguments, cwd=tmp_path, library="lib", **options)
        return get_output(process)

    return run_main


@pytest.mark.parametrize("heap_kb", [HEAP_KB - 4, HEAP_KB])
@pytest.mark.parametrize("l2", ["0", "1"])
def test_trains_saves_loads_and_learns_in_its_heap_budget(l2, heap_kb, run_script, tmp_path):
    trained, loaded = map(json.loads, run_script(LISTS_SCRIPT, l2, heap_kb=heap_kb).splitlines())
    assert trained == approx(loaded)
    assert trained[0] == max(trained)
    assert purelogit.load(tmp_path / "model.json").n_obs == 201


def assert_three_decimals(X, y, l2, run_script, directory):
    """Assert that single precision predicts as CPython does, and saves a file that does too."""
    records = build_records(X[:: len(X) // 50])
    (directory / "data.json").write_text(json.dumps([X, y, l2, records]))
    actual = json.loads(run_script(PREDICTION_SCRIPT, precision="single"))
    rows = purelogit.train_model(X, y, l2).predict_proba(records)
    expected = [approx(row, abs=5e-4) for row in rows]
    assert actual == expected
    assert purelogit.load(directory / "model.json").predict_proba(records) == expected


@pytest.mark.parametrize(
    ("shape", "distance", "l2"),
    [
        ((200, 12, 4), 0.7, 0),
        ((200, 12, 4), 4, 1),
        ((200, 12, 4), 4, 1e-3),
        ((100, 5, 2), 1, 0),
        ((10_000, 2, 2), 1, 0),
    ],
)
def test_single_precision_agrees_to_three_decimals(shape, distance, l2, run_script, tmp_path):
    assert_three_decimals(*draw_classes(*shape, distance), l2, run_script, tmp_path)


@pytest.mark.parametrize("l2", [0, 1])
def test_single_precision_with_integer_times_and_collinear_columns(l2, run_script, tmp_path):
    X, y = draw_classes(150, 1, 3)
    X = [[a, 1_700_000_001 + round(i + 500 * a * a), 2 * a + 1, 5.5] for i, [a] in enumerate(X)]
    assert_three_decimals(X, y, l2, run_script, tmp_path)


def read_manual_blocks(language):
    """Return the text of each code block in `language` on the page about microcontrollers."""
    page = (ROOT / "docs/microcontrollers.md").read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", page, flags=re.DOTALL)


def test_classifier_of_the_manual_runs_in_its_heap_budget(run_script, tmp_path):
    X, y = draw_classes(200, 12, 4, distance=2)
    records = build_records(X)
    rows = [[*records[0], "gesture"], *([*row, "abcd"[label]] for row, label in zip(X, y))]
    (tmp_path / "gestures.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
    (tmp_path / "classifier.py").write_text(read_manual_blocks("python")[0], encoding="utf-8")
    script = f"""
import classifier
row = {records[0]}
for _ in range(20):
    classifier.learn_gesture(row, "a")
print(*classifier.classify_gesture(row))
"""
    assert run_script(script, heap_kb=HEAP_KB).split()[0] == "a"


@pytest.mark.parametrize("precision", ["double", "single", "esp8266"])
def test_programs_of_the_manual_survive_a_reboot(precision, run_script, tmp_path):
    classifier, main = read_manual_blocks("python")
    header, *examples = read_manual_blocks("text")[0].splitlines()
    lines = [header]
    for example in examples:
        *cells, gesture = example.split(",")
        for i in range(50):
            noisy = [float(cell) * (0.7 + i * (j + 3) % 13 / 20) for j, cell in enumerate(cells)]
            lines.append(",".join([*map(str, noisy), gesture]))
    (tmp_path / "classifier.py").write_text(classifier, encoding="utf-8")
    (tmp_path / "gestures.csv").write_text("\n".join(lines) + "\n")

    first_boot = run_script(main, precision=precision, heap_kb=HEAP_KB).split()
    (tmp_path / "gestures.csv").unlink()
    second_boot = run_script(main, precision=precision, heap_kb=HEAP_KB).split()
    assert first_boot[0] == second_boot[0] == "shake"
    assert float(first_boot[1]) < float(second_boot[1])
    assert purelogit.load(tmp_path / "model.json").n_obs == 152
