"""Ordinal and conditional models once they are fitted: predicting, explaining, saving, loading."""

import json
import math

import pytest
from pytest import approx

import purelogit
from tests.support.cli import get_output
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.runtimes import run_micropython, write_bundle
from tests.support.saved_models import ABSENT, FIXTURES, load_with_field, reload_model

# With one indicator and two ordered classes, the fitted probabilities are the proportions.
TWO_GRADES = {"x": [0] * 4 + [1] * 4, "y": list("zzzazaaa")}
# In three of the four pairs the row with x = 1 is the case, so the odds ratio is 3.
PAIRS = {"pair": [1, 1, 2, 2, 3, 3, 4, 4], "x": [1, 0] * 4, "y": [1, 0] * 3 + [0, 1]}
FIXTURE_NAMES = ["ordinal", "ordinal_centered", "conditional"]
RECORD = {"age": 47, "dose": 1.5, "arm": "sham", "base": -0.25, "year": 2013}


def load_fixture(name):
    return purelogit.load(FIXTURES / f"v3/{name}.json")


def compute_raw_score(model):
    """Return xβ plus the offset for RECORD, from the reported coefficients."""
    columns = RECORD | {"arm[sham]": 1, "I(year^2)": RECORD["year"] ** 2}
    score = sum(value * columns.get(term, 0) for term, value in model.coefficients.items())
    return score + (RECORD["base"] if model.design.offset else 0)


@pytest.mark.parametrize("name", ["ordinal", "ordinal_centered"])
def test_cumulative_probabilities_follow_from_the_reported_coefficients(name):
    model = load_fixture(name)
    assert model.design.is_centered == (name == "ordinal_centered")
    assert model.classes == ["low", "mid", "high"]
    assert model.terms[:2] == ["low|mid", "mid|high"]
    [[low, mid, high]] = model.predict_proba([RECORD])
    log_odds = [math.log(low / (mid + high)), math.log((low + mid) / high)]
    expected = [model.coefficients[term] - compute_raw_score(model) for term in model.terms[:2]]
    assert log_odds == approx(expected, abs=1e-9)


def test_ordinal_model_predicts_the_most_probable_class_in_the_stated_order():
    model = fit_quietly(TWO_GRADES, model="ordinal", order=["z", "a"])
    rows = [{"x": 0}, {"x": 1}, {"x": None}]
    expected = [approx([0.75, 0.25]), approx([0.25, 0.75]), None]
    assert model.predict_proba(rows, errors="none") == expected
    assert model.predict(rows, errors="none") == ["z", "a", None]


def test_conditional_model_predicts_a_relative_score_without_the_strata_column():
    model = fit_quietly(PAIRS, target="y", strata="pair")
    assert model.predict([{"x": 0}, {"x": 2}]) == approx([0, 2 * math.log(3)])
    assert model.predict({"x": [0, 2]}) == approx([0, 2 * math.log(3)])


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_contributions_and_average_score_sum_to_the_score(name):
    model = load_fixture(name)
    contributions = model.explain(RECORD)
    assert set(contributions) == set(model.design.columns)
    assert [model.average_score() + sum(contributions.values())] == approx(model.scores(RECORD))


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_saved_covariance_gives_the_reported_standard_errors(name):
    model = load_fixture(name)
    covariance = model.covariance
    assert list(covariance) == list(model.coefficients)
    for term, std_error in model.std_errors.items():
        assert math.sqrt(covariance[term][term]) == approx(std_error)
        assert model.contrast({term: 2})["std_error"] == approx(2 * std_error)


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_model_without_covariance_predicts_the_same(name):
    model = load_fixture(name)
    compact = reload_model(model, covariance=False)
    assert compact.scores(RECORD) == model.scores(RECORD)
    assert list(compact.parameters.thresholds) == list(model.parameters.thresholds)


@pytest.mark.parametrize(
    ("name", "method", "arguments", "code"),
    [
        ("ordinal", "probability", [RECORD], "no_positive_class"),
        ("ordinal", "learn", [RECORD | {"grade": "low"}], "learning_unsupported"),
        ("ordinal", "explain", [RECORD, "low"], "unexpected_label"),
        ("conditional", "probability", [RECORD], "no_positive_class"),
        ("conditional", "probabilities", [RECORD], "no_probabilities"),
        ("conditional", "predict_proba", [[RECORD]], "no_probabilities"),
        ("conditional", "learn", [RECORD | {"cured": 1}], "learning_unsupported"),
    ],
)
def test_method_that_does_not_apply_is_rejected(name, method, arguments, code):
    with assert_raises_code(code):
        getattr(load_fixture(name), method)(*arguments)


@pytest.mark.parametrize("name", ["ordinal", "conditional"])
def test_decision_threshold_is_rejected(name):
    with assert_raises_code("threshold_requires_binary_model"):
        load_fixture(name).predict([RECORD], threshold=0.5)


@pytest.mark.parametrize(
    ("name", "field_path", "value", "field"),
    [
        ("ordinal", ["fit", "coefficients", "low|mid"], ABSENT, "fit.coefficients"),
        ("ordinal", ["fit", "coefficients", "low|mid"], 99.0, "fit.coefficients"),
        ("ordinal", ["fit", "coefficients", "intercept"], 0.0, "fit.coefficients"),
        ("ordinal", ["labels"], ["high", "mid", "low"], "fit.coefficients"),
        ("ordinal", ["fit", "model"], "logistic", "fit.coefficients"),
        ("ordinal", ["fit", "model"], "conditional", "fit.model"),
        ("ordinal_centered", ["scoring", "thresholds"], ABSENT, "scoring.thresholds"),
        ("ordinal_centered", ["scoring", "thresholds"], [0.0], "scoring.thresholds"),
        ("ordinal_centered", ["scoring", "thresholds"], [1.0, 0.0], "scoring.thresholds"),
        ("ordinal_centered", ["scoring", "thresholds"], [1.0, 1.0], "scoring.thresholds"),
        ("conditional", ["fit", "model"], "logistic", "fit.coefficients"),
        ("conditional", ["fit", "threshold"], 0.5, "fit.threshold"),
    ],
    ids=lambda part: "absent" if part is ABSENT else str(part),
)
def test_inconsistent_file_is_rejected(name, field_path, value, field):
    with assert_raises_code("invalid_model_file") as caught:
        load_with_field(f"v3/{name}.json", field_path, value)
    assert caught.value.diagnostic.details["cause"].details["field"].endswith(field)


@pytest.mark.external
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("single", 1e-5)])
@pytest.mark.parametrize("form", ["directory", "file"])
@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_model_is_saved_again_and_scored_on_micropython(name, form, precision, tolerance, tmp_path):
    model = load_fixture(name)
    model.save(tmp_path / "model.json")
    method = "predict_proba" if model.has_probabilities else "predict"
    script = f"""
import purelogit
purelogit.load("model.json").save("copy.json")
print(purelogit.load("copy.json").{method}([{RECORD}])[0])
"""
    library = write_bundle(tmp_path / "lib", "learn", form)
    process = run_micropython("-c", script, cwd=tmp_path, library=library, precision=precision)
    [expected] = getattr(model, method)([RECORD])
    assert json.loads(get_output(process)) == approx(expected, rel=tolerance)
    std_error = purelogit.load(tmp_path / "copy.json").contrast({"age": 1})["std_error"]
    assert std_error == approx(model.std_errors["age"], rel=tolerance)
