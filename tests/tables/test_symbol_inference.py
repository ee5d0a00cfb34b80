"""Models of percentages and amounts of money, and the cells that they accept later."""

import io

import pytest

import purelogit
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.saved_models import reload_model
from tests.support.tables import get_read_error, read_columns

RATES = [5, 12.5, 25, 7.5, 20, 10, 15, 22.5]
INCOMES = [67349, 12000, 45100, 98000, 31250, 55000, 76500, 23400]
CLASSES = [0, 1, 1, 0, 0, 1, 0, 0]
PLAIN = {"rate": [rate / 100 for rate in RATES], "income": INCOMES, "y": CLASSES}
FORMATTED = {
    "rate": [f"{rate:.2f}%" for rate in RATES],
    "income": [f"${income:,}" for income in INCOMES],
    "y": CLASSES,
}


@pytest.fixture(scope="module")
def model():
    return reload_model(fit_quietly(FORMATTED))


def list_scorers(model):
    """Return a function from a row to its probability for each way of scoring."""

    def score_file(row):
        text = "rate\tincome\n{rate}\t{income}\n".format(**row)
        return model.predict_proba(io.StringIO(text))[0][1]

    return [model.probability, lambda row: model.predict_proba([row])[0][1], score_file]


def test_fit_equals_that_of_the_plain_numbers(model):
    assert model.coefficients == fit_quietly(PLAIN).coefficients
    assert purelogit.evaluate(model, FORMATTED) == purelogit.evaluate(model, PLAIN)


@pytest.mark.parametrize(
    ("rate", "income", "expected_rate", "expected_income"),
    [
        ("12.5%", "$1,200", 0.125, 1200),
        (0.125, 1200, 0.125, 1200),
        ("0.5", "(5)", 0.5, -5),
        ("300%", "-$5", 3, -5),
    ],
)
def test_later_cell_has_its_value(model, rate, income, expected_rate, expected_income):
    expected = fit_quietly(PLAIN).probability({"rate": expected_rate, "income": expected_income})
    for score in list_scorers(model):
        assert score({"rate": rate, "income": income}) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("rate", "income", "code"),
    [
        (12.5, 5, "ambiguous_percentage"),
        ("12.5", "$5", "ambiguous_percentage"),
        ("5%", "€5", "invalid_number"),
        ("$0.1", "$5", "invalid_number"),
        ("5%", "5%", "invalid_number"),
    ],
)
def test_later_cell_on_another_scale_is_rejected(model, rate, income, code):
    for score in list_scorers(model):
        with assert_raises_code(code):
            score({"rate": rate, "income": income})


def test_evaluation_rejects_percentages_without_their_sign(model):
    with assert_raises_code("ambiguous_percentage"):
        purelogit.evaluate(model, PLAIN | {"rate": RATES})


def test_small_number_among_unsigned_percentages_is_no_fraction(model):
    with assert_raises_code("ambiguous_percentage") as caught:
        model.predict(io.StringIO("rate,income\n0.5,1\n8.9,1\n12,1\n"))
    assert caught.value.diagnostic.location.number == 2


def test_model_of_plain_numbers_accepts_a_currency_but_no_percent_sign():
    model = fit_quietly(PLAIN)
    expected = purelogit.evaluate(model, PLAIN)
    assert purelogit.evaluate(model, PLAIN | {"income": FORMATTED["income"]}) == expected
    with assert_raises_code("unexpected_percentage"):
        purelogit.evaluate(model, FORMATTED)
    with assert_raises_code("unexpected_percentage"):
        model.probability({"rate": "5%", "income": 1})


def test_learning_applies_the_format():
    first = fit_quietly(FORMATTED)
    second = fit_quietly(PLAIN)
    first.learn({"rate": "12.5%", "income": "$1,200", "y": 1})
    second.learn({"rate": 0.125, "income": 1200, "y": 1})
    assert first.coefficients == pytest.approx(second.coefficients)


def test_percentages_can_be_both_numbers_and_levels():
    table = {"rate": ["5%", "10%", "20%"] * 2, "x": [1, 2, 3, 5, 7, 4], "y": [1, 4, 2, 3, 6, 9]}
    model = fit_quietly(table, formula="y ~ C(rate) + x:I(rate^2)", model="linear")
    assert model.predict([{"rate": "5%", "x": 1}]) == model.scores({"rate": 0.05, "x": 1})


def test_first_row_of_percentages_is_no_units_row():
    assert read_columns({"rate": ["50%", "25%", "0", "0.5", "75%"]})["rate"][0] == 0.5


def test_totals_row_of_amounts_is_rejected():
    rows = "".join(f"r{number},${number}\n" for number in range(1, 8))
    assert get_read_error(f"name,cost\n{rows}Total,$28\n").code == "totals_row"


@pytest.mark.parametrize("cells", ["€850|€1,459", "850 €|1.459 €"])
def test_amount_in_the_hundreds_rules_out_unit_prices(cells):
    assert read_columns({"rent": cells.split("|")}) == {"rent": [850, 1459]}
