"""Copies of a row stay in one fold, and rows that repeat by chance do not."""

import math
import random
from statistics import fmean

import pytest
from pytest import approx

from purelogit import FitWarning, LogisticRegression
from tests.support.diagnostics import fit_quietly, get_note, get_note_codes

WORDS = [a + b + c for a in "bcdfg" for b in "aeiou" for c in "rst"]
FEATURE_GENERATORS = {
    "numeric": lambda generator: {f"x{j}": generator.gauss(0, 1) for j in range(10)},
    "categorical": lambda generator: {f"x{j}": generator.choice("abcdef") for j in range(5)},
    "text": lambda generator: {"x": " ".join(generator.sample(WORDS[:40], 6))},
}
# The applicants to Berkeley's six largest departments in 1973: rejected, then admitted.
ADMISSIONS = {
    "male": [(313, 512), (207, 353), (205, 120), (279, 138), (138, 53), (351, 22)],
    "female": [(19, 89), (8, 17), (391, 202), (244, 131), (299, 94), (317, 24)],
}


def generate_noise(kind, duplication, seed):
    """Return 120 rows whose target is noise, followed by copies of some."""
    generator = random.Random(seed)
    rate = 0.2 if duplication == "oversampled" else 0.5
    rows = [
        FEATURE_GENERATORS[kind](generator) | {"y": int(generator.random() < rate)}
        for _ in range(120)
    ]
    if duplication == "oversampled":
        return rows + generator.choices([row for row in rows if row["y"]], k=72)
    return rows + rows[: {"none": 0, "some": 40, "all": 120}[duplication]]


def generate_correlated_items(seed):
    """Return answers to eight correlated yes-or-no questions, which predict the target."""
    generator = random.Random(seed)
    rows = []
    for _ in range(400):
        trait = generator.gauss(0, 1)
        row = {f"x{j}": int(generator.gauss(trait, 1) > 0) for j in range(8)}
        probability = 1 / (1 + math.exp(2 - sum(row.values()) / 2))
        rows.append(row | {"y": int(generator.random() < probability)})
    return rows


def generate_stores(store_count, size, rates):
    """Return the sales of stores, with three columns that each identify the store."""
    generator = random.Random(0)
    return [
        {"store": WORDS[k], "town": WORDS[-k], "area": k + 0.5}
        | {"y": int(generator.random() < rates[k % len(rates)])}
        for k in range(store_count)
        for _ in range(size)
    ]


@pytest.mark.parametrize(
    "kind", ["categorical", "text", pytest.param("numeric", marks=pytest.mark.slow)]
)
def test_duplicated_table_has_the_score_of_noise(kind):
    rows = generate_noise(kind, "all", seed=0)
    numbered_rows = [{"id": i, **row} for i, row in enumerate(rows)]
    model = fit_quietly(numbered_rows, auto=True, l2=1, cv=3)
    assert model.cv["auc"] == approx(0.5, abs=0.13)
    assert get_note(model, "duplicate_rows").details["row_count"] == 240


@pytest.mark.slow
@pytest.mark.parametrize("kind", FEATURE_GENERATORS)
@pytest.mark.parametrize("duplication", ["none", "some", "all", "oversampled"])
def test_cross_validation_of_noise_is_at_chance(kind, duplication):
    options = {"l2": 1, "cv": 5, "text": ["x"] if kind == "text" else []}
    models = [fit_quietly(generate_noise(kind, duplication, seed), **options) for seed in range(10)]
    assert fmean(model.cv["auc"] for model in models) == approx(0.5, abs=0.06)
    is_reported = {"duplicate_rows" in get_note_codes(model) for model in models}
    assert is_reported == {duplication != "none"}


@pytest.mark.slow
def test_tuning_within_each_fold_keeps_copies_together():
    model = fit_quietly(generate_noise("text", "all", seed=0), auto=True, cv=2)
    # A penalty that was tuned on leaked copies would be weak, and its predictions overconfident.
    assert model.cv["log_loss"] == approx(math.log(2), abs=0.05)


def test_estimator_keeps_copies_together():
    rows = generate_noise("numeric", "all", seed=0)
    X = [list(row.values())[:-1] for row in rows]
    with pytest.warns(FitWarning):
        model = LogisticRegression(l2="auto").fit(X, [row["y"] for row in rows]).model_
    assert get_note(model, "duplicate_rows").details["repeat_count"] == 120


def test_missing_values_of_copies_are_equal():
    rows = generate_noise("numeric", "all", seed=0)
    rows = [row | {"x0": None} if row["x0"] > 0 else row for row in rows]
    model = fit_quietly(rows, impute=True, l2=1, cv=2)
    assert get_note(model, "duplicate_rows").details["repeat_count"] == 120


def test_expanded_admissions_table_keeps_its_score():
    rows = [
        {"sex": sex, "department": department, "y": y}
        for sex, departments in ADMISSIONS.items()
        for department, counts in zip("ABCDEF", departments)
        for y, count in enumerate(counts)
        for _ in range(count)
    ]
    model = fit_quietly(rows, cv=5)
    assert model.notes == []
    assert model.cv["auc"] == approx(model.auc, abs=0.015)


@pytest.mark.parametrize(
    ("store_count", "size", "rates"),
    [(3, 50, (0, 1)), (30, 12, (0, 1)), (60, 4, (0.1, 0.5, 0.9))],
    ids=["few categories", "levels of one column", "mixed outcomes"],
)
def test_redundant_columns_are_not_copies(store_count, size, rates):
    model = fit_quietly(generate_stores(store_count, size, rates), l2=1, cv=5)
    assert "duplicate_rows" not in get_note_codes(model)
    assert model.cv["auc"] > 0.7


@pytest.mark.slow
def test_correlated_columns_keep_their_score():
    models = [fit_quietly(generate_correlated_items(seed), cv=5) for seed in range(30)]
    assert sum("duplicate_rows" in get_note_codes(model) for model in models) <= 3
    assert fmean(model.auc - model.cv["auc"] for model in models) < 0.03


@pytest.mark.parametrize("copy_count", [1, 5])
def test_copies_are_found_in_one_continuous_column(copy_count):
    generator = random.Random(0)
    rows = [{"x": generator.gauss(0, 1), "y": generator.randrange(2)} for _ in range(40)]
    model = fit_quietly(rows * copy_count, cv=2)
    assert ("duplicate_rows" in get_note_codes(model)) == (copy_count > 1)


def test_replicates_of_a_dose_are_not_copies():
    generator = random.Random(0)
    doses = [generator.uniform(-2, 2) for _ in range(40)] * 5
    rows = [{"x": x, "y": int(generator.gauss(x, 1) > 0)} for x in doses]
    assert fit_quietly(rows, cv=2).notes == []
