"""A fit with imputed values predicts and learns, but reports no inference of any kind."""

import pytest

import purelogit
from tests.support.cli import run_cli
from tests.support.diagnostics import assert_raises_code, get_note_codes
from tests.support.patients import PATIENTS_PATH, ROWS, fit_patients

IMPUTED = {"formula": "ill ~ reported_age + smoke", "impute": True}
INFERENCE_STATISTICS = [
    "std_errors",
    "p_values",
    "conf_low",
    "conf_high",
    "errors",
    "intervals",
    "lr_p_value",
    "test_p_values",
    "margin_errors",
]


@pytest.mark.parametrize("options", [{}, {"robust": True}, {"ci": "profile"}, {"firth": True}])
def test_imputed_fit_reports_no_inference(options):
    model = fit_patients(tests=True, margins=True, **IMPUTED, **options)
    assert model.imputed == ["reported_age"]
    assert get_note_codes(model) == ["imputed_values"]
    assert {getattr(model, name) for name in INFERENCE_STATISTICS} == {None}


def test_missing_level_counts_as_imputed():
    rows = [{**row, "site": row["site"] if i % 5 else None} for i, row in enumerate(ROWS)]
    model = fit_patients(rows, formula="ill ~ site + smoke", impute=True)
    assert (model.imputed, model.p_values) == (["site"], None)


def test_fit_that_imputes_nothing_keeps_its_inference():
    model = fit_patients(formula="ill ~ age + site", impute=True)
    assert (model.imputed, model.notes) == ([], [])
    assert model.p_values == fit_patients(formula="ill ~ age + site").p_values


def test_saved_model_learns_but_has_no_contrasts_or_intervals(tmp_path):
    path = tmp_path / "model.json"
    fit_patients(**IMPUTED).save(path)
    updated = purelogit.load(path).learn(ROWS[0])
    with assert_raises_code("imputed_model"):
        updated.contrast({"smoke": 1})
    with assert_raises_code("imputed_model"):
        updated.covariance  # noqa: B018
    assert run_cli("predict", path, PATIENTS_PATH, "--interval").status == 2
    assert run_cli("predict", path, PATIENTS_PATH).status == 0


def test_effect_table_is_rejected(tmp_path):
    with assert_raises_code("imputed_model"):
        fit_patients(table=tmp_path / "table.md", **IMPUTED)
    assert list(tmp_path.iterdir()) == []
