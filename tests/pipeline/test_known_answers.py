"""Fits against independently computed results. Each case names its oracle."""

import json
from pathlib import Path

import pytest

from tests.support.approximation import to_approx
from tests.support.cli import run_cli
from tests.support.diagnostics import fit_quietly, get_note_codes
from tests.support.paths import HARD_CASES_DIRECTORY, HARD_DATA_DIRECTORY, TRIAL

HARD_CASES = sorted(HARD_CASES_DIRECTORY.glob("*.json"))
R_CASES = json.loads((Path(__file__).parent / "known/answers.json").read_text(encoding="utf-8"))


def assert_statistics(actual, expected, tolerance):
    """Nothing is dropped or separated unless `expected` says so, and a zero is exact."""
    for key, value in {"dropped": [], "separated": [], **expected}.items():
        if key == "subset":  # only some terms of each statistic, where null means no value
            for name, values in value.items():
                subset = {term: actual[name][term] for term in values}
                assert subset == to_approx(values, rel=tolerance, abs=0), name
            continue
        if not isinstance(value, str | list):
            # A confidence limit can be near 0, and a p-value magnifies the error of its statistic.
            absolute = tolerance if key.startswith("conf_") else 0
            relative = 100 * tolerance if "p_value" in key else tolerance
            value = pytest.approx(value, rel=relative, abs=absolute)
        assert actual[key] == value, key


@pytest.mark.parametrize("path", HARD_CASES, ids=lambda path: path.stem)
def test_hard_case(path):
    case = json.loads(path.read_text(encoding="utf-8"))
    data_path = str(HARD_DATA_DIRECTORY / case["data"])
    result = run_cli("fit", data_path, *case["args"], "--json")
    if "error" in case["expect"]:
        assert (result.status, result.stdout) == (2, "")
        message = result.stderr.replace(data_path, "")
        assert all(word in message for word in case["expect"]["error"]), message
    else:
        assert result.status == 0, result.stderr
        assert_statistics(json.loads(result.stdout), case["expect"], case["rtol"])


def format_case_id(case):
    options = dict(case["options"])
    return "-".join([options.pop("formula").replace(" ", ""), *options])


@pytest.mark.parametrize("case", R_CASES, ids=format_case_id)
def test_fit_agrees_with_r(case):
    weight_options = {"weights_are": "counts"} if "weights" in case["options"] else {}
    model = fit_quietly(TRIAL, **case["options"], **weight_options)
    assert set(get_note_codes(model)) <= {"too_few_clusters"}
    assert model.terms == list(case["expect"]["coefficients"])
    assert_statistics(model.to_dict(), case["expect"], 1e-6)
