"""Joint tests of the coefficients of a term."""

import pytest
from pytest import approx

from tests.support.diagnostics import get_note
from tests.support.patients import (
    ADDITIVE,
    ROWS,
    fit_patients,
    fit_with_post_estimation,
    make_separated_rows,
)


def test_penalized_likelihood_ratio_agrees_with_profile_p_value():
    model = fit_with_post_estimation(make_separated_rows(), ci="profile", firth=True, **ADDITIVE)
    assert model.test_method == "penalised likelihood ratio"
    assert model.test_p_values["smoke"] == approx(model.p_values["smoke"], rel=1e-5)
    assert 0 < model.margin_errors["smoke"] < model.margins["smoke"] < 1


@pytest.mark.parametrize("robust", [False, True])
def test_collinear_terms_are_each_tested_for_what_they_add(robust):
    # Ward w0 is all of site c, so one column of `site` equals one of `ward`.
    rows = [
        {**row, "ward": "w0" if row["site"] == "c" else f"w{1 + row['clinic'] % 3:.0f}"}
        for row in ROWS
    ]
    model = fit_with_post_estimation(rows, formula="ill ~ site + ward", robust=robust)
    reordered = fit_with_post_estimation(rows, formula="ill ~ ward + site", robust=robust)
    assert model.test_df == reordered.test_df == {"site": 1, "ward": 2}
    assert model.test_statistics == approx(reordered.test_statistics, rel=1e-6)
    if not robust:
        deviance_increase = fit_patients(rows, formula="ill ~ ward").deviance - model.deviance
        assert model.test_statistics["site"] == approx(deviance_increase, rel=1e-6)


def test_term_with_more_coefficients_than_clusters_has_no_test():
    model = fit_patients(formula="ill ~ C(tries) + age", cluster="site", tests=True)
    assert model.test_p_values["tries"] is None
    assert 0 < model.test_p_values["age"] < 1
    assert get_note(model, "undefined_term_test").details["terms"] == "tries"
