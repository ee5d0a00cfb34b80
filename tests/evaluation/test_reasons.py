"""The reasons for a prediction, for each kind of model."""

import random

import pytest

from purelogit.evaluation.reasons import ReasonSelector
from purelogit.inference.contrasts import make_interval_predictor
from tests.support.diagnostics import fit_quietly

GRADES = ["A", "B", "C", "D", "E"]


def generate_applicants(row_count=400):
    """Return rows whose risk rises with debt and late payments, and falls with income."""
    generator = random.Random(0)
    rows = []
    for _ in range(row_count):
        debt, late, income = (generator.gauss(0, 1) for _ in range(3))
        risk = debt + 0.5 * late - income + generator.gauss(0, 1.5)
        grade = GRADES[sum(risk > threshold for threshold in (-2, -0.5, 1, 2.5))]
        outcomes = {"risk": risk, "grade": grade, "default": int(risk > 2)}
        rows.append({"debt": debt, "late": late, "income": income} | outcomes)
    return rows


APPLICANTS = generate_applicants()
FEATURES = ["debt", "late", "income"]
MEANS = {name: sum(row[name] for row in APPLICANTS) / len(APPLICANTS) for name in FEATURES}
# Relative to the mean, debt and late payments add about 2 and 0.5 to the risk, and income −1.
MIXED_ROW = {"debt": 2.0, "late": 1.0, "income": 1.0}


def select_names(model, row, class_index):
    return [name for name, _ in ReasonSelector(model).select_reasons(row, class_index)]


def test_reasons_are_exactly_the_columns_that_raise_the_probability_of_the_class():
    model = fit_quietly(APPLICANTS, "default", features=FEATURES, threshold=0.2)
    class_indices = model.predict(APPLICANTS)
    assert 50 < sum(class_indices) < 200
    for row, k in zip(APPLICANTS, class_indices):
        probability = model.probabilities(row)[k]
        gains = {
            name: probability - model.probabilities(row | {name: MEANS[name]})[k]
            for name in FEATURES
        }
        expected = [name for name in sorted(gains, key=gains.get, reverse=True) if gains[name] > 0]
        assert select_names(model, row, k) == expected


def test_row_at_the_mean_up_to_rounding_has_no_reasons():
    model = fit_quietly(APPLICANTS, "default", features=FEATURES)
    row = {name: mean + 1e-15 for name, mean in MEANS.items()}
    assert select_names(model, row, 0) == select_names(model, row, 1) == []


@pytest.fixture(scope="module")
def ordinal_model():
    return fit_quietly(APPLICANTS, "grade", features=FEATURES, model="ordinal", order=GRADES)


def test_only_contribution_is_a_reason_if_it_raises_the_probability_of_the_class(ordinal_model):
    average_probabilities = ordinal_model.probabilities(MEANS)
    for debt in range(-12, 13):
        row = MEANS | {"debt": debt / 2}
        for k, probability in enumerate(ordinal_model.probabilities(row)):
            expected = ["debt"] if probability > average_probabilities[k] else []
            assert select_names(ordinal_model, row, k) == expected


def test_ordinal_class_is_favored_from_the_side_of_the_average_row(ordinal_model):
    names = {grade: select_names(ordinal_model, MIXED_ROW, GRADES.index(grade)) for grade in "ABDE"}
    assert names["A"] == names["B"] == ["income"]
    assert names["D"] == names["E"] == ["debt", "late"]


def test_multinomial_reasons_are_the_positive_contributions_to_the_class():
    model = fit_quietly(APPLICANTS, "grade", features=FEATURES)
    assert select_names(model, MIXED_ROW, 0) == ["income"]
    contributions = model.explain(MIXED_ROW, "E")
    expected = [(name, contributions[name]) for name in ("debt", "late")]
    assert ReasonSelector(model).select_reasons(MIXED_ROW, 4) == expected


def test_linear_reasons_have_either_sign():
    model = fit_quietly(APPLICANTS, "risk", features=FEATURES, model="linear")
    names, values = zip(*ReasonSelector(model).select_reasons(MIXED_ROW, None))
    assert names == ("debt", "income", "late")
    assert values == pytest.approx((2, -1, 0.5), abs=0.3)


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "default ~ debt * late + income", "offset": "income"},
        {"formula": "risk ~ debt * late + income - 1", "model": "linear"},
        {"formula": "grade ~ debt * late + income"},
    ],
)
def test_numeric_cells_give_the_same_results_as_their_text(options):
    """Text bypasses the fast path of `Scorer.split_record`, so every term encodes itself."""
    rows = [row | {"debt": row["debt"] + 1e4} for row in APPLICANTS]  # which the design centers
    model = fit_quietly(rows, **options)
    predict_interval = make_interval_predictor(model)
    for row in rows[:10]:
        text_row = {name: str(cell) for name, cell in row.items()}
        assert model.scorer.split_record(row)[0] is not None
        assert model.scorer.split_record(text_row)[0] is None
        assert model.explain(row) == pytest.approx(model.explain(text_row), abs=1e-12)
        assert predict_interval(row) == pytest.approx(predict_interval(text_row), abs=1e-12)
