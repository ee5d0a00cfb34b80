"""In a low MicroPython heap, a covariance stays in its file until `learn` or `save` needs it."""

import json

import pytest
from pytest import approx

import purelogit
from tests.runtimes.measure_growth import fit_rows, generate_rows
from tests.support.cli import get_output
from tests.support.paths import ROOT
from tests.support.runtimes import run_micropython

pytestmark = pytest.mark.external

ROWS = generate_rows(3, 6)
RECORD = {f"x{j}": 0.5 * j for j in range(1, 7)} | {"y": 1}
SCRIPT = """
import io, json, os, purelogit
from purelogit.core import json_reader
json_reader.SCORING_HEAP *= {reserve_factor}
def replace_file():
    with open("other.json") as source, open("model.json", "w") as destination:
        destination.write(source.read())
def rewrite_file(model):
    with open("model.json", "w") as file:
        model.save(file)
try:
    model = purelogit.load("model.json")
    {statements}
    print(json.dumps(model.learn({record}).coefficients))
except purelogit.DataError as error:
    print(json.dumps([error.diagnostic.code, model.probabilities({record})]))
"""


@pytest.fixture
def model(tmp_path):
    """The model in model.json. other.json has one of the same shape."""
    fit_rows(ROWS[:150]).save(tmp_path / "other.json")
    fitted = fit_rows(ROWS)
    fitted.save(tmp_path / "model.json")
    return fitted


def run_then_learn(statements, directory, is_heap_low=True):
    """Return the coefficients after `statements` and `learn`, or an error code and a prediction."""
    reserve_factor = 1000 if is_heap_low else 1
    script = SCRIPT.format(statements=statements, record=RECORD, reserve_factor=reserve_factor)
    return json.loads(get_output(run_micropython("-c", script, cwd=directory, library=ROOT)))


@pytest.mark.parametrize(
    "statements",
    [
        "pass",
        "model.save('model.json')",
        "model.save('model.json', compact=True)",
        "model.save('copy.json'); replace_file(); model = purelogit.load('copy.json')",
        "purelogit.load('other.json').save('model.json')",
        f"purelogit.load('model.json').learn({RECORD}).save('model.json')",
        "file = open('model.json'); model = purelogit.load(file); file.close(); replace_file()",
        "model = purelogit.load(io.StringIO(open('model.json').read())); os.remove('model.json')",
        "os.rename('model.json', 'a.json.tmp'); model = purelogit.load('a.json'); "
        "model.save('a.json', compact=True)",
    ],
)
def test_loaded_model_learns_from_its_own_covariance(statements, model, tmp_path):
    assert run_then_learn(statements, tmp_path) == approx(model.learn(RECORD).coefficients)


@pytest.mark.parametrize(
    "statements",
    [
        "replace_file()",
        "os.remove('model.json')",
        "rewrite_file(model); model = purelogit.load('model.json')",
    ],
)
def test_model_in_an_ample_heap_is_independent_of_its_file(statements, model, tmp_path):
    coefficients = run_then_learn(statements, tmp_path, is_heap_low=False)
    assert coefficients == approx(model.learn(RECORD).coefficients)


def test_truncating_the_file_in_a_low_heap_loses_only_the_covariance(model, tmp_path):
    assert run_then_learn("rewrite_file(model)", tmp_path)[0] == "model_file_changed"
    saved = purelogit.load(tmp_path / "model.json")
    assert saved.probabilities(RECORD) == approx(model.probabilities(RECORD))


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {"indent": 4, "sort_keys": True}])
def test_reformatted_file_is_saved_again_with_every_value(layout, model, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()), **layout))
    run_then_learn("model.save('model.json')", tmp_path)
    covariance = purelogit.load(path).covariance
    assert covariance == {term: approx(row) for term, row in model.covariance.items()}


@pytest.mark.parametrize(
    "statements",
    [
        "replace_file()",
        "os.remove('model.json')",
        "replace_file(); model.save('copy.json')",
        "replace_file(); purelogit.load('other.json').save('model.json')",
    ],
)
def test_changed_file_stops_learning_but_not_scoring(statements, model, tmp_path):
    expected = ["model_file_changed", approx(model.probabilities(RECORD))]
    assert run_then_learn(statements, tmp_path) == expected
    assert not (tmp_path / "copy.json").exists()


@pytest.mark.parametrize("vector", ['["a"]', "[null]", "[1.5x]", "[1e999]", str([1.0] * 22)])
def test_corrupt_covariance_is_reported_on_first_use(vector, model, tmp_path):
    path = tmp_path / "model.json"
    data = json.loads(path.read_text())
    data["scoring"]["root"][2] = "corrupt"
    path.write_text(json.dumps(data).replace('"corrupt"', vector))
    expected = ["invalid_model_file", approx(model.probabilities(RECORD))]
    assert run_then_learn("pass", tmp_path) == expected


def test_compact_file_cannot_learn(model, tmp_path):
    model.save(tmp_path / "model.json", compact=True)
    expected = ["no_covariance", approx(model.probabilities(RECORD))]
    assert run_then_learn("pass", tmp_path) == expected
