"""Marginal effects, compared with differences of the model's own predictions."""

from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.support.diagnostics import get_note
from tests.support.parameters import mark_slow_except_first
from tests.support.patients import ROWS, fit_patients, row_samples, set_column, shift_column

DOSE_TERMS = [
    "dose",
    "dose + I(dose^2)",
    "log(dose+1) + dose:site",
    "log2(dose)*age",
    "log10(dose):sqrt(dose)",
    "ns(log(dose),3)",
    "I(1/(dose+2))",
    "I(2^(-dose))",
    "I(exp(-dose)*dose)",
    "abs(dose-1.0005)",
    "I((dose>1.0005)*dose)",
]


def compute_mean_predictions(model, rows):
    """Return the mean prediction of each class that has a margin, by its prefix."""
    if model.kind == "linear":
        return {"": fmean(model.predict(rows))}
    means = [fmean(column) for column in zip(*model.predict_proba(rows))]
    prefixes = model.class_prefixes
    return dict(zip(prefixes, means[-len(prefixes) :]))


def assert_margin_is_difference(model, name, rows_before, rows_after, distance=1.0):
    before = compute_mean_predictions(model, rows_before)
    after = compute_mean_predictions(model, rows_after)
    for prefix in before:
        expected = (after[prefix] - before[prefix]) / distance
        assert model.margins[prefix + name] == approx(expected, rel=1e-5, abs=1e-8)


def assert_margin_is_derivative(model, rows, column, step=1e-6):
    rows_before = shift_column(rows, column, -step)
    rows_after = shift_column(rows, column, step)
    assert_margin_is_difference(model, column, rows_before, rows_after, 2 * step)


@pytest.mark.parametrize("terms", DOSE_TERMS)
@pytest.mark.parametrize("target", mark_slow_except_first(["stage", "ill", "level"]))
def test_margin_of_numeric_column_is_derivative_of_prediction(terms, target):
    model_type = "linear" if target == "level" else "logistic"
    model = fit_patients(formula=f"{target} ~ smoke + {terms}", model=model_type, margins=True)
    assert_margin_is_derivative(model, ROWS, "dose")


@pytest.mark.slow
@given(
    row_samples,
    st.sampled_from(["ill", "stage"]),
    st.sampled_from(["site*smoke + age", "0 + site + smoke:age + age", "site + site:age + smoke"]),
    st.sampled_from([{}, {"l2": 1}, {"firth": True}, {"baseline": {"site": "c"}}]),
)
def test_margins_are_differences_of_predictions(rows, target, terms, options):
    model = fit_patients(rows, formula=f"{target} ~ {terms}", margins=True, **options)
    baseline = "c" if "baseline" in options else "a"
    assert_margin_is_difference(
        model, "site[b]", set_column(rows, "site", baseline), set_column(rows, "site", "b")
    )
    assert_margin_is_difference(
        model, "smoke", set_column(rows, "smoke", 0), set_column(rows, "smoke", 1)
    )
    assert_margin_is_derivative(model, rows, "age", step=1e-4)
    assert (model.margin_errors is None) == ("l2" in options)


def test_margin_differentiates_linear_spline():
    model = fit_patients(target="ill", features=["age", "site"], auto=True, l2=1, margins=True)
    assert_margin_is_derivative(model, ROWS, "age")


def test_offset_adds_to_margin_but_not_to_its_standard_error():
    model = fit_patients(formula="level ~ age", model="linear", offset="age", margins=True)
    assert_margin_is_derivative(model, ROWS, "age")
    assert model.margin_errors["age"] == approx(model.std_errors["age"])


def test_margin_of_comparison_is_change_from_false_to_true():
    model = fit_patients(formula="ill ~ I(age>50)", margins=True)
    assert list(model.margins) == ["I(age>50)"]
    assert_margin_is_difference(
        model, "I(age>50)", set_column(ROWS, "age", 50), set_column(ROWS, "age", 51)
    )


def test_margin_is_undefined_if_it_needs_an_unobserved_pair_of_levels():
    rows = [row for row in ROWS if not (row["site"] == "c" and row["smoke"])]
    model = fit_patients(rows, formula="ill ~ site*smoke + age", margins=True)
    assert list(model.margins) == ["site[b]", "age"]
    assert get_note(model, "undefined_marginal_effect").details["names"] == "site[c], smoke"


def test_margin_is_undefined_if_a_derivative_is_infinite():
    model = fit_patients(formula="ill ~ sqrt(count-1) + age", margins=True)
    assert list(model.margins) == ["age"]
    assert get_note(model, "undefined_marginal_effect").details["names"] == "count"


@pytest.mark.parametrize(
    "options",
    [
        {"target": "ill", "weights": "sampling_weight", "offset": "exposure"},
        {"target": "stage"},
        {"target": "stage", "model": "ordinal", "order": ["early", "mid", "late"]},
        {"target": "level", "model": "linear"},
    ],
)
def test_linear_terms_have_the_margins_of_the_general_path(options):
    """The product rule differentiates I(1*x), whereas the plain columns share their passes."""
    options = {**options, "margins": True}
    target = options.pop("target")
    columns = ["age", "dose", "tries", "count"]
    plain = fit_patients(formula=f"{target} ~ site + {' + '.join(columns)}", **options)
    wrapped_terms = " + ".join(f"I(1*{column})" for column in columns)
    wrapped = fit_patients(formula=f"{target} ~ site + {wrapped_terms}", **options)
    assert len(plain.scorer.linear_terms) > max(3, len(wrapped.scorer.linear_terms))
    assert plain.margins == approx(wrapped.margins, rel=1e-8)
    assert plain.margin_errors == approx(wrapped.margin_errors, rel=1e-8)
