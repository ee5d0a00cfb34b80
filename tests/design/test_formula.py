"""Formulas mean what they mean in R. The expected terms are those of R's model.matrix."""

import math
import random

import pytest
from pytest import approx

import purelogit
from purelogit.design.factor_specification import FactorKind
from purelogit.design.formula import parse_formula
from tests.support.diagnostics import assert_raises_code

ROW_COUNT = 80


def generate_table():
    rng = random.Random(5)
    rows = range(ROW_COUNT)
    table = {
        "x": [rng.uniform(1, 5) for _ in rows],
        "z": [rng.uniform(1, 5) for _ in rows],
        "a": [rng.choice(["p", "q"]) for _ in rows],
        "b": [rng.choice(["r", "s", "t"]) for _ in rows],
        "yes": [rng.randint(0, 4) for _ in rows],
        "no": [rng.randint(0, 4) for _ in rows],
        "y": [rng.gauss(0, 1) for _ in rows],
    }
    table["n"] = [yes + no for yes, no in zip(table["yes"], table["no"])]
    return table


TABLE = generate_table()


def fit_linear(formula, table=TABLE, **options):
    return purelogit.fit(table, formula=formula, model="linear", **options)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("(x + z - 1)", "x z"),
        ("x + (z + 0)", "x z"),
        ("x - (z - 1)", "intercept x"),
        ("0 + x + 1", "intercept x"),
        ("(x + 1):z", "intercept x:z"),
        ("x:a + x:b", "intercept x:a[p] x:a[q] x:b[s] x:b[t]"),
        ("a + a:b", "intercept a[q] a[p]:b[s] a[q]:b[s] a[p]:b[t] a[q]:b[t]"),
        ("a + b - 1", "a[p] a[q] b[s] b[t]"),
        ("I( (X - 2) / 10 ) + log(z + 1) + I(x>=3)", "intercept I((x-2)/10) log(z+1) I(x>=3)"),
    ],
)
def test_terms_match_r(terms, expected):
    assert fit_linear(f"y ~ {terms}").terms == expected.split()


@pytest.mark.parametrize(
    ("call", "function"),
    [
        ("I(-x^2)", lambda x: -(x**2)),
        ("I(2^-x)", lambda x: 2**-x),
        ("I(x^2^0.5)", lambda x: x**2**0.5),
        ("I(10 - x - 1e-1 * x / 2 / 4)", lambda x: 10 - x - 0.1 * x / 8),
        ("I(x * 2 > 3 + 2)", lambda x: float(x > 2.5)),
        ("I(x * (x <= 3))", lambda x: x * (x <= 3)),
        ("sqrt(abs(log10(x) - .5))", lambda x: abs(math.log10(x) - 0.5) ** 0.5),
    ],
)
def test_arithmetic_follows_operator_precedence(call, function):
    expected = fit_linear("y ~ x", {"x": list(map(function, TABLE["x"])), "y": TABLE["y"]})
    actual = fit_linear(f"y ~ {call}")
    assert list(actual.coefficients.values()) == approx(list(expected.coefficients.values()))


def test_comparison_propagates_an_undefined_value():
    assert fit_linear("y ~ I(log(x) > 1)").predict([{"x": -1}], errors="none") == [None]


@pytest.mark.parametrize("response", ["cbind(yes, no)", "cbind(yes, n - yes)"])
def test_cbind_equals_successes_with_trials(response):
    actual = purelogit.fit(TABLE, formula=f"{response} ~ x + a")
    expected = purelogit.fit(TABLE, formula="yes ~ x + a", trials="n")
    assert actual.coefficients == expected.coefficients
    assert actual.aic == expected.aic
    assert actual.n_obs == expected.n_obs
    assert purelogit.evaluate(actual, TABLE) == purelogit.evaluate(expected, TABLE)


def test_baseline_changes_the_terms_but_not_the_predictions():
    default = fit_linear("y ~ x * b")
    changed = fit_linear("y ~ x * b", baseline={"B": "t"})
    assert changed.terms == ["intercept", "x", "b[r]", "b[s]", "x:b[r]", "x:b[s]"]
    assert changed.coefficients["b[r]"] == approx(-default.coefficients["b[t]"])
    assert changed.predict(TABLE) == approx(default.predict(TABLE))
    assert "b = t" in changed.summary()


def test_baseline_selects_the_reference_class_of_a_multinomial_target():
    default = purelogit.fit(TABLE, formula="b ~ x")
    changed = purelogit.fit(TABLE, formula="b ~ x", baseline={"b": "s"})
    assert changed.terms == ["r/intercept", "r/x", "t/intercept", "t/x"]
    assert changed.coefficients["r/x"] == approx(-default.coefficients["s/x"])
    assert changed.predict(TABLE) == default.predict(TABLE)


@pytest.mark.parametrize("terms", ["I(x>3):z", "I(x>3) - 1"])
def test_comparison_that_r_encodes_as_two_columns_is_rejected(terms):
    with assert_raises_code("comparison_without_margin") as caught:
        fit_linear(f"y ~ {terms}")
    assert caught.value.diagnostic.details["comparison"] == "(x>3)"
    corrected = terms.replace("(x>3)", "((x>3)*1)")
    assert fit_linear(f"y ~ {corrected}").terms[-1].startswith("I((x>3)*1)")


def test_equivalent_spellings_are_one_factor():
    formula = parse_formula("y ~ I(x^2) + I(x**2.0) + C(g) + factor(g)", str, [])
    (power,), (levels,) = formula.terms[1:]
    assert (power.kind, power.power) == (FactorKind.NUMERIC, 2)
    assert (levels.kind, levels.column) == (FactorKind.CATEGORICAL, "g")


def test_dot_expands_to_the_columns_outside_the_response():
    formula = parse_formula("cbind(yes, no) ~ . - z", str, ["x", "yes", "no", "z"])
    assert [[factor.column for factor in term] for term in formula.terms] == [[], ["x"]]
    assert formula.named_columns == {"z"}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("y ~ x +", "formula_syntax"),
        ("y ~ x z", "formula_syntax"),
        ("y ~ ns(x, 51)", "formula_syntax"),
        ("y ~ x^2", "power_of_single_term"),
        ("y ~ 1:x", "empty_interaction"),
        ("y ~ I(x*z)", "call_requires_one_column"),
        ("y ~ I(x == 'a')", "string_in_formula"),
        ("y ~ eval(x)", "unknown_function"),
        ("y ~ offset(x)", "offset_in_formula"),
        ("y ~ cluster(x)", "cluster_in_formula"),
        ("cbind(yes, n - no) ~ x", "invalid_cbind"),
        pytest.param("y ~ x" + " " * 100_000, "formula_too_long", id="length"),
        pytest.param(
            "y ~ " + "log(" * 51 + "x" + ")" * 51, "formula_nested_too_deeply", id="depth"
        ),
        pytest.param("y ~ I(x" + "+1" * 70 + ")", "expression_too_deep", id="operations"),
        pytest.param("y ~ I(" + "-" * 300 + "x)", "call_too_long", id="tokens"),
        pytest.param("y ~ .:.", "too_many_formula_terms", id="terms"),
        pytest.param(
            "y ~ " + ":".join(f"x{j}" for j in range(21)), "interaction_order_too_high", id="order"
        ),
    ],
)
def test_invalid_formula_is_rejected(text, code):
    with assert_raises_code(code):
        parse_formula(text, str, [f"x{j}" for j in range(400)])
