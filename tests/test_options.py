"""Validation of the options, and their documentation in `help(fit)`."""

import math
from dataclasses import FrozenInstanceError
from pathlib import Path

import pytest

import purelogit
from purelogit.options import FitOptions, ModelType, ReadOptions, get_schemas, parse_options
from tests.support.diagnostics import assert_raises_code, get_suggested_options

TABLE = {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("firth", "no"),
        ("robust", 2),
        ("skip", "1"),
        ("skip", -1),
        ("header", "no"),
        ("jobs", 0),
        ("cv", 1),
        ("cv", 2.5),
        ("seed", "a"),
        ("min_count", -1),
        ("l1", -1),
        ("l2", math.inf),
        ("l2", "strong"),
        ("l2", 10**400),
        ("threshold", 10**400),
        ("threshold", 50),
        ("threshold", math.nan),
        ("model", "probit"),
        ("ci", "exact"),
        ("weights_are", "heavy"),
        ("weights", ["x"]),
        ("baseline", "x=1"),
        ("formula", 3),
        ("table", "table.pdf"),
        ("separator", "ab"),
        ("decimal", ";"),
        ("drop_lines", ["2"]),
        ("not_missing", ""),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_value_is_rejected_by_name(name, value):
    with assert_raises_code("invalid_option") as caught:
        purelogit.fit(TABLE, **{name: value})
    assert get_suggested_options(caught.value.diagnostic) == {name: None}


def test_unknown_option_raises_type_error():
    with pytest.raises(TypeError, match="penalty"):
        purelogit.fit(TABLE, penalty=1)


def test_export_flag_must_be_a_boolean():
    with assert_raises_code("invalid_option"):
        purelogit.fit(TABLE).export("c", float="no")


def test_fit_intercept_must_be_a_boolean():
    with assert_raises_code("invalid_option"):
        purelogit.LogisticRegression(fit_intercept="no").fit([[1], [2], [3], [4]], TABLE["y"])


def test_evaluate_requires_a_model():
    with pytest.raises(TypeError, match="Model"):
        purelogit.evaluate("model.json", TABLE)


def test_values_are_normalized():
    values = {"features": "x", "exclude": iter([1, "b"]), "l2": "2", "model": "linear", "cv": None}
    options = parse_options(FitOptions, values)
    expected = FitOptions(features=("x",), exclude=("1", "b"), l2=2.0, model=ModelType.LINEAR)
    assert vars(options) == vars(expected)
    assert parse_options(FitOptions, {"table": Path("out.MD")}).table == "out.MD"
    read_options = parse_options(ReadOptions, {"separator": "tab", "missing": -9})
    assert vars(read_options) == vars(ReadOptions(separator="\t", missing=(-9,)))


def test_options_are_immutable():
    with pytest.raises(FrozenInstanceError):
        FitOptions().firth = True


@pytest.mark.parametrize(
    ("values", "strengths", "should_standardize"),
    [
        ({}, (0.0, 0.0), False),
        ({"standardize": True}, (0.0, 0.0), False),
        ({"l2": 2}, (0.0, 2.0), False),
        ({"l1": "auto"}, (None, 0.0), True),
        ({"auto": True}, (0.0, None), False),
        ({"auto": True, "formula": "y ~ x"}, (0.0, None), True),
        ({"auto": True, "l1": 1}, (1.0, 0.0), False),
    ],
)
def test_penalty_defaults(values, strengths, should_standardize):
    options = parse_options(FitOptions, values)
    assert (options.l1_strength, options.l2_strength) == strengths
    assert options.should_standardize == should_standardize


@pytest.mark.parametrize(
    "values",
    [
        {"formula": "y ~ x", "target": "y"},
        {"formula": "y ~ x", "features": ["x"]},
        {"model": "linear", "firth": True},
        {"model": "linear", "trials": "x"},
        {"positive": 1, "trials": "x"},
        {"no_intercept": True, "table": "table.md"},
        {"ci": "profile", "cluster": "x"},
        {"l2": 1, "firth": True},
        {"l1": 1, "tests": True},
        {"auto": True, "robust": True},
        {"l2": 1, "cluster": "x"},
    ],
    ids="-".join,
)
def test_conflict_names_both_options(values):
    with assert_raises_code("conflicting_options") as caught:
        parse_options(FitOptions, values)
    assert set(values) <= set(get_suggested_options(caught.value.diagnostic))


@pytest.mark.parametrize(
    ("values", "alternative"),
    [({"model": "linear", "trials": "x"}, "weights"), ({"l2": 1, "cluster": "x"}, "cv")],
)
def test_conflict_suggests_the_alternative(values, alternative):
    with assert_raises_code("conflicting_options") as caught:
        parse_options(FitOptions, values)
    assert alternative in get_suggested_options(caught.value.diagnostic)


def test_help_lists_every_option():
    for name in get_schemas(FitOptions) | get_schemas(ReadOptions):
        assert f"\n    {name} (" in purelogit.fit.__doc__
