"""Files in format version 2 load, score as they did when saved, and are validated."""

import json

import pytest
from pytest import approx

import purelogit
from purelogit import DataError
from tests.support.diagnostics import assert_raises_code
from tests.support.saved_models import (
    ABSENT,
    FIXTURES,
    iter_field_paths,
    load_with_field,
    read_fixture,
    reload_model,
    save_to_string,
)

# For each file, some raw rows with the scores that they had when it was saved.
SCORED_ROWS = json.loads((FIXTURES.parent / "format_2_scores.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", SCORED_ROWS)
def test_fixture_scores_as_recorded(name):
    model = purelogit.load(FIXTURES / "v2" / name)
    for row, expected in SCORED_ROWS[name]:
        if expected is None:
            with pytest.raises(DataError):
                model.scores(row)
        else:
            assert model.scores(row) == approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", SCORED_ROWS)
def test_saving_a_fixture_again_preserves_it(name):
    model = purelogit.load(FIXTURES / "v2" / name)
    assert reload_model(model).to_dict() == model.to_dict()
    assert json.loads(save_to_string(model))["scoring"] == read_fixture(f"v2/{name}")["scoring"]


def test_model_fitted_under_a_prior_keeps_its_standard_errors():
    model = purelogit.load(FIXTURES / "v2/prior.json")
    term = model.separated[0]
    assert model.contrast({term: 1})["std_error"] == approx(model.std_errors[term])
    assert "Weak prior" in model.summary()


def test_absent_statistic_is_none():
    assert load_with_field("v2/study.json", ["fit", "aic"], ABSENT).aic is None


def test_model_saved_without_covariance_scores_but_cannot_learn():
    model = purelogit.load(FIXTURES / "v2/multinomial.json")
    compact = reload_model(model, covariance=False)
    row = SCORED_ROWS["multinomial.json"][0][0]
    assert compact.scores(row) == model.scores(row)
    with assert_raises_code("no_covariance"):
        compact.learn(row)


@pytest.mark.parametrize(
    ("name", "field_path", "value", "field", "expected"),
    [
        ("study", ["scoring", "means"], [0.0], "scoring.means", None),
        ("study", ["scoring", "df"], 0, "scoring.df", "positive number"),
        ("study", ["scoring", "root", 0], [1.0] * 99, "scoring.root[0]", None),
        ("study", ["fit", "auc"], "high", "fit.auc", "optional number"),
        ("study", ["fit", "threshold"], 2, "fit.threshold", None),
        ("study", ["fit", "cv"], {"folds": 3}, "fit.cv.n_obs", "number"),
        ("study", ["design", "terms", 1], [], "design.terms", None),
        ("study", ["design", "terms", 1, 0, "kind"], "x", "design.terms[1][0].kind", None),
        ("study", ["scoring", "dependencies"], [[99, 0, []]], "scoring.dependencies[0][0]", None),
        ("linear", ["response", "power"], 0, "response.power", "an integer from 1 to 99"),
    ],
)
def test_error_names_the_invalid_field(name, field_path, value, field, expected):
    with assert_raises_code("invalid_model_file") as caught:
        load_with_field(f"v2/{name}.json", field_path, value)
    details = caught.value.diagnostic.details["cause"].details
    assert details["field"] == field
    assert expected in (None, details["expected"])


def test_error_gives_the_actual_and_expected_length():
    length = len(read_fixture("v2/study.json")["scoring"]["means"])
    with assert_raises_code("invalid_model_file") as caught:
        load_with_field("v2/study.json", ["scoring", "means", 0], ABSENT)
    details = caught.value.diagnostic.details["cause"].details
    assert (details["actual"], details["expected"]) == (f"has length {length - 1}", length)


def select_representative_paths(data):
    """Return the field paths of `data`, with only the first item of each deeply nested list."""
    return [
        path
        for path in iter_field_paths(data)
        if not any(type(key) is int and key > 0 for key in path[3:])
        if path[0] != "fit" or len(path) < 3
    ]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("auto.json", marks=pytest.mark.slow),
        pytest.param("study.json", marks=pytest.mark.slow),
        "marks.json",
    ],
)
def test_changing_one_field_raises_only_data_error(name):
    failures = []
    for field_path in select_representative_paths(read_fixture(f"v2/{name}")):
        for value in (ABSENT, None, -1, "other", []):
            try:
                model = load_with_field(f"v2/{name}", field_path, value)
                assert model.summary()
                model.explain(SCORED_ROWS[name][0][0])
            except DataError:
                pass
            except Exception as error:
                failures.append((field_path, value, error))
    assert failures == []
