"""The rows of one entity stay in one fold, although the model omits its identifier."""

import random
from statistics import fmean

import pytest
from pytest import approx

from purelogit import DataError
from tests.support.diagnostics import fit_quietly, get_note, get_note_codes


def generate_visits(patient_count=20, visit_count=6, seed=0):
    """Return visits whose random target, like all features but one, is constant in a patient."""
    generator = random.Random(seed)
    rows = []
    for patient in range(patient_count):
        constants = {f"x{j}": generator.gauss(0, 1) for j in range(8)} | {"y": patient % 2}
        for _ in range(visit_count):
            rows.append({"patient_id": f"P{patient:03}", "z": generator.random(), **constants})
    return rows


@pytest.mark.parametrize("options", [{}, {"exclude": "patient_id"}, {"features": ["x0", "z"]}])
def test_folds_equal_those_of_clusters(options):
    rows = generate_visits()
    model = fit_quietly(rows, l2=1, cv=4, **options)
    assert get_note(model, "grouped_folds").details["name"] == "patient_id"
    assert model.cv == fit_quietly(rows, l2=1, cv=4, cluster="patient_id", **options).cv


def test_tuning_keeps_entities_together():
    rows = generate_visits()
    assert fit_quietly(rows, l2="auto").l2 == fit_quietly(rows, l2="auto", cluster="patient_id").l2


@pytest.mark.slow
def test_cross_validation_of_noise_is_at_chance():
    models = [fit_quietly(generate_visits(40, seed=seed), l2=1, cv=5) for seed in range(20)]
    assert fmean(model.cv["auc"] for model in models) == approx(0.5, abs=0.07)


def test_rows_with_no_identifier_are_separate_entities():
    rows = [
        row | {"patient_id": None} if i < 30 else row for i, row in enumerate(generate_visits())
    ]
    assert "grouped_folds" in get_note_codes(fit_quietly(rows, l2=1, cv=2))


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (generate_visits(patient_count=12), {}),
        (generate_visits(), {"categorical": "patient_id"}),
        ([{"city": min(row["patient_id"], "P017"), **row} for row in generate_visits()], {}),
        ([row | {"y": int(row["patient_id"] < "P002")} for row in generate_visits()], {}),
        ([row | {"n": 3} for row in generate_visits()], {"trials": "n"}),
        (generate_visits() + generate_visits(1, 60, seed=1), {}),
    ],
    ids=["few values", "a feature", "nested feature", "rare class", "trials", "large entity"],
)
def test_unsuitable_identifier_does_not_group_the_folds(rows, options):
    assert "grouped_folds" not in get_note_codes(fit_quietly(rows, l2=1, cv=2, **options))


def test_more_folds_than_entities_are_rejected():
    with pytest.raises(DataError) as error:
        fit_quietly(generate_visits(), l2=1, cv=21)
    assert error.value.diagnostic.code == "too_many_folds"
    assert error.value.diagnostic.details["unit_count"] == 20
