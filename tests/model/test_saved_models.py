"""Saving and loading, and files in format version 1."""

import copy
import json
import os
import pickle

import pytest

import purelogit
from purelogit import DataError
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.paths import TRIAL
from tests.support.saved_models import (
    ABSENT,
    FIXTURES,
    iter_field_paths,
    load_with_field,
    read_fixture,
    save_to_string,
)

RECORD = {"age": 47, "dose": 1.5, "site": "north", "arm": "sham", "stage": 9, "base": -0.25}

# The options that each version 1 fixture was fitted with.
FIT_OPTIONS = {
    "binary": {"formula": "cured ~ age * arm + site + log(dose)", "cv": 3},
    "grouped": {"formula": "k ~ C(stage) + I(dose^2)", "trials": "n", "offset": "base"},
    "firth": {"formula": "cured ~ age + arm", "firth": True, "ci": "profile"},
    "multinomial": {"formula": "grade ~ age + arm", "weights": "w", "weights_are": "counts"},
    "lasso": {"formula": "grade ~ age + site", "l1": 2.0, "standardize": True},
    "linear": {"formula": "score ~ age + arm:dose", "model": "linear", "cluster": "ward"},
}
# R's predictions for RECORD, from glm, brglm2, nnet, glmnet and lm.
R_PREDICTIONS = {
    "binary": [0.50408777, 0.49591223],
    "grouped": [0.52258238, 0.47741762],
    "firth": [0.60549028, 0.39450972],
    "multinomial": [0.40550362, 0.21263712, 0.38185925],
    "lasso": [0.43450333, 0.23207675, 0.33341992],
    "linear": [10.598492],
}


def predict_record(model):
    return model.predict([RECORD]) if model.kind == "linear" else model.probabilities(RECORD)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("name", FIT_OPTIONS)
def test_version_1_file_predicts_as_r_does(name):
    model = purelogit.load(FIXTURES / f"v1/{name}.json")
    assert predict_record(model) == pytest.approx(R_PREDICTIONS[name], rel=1e-6)
    summary = model.summary()
    assert all(term in summary for term, value in model.coefficients.items() if value)
    assert model.statistics.items() >= read_fixture(f"v1/{name}.json")["fit"].items()


@pytest.mark.parametrize("name", FIT_OPTIONS)
def test_round_trip_is_exact(name, path):
    model = purelogit.fit(TRIAL, **FIT_OPTIONS[name])
    model.save(path)
    for restored in (purelogit.load(path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert restored.to_dict() == model.to_dict()
        assert restored.summary() == model.summary()
        assert restored.predict(TRIAL) == model.predict(TRIAL)
        assert predict_record(restored) == predict_record(model)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"x": [1, 2, 3, 4], "twice": [2, 4, 6, 8], "y": [False, False, True, True]}, {}),
        ({'é "\\\n名': ["a/b", "[c]"] * 4, "y": ["ü", "ü", "1/2", "1/2"] * 2}, {}),
        ({"intercept": [1, 2, 3, 4, 5, 6], "y": list("pqrpqr")}, {"positive": "q"}),
        ({"x": [1, 2, 3, 4, 5, 6], "one": [1] * 6, "y": list("pqrpqr")}, {}),
        ({"x": [1, 2], "y": [3, 5]}, {"model": "linear"}),
        ({"x": [1, 2, 3], "y": [5, 5, 5]}, {"model": "linear"}),
    ],
)
def test_degenerate_model_round_trips(table, options, path):
    model = fit_quietly(table, **options)
    model.save(path)
    loaded = purelogit.load(path)
    assert loaded.to_dict() == model.to_dict()
    assert loaded.summary() == model.summary()
    assert loaded.predict(table) == model.predict(table)


def test_training_rows_are_not_saved(path):
    table = {"x": [731234, 2, 3, 4] * 3, "who": ["ann", "bob", "cyd"] * 4, "y": [1, 0, 1, 0] * 3}
    purelogit.fit(table, model="linear", cluster="who").save(path)
    text = path.read_text(encoding="utf-8")
    assert "731234" not in text
    assert "bob" not in text


@pytest.mark.parametrize("function_name", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_write_leaves_only_the_old_file(function_name, error, path, monkeypatch):
    def raise_error(*_):
        raise error

    path.write_text("old")
    monkeypatch.setattr(os, function_name, raise_error)
    with pytest.raises(type(error)):
        purelogit.load(FIXTURES / "v1/binary.json").save(path)
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        pytest.param(b"", "invalid_json", id="empty"),
        pytest.param(b"x,y\n1,0\n", "invalid_json", id="table"),
        pytest.param(b"[1]", "not_a_model_file", id="list"),
        pytest.param(b"{}", "not_a_model_file", id="other JSON"),
        pytest.param(b"\xff\xfe", "invalid_json", id="not UTF-8"),
        pytest.param(b"[" * 100_000, "invalid_json", id="deeply nested"),
        pytest.param(pickle.dumps({"a": 1}), "invalid_json", id="pickle"),
    ],
)
def test_other_file_is_rejected(content, code, path):
    path.write_bytes(content)
    with assert_raises_code(code) as caught:
        purelogit.load(path)
    assert caught.value.diagnostic.details["file"] == str(path)


def test_truncated_file_is_rejected(path):
    content = (FIXTURES / "v1/firth.json").read_bytes().rstrip()
    for size in range(1, len(content), 97):
        path.write_bytes(content[:size])
        with assert_raises_code("invalid_json"):
            purelogit.load(path)


def test_newer_format_version_is_rejected(path):
    path.write_text(json.dumps({"format": "purelogit model", "version": 4}))
    with assert_raises_code("unsupported_format_version") as caught:
        purelogit.load(path)
    assert caught.value.diagnostic.details["version"] == 4


@pytest.mark.slow
@pytest.mark.parametrize("name", ["v1/binary.json", "v1/grouped.json", "v1/multinomial.json"])
def test_changing_one_field_is_rejected_or_preserves_predictions(name):
    """The exceptions are a valid new coefficient or offset."""
    expected = predict_record(purelogit.load(FIXTURES / name))
    failures = []
    for field_path in iter_field_paths(read_fixture(name)):
        for value in (ABSENT, None, True, -1, 1e308, float("nan"), "other", [], [[]], {}):
            try:
                model = load_with_field(name, field_path, value)
                assert model.summary()
                assert json.dumps(model.to_dict(), allow_nan=False)
                is_new_coefficient = "coefficients" in field_path and value in (-1, 1e308)
                if not is_new_coefficient and field_path[-1] != "offset":
                    assert predict_record(model) == expected
            except DataError:
                pass
            except Exception as error:
                failures.append((field_path, value, error))
    assert failures == []


@pytest.mark.parametrize(
    ("name", "field_path", "value", "field"),
    [
        ("binary", ["version"], 0, "version"),
        ("binary", ["labels"], ["1", "1"], "labels"),
        ("binary", ["labels"], ["0", "1", "2"], "fit.coefficients"),
        ("binary", ["fit", "model"], "linear", "fit.model"),
        ("binary", ["fit", "method"], "guess", "fit.method"),
        ("binary", ["fit", "coefficients", "age"], ABSENT, "fit.coefficients"),
        ("binary", ["fit", "coefficients", "age"], "0.5", "fit.coefficients"),
        ("binary", ["fit", "coefficients", "age"], float("inf"), "fit.coefficients"),
        ("binary", ["fit", "coefficients", "age"], 10**310, "fit.coefficients"),
        ("binary", ["fit", "coefficients", "height"], 0.5, "fit.coefficients"),
        ("binary", ["fit", "p_values", "age"], ABSENT, "fit.p_values"),
        ("binary", ["fit", "separated"], ["height"], "fit.separated"),
        ("binary", ["design", "levels", "site"], ["east", "hill"], "design.terms"),
        ("binary", ["design", "levels", "arm"], ["drug", "other", "sham"], "design.terms"),
        ("binary", ["design", "terms", 1], ABSENT, "fit.coefficients"),
        ("binary", ["design", "terms", 1, 0, "transform"], "__import__", "design.terms[1][0]"),
        ("multinomial", ["labels"], ["low", "high", "mid"], "fit.coefficients"),
        ("multinomial", ["fit", "method"], "penalized", "fit.coefficients"),
        ("linear", ["labels"], ["0", "1"], "fit.model"),
    ],
    ids=lambda part: "absent" if part is ABSENT else str(part)[:30],
)
def test_inconsistent_file_is_rejected(name, field_path, value, field):
    with assert_raises_code("invalid_model_file") as caught:
        load_with_field(f"v1/{name}.json", field_path, value)
    assert caught.value.diagnostic.details["cause"].details["field"].startswith(field)


def test_changing_the_result_of_to_dict_changes_no_model():
    model = purelogit.load(FIXTURES / "v2/study.json")
    saved_text = save_to_string(model)
    data = model.to_dict()
    data["coefficients"].clear()
    data["classes"].reverse()
    data["influential"][0].clear()
    assert save_to_string(model) == saved_text
    assert model.classes != data["classes"]
