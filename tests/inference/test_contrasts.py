"""Contrasts and prediction intervals from a model's stored covariance."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import purelogit
from tests.support.cli import run_cli
from tests.support.diagnostics import assert_raises_code
from tests.support.patients import (
    ADDITIVE,
    OPTIONS_BY_CASE,
    PATIENTS_PATH,
    ROWS,
    add_age_in_months,
    fit_patients,
    row_samples,
)


@pytest.mark.slow
@given(row_samples, st.sampled_from([case for case in OPTIONS_BY_CASE if case != "imputed"]))
def test_contrast_of_two_levels_equals_refit_with_other_baseline(rows, case):
    model = fit_patients(rows, **OPTIONS_BY_CASE[case])
    refit = fit_patients(rows, baseline={"site": "b"}, **OPTIONS_BY_CASE[case])
    prefix = model.class_prefixes[-1]
    for level in "ac":
        term = f"{prefix}site[{level}]"
        expected = {
            "estimate": refit.coefficients[term],
            "std_error": refit.std_errors[term],
            "conf_low": refit.conf_low[term],
            "conf_high": refit.conf_high[term],
            "p_value": refit.p_values[term],
        }
        actual = model.contrast({term: 1, f"{prefix}site[b]": -1})
        assert actual == approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("multipliers", "code"),
    [
        ({}, "invalid_contrast"),
        (["age"], "invalid_contrast"),
        ({"height": 1}, "unknown_term"),
        ({"months": 1}, "dropped_term"),
        ({"age": float("nan")}, "not_finite"),
    ],
)
def test_invalid_contrast_is_rejected(multipliers, code):
    model = fit_patients(add_age_in_months(ROWS), formula="ill ~ age + months")
    with assert_raises_code(code):
        model.contrast(multipliers)


def test_penalized_model_has_no_contrasts():
    with assert_raises_code("penalized_model"):
        fit_patients(l2=1, **ADDITIVE).contrast({"age": 1})


def test_intervals_of_model_saved_without_covariance_suggest_a_refit(tmp_path):
    fit_patients(**ADDITIVE).save(tmp_path / "model.json", covariance=False)
    result = run_cli("predict", tmp_path / "model.json", PATIENTS_PATH, "--interval")
    assert result.status != 0
    assert result.stdout == ""
    assert "refit" in result.stderr
    with assert_raises_code("missing_covariance"):
        purelogit.load(tmp_path / "model.json").contrast({"age": 1})
