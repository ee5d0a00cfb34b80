"""Input that defines no valid fit raises one error, which names the cause and any suggestion.

Each case has the error's code, the options that it must mention, and values from the input that its
message must quote.
"""

import math
from typing import NamedTuple

import pytest

import purelogit
from tests.support.diagnostics import assert_raises_code, fit_quietly, get_suggested_options

TABLE = {
    "x": [1, 2, 3, 4, 5, 6],
    "g": ["aa", "bb", "aa", "bb", "aa", "bb"],
    "n": [2, 2, 3, 3, 2, 2],
    "y": [0, 1, 1, 0, 0, 1],
}
LINEAR = {"model": "linear"}
ANY = object()


class Expected(NamedTuple):
    code: str
    values: tuple[str, ...]
    options: dict[str, object]


def make_expected(code, *values, **options):
    """Return an expected error. An option's value is the suggested one, or ANY."""
    return Expected(code, values, options)


def assert_fit_raises(data, options, expected):
    with assert_raises_code(expected.code) as caught:
        purelogit.fit(data, **options)
    for value in expected.values:
        assert value in str(caught.value)
    suggested = get_suggested_options(caught.value.diagnostic)
    for name, value in expected.options.items():
        assert name in suggested
        assert value is ANY or suggested[name] == value


def build_categorical_table(row_count, **level_counts):
    columns = {
        name: [f"{name}_{i % level_count}" for i in range(row_count)]
        for name, level_count in level_counts.items()
    }
    return {"y": [i // 7 % 2 for i in range(row_count)], **columns}


@pytest.mark.parametrize(
    ("options", "mentioned"),
    [
        ({"formula": "y ~ x", "target": "y"}, {"formula": ANY, "target": ANY}),
        ({"formula": "y ~ x", "features": ["x"]}, {"formula": ANY, "features": ANY}),
        (LINEAR | {"firth": True}, {"firth": True, "model": "linear"}),
        (LINEAR | {"trials": "n"}, {"trials": ANY, "model": "linear", "weights": ANY}),
        (LINEAR | {"positive": 1}, {"positive": ANY, "model": "linear"}),
        ({"trials": "n", "positive": 1}, {"positive": ANY, "trials": ANY}),
        ({"l1": 1, "firth": True}, {"firth": True, "l1": ANY}),
        ({"auto": True, "firth": True}, {"firth": True, "auto": True}),
        ({"l2": "auto", "robust": True}, {"robust": True, "l2": ANY}),
        ({"l2": 1, "ci": "profile"}, {"ci": "profile", "l2": ANY}),
        ({"l1": 1, "cluster": "g"}, {"cluster": ANY, "l1": ANY, "cv": ANY}),
        ({"robust": True, "ci": "profile"}, {"ci": "profile", "robust": True}),
        ({"cluster": "g", "ci": "profile"}, {"ci": "profile", "cluster": ANY}),
    ],
)
def test_conflicting_options_are_both_named(options, mentioned):
    assert_fit_raises(TABLE, options, make_expected("conflicting_options", **mentioned))


@pytest.mark.parametrize(
    ("name", "value", "valid_values"),
    [
        ("model", "probit", "logistic or linear"),
        ("ci", "exact", "wald or profile"),
        ("l1", -1, "non-negative"),
        ("l2", math.nan, "non-negative"),
        ("l2", math.inf, "non-negative"),
        ("l2", "strong", "or auto"),
        ("cv", 1, "2 or more"),
        ("cv", 2.5, "integer"),
        ("seed", "a", "integer"),
        ("weights", [1] * 6, "column name"),
        ("baseline", "g=aa", "dict"),
        ("threshold", 1.5, "0 to 1"),
    ],
)
def test_invalid_option_value_is_quoted(name, value, valid_values):
    expected = make_expected("invalid_option", repr(value), valid_values, **{name: ANY})
    assert_fit_raises(TABLE, {name: value}, expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cv": 7}, make_expected("too_many_folds", "7 folds", "6 rows")),
        ({"cv": 3, "cluster": "g"}, make_expected("too_many_folds", "3 folds", "2 clusters of g")),
        ({"target": "z"}, make_expected("unknown_column", "'z'")),
        ({"exclude": ["z"]}, make_expected("unknown_column", "'z'")),
        ({"exclude": list(TABLE)}, make_expected("no_target", target=ANY)),
        ({"features": ["x", "y"]}, make_expected("target_reused", "y is")),
        ({"target": "y", "weights": "y"}, make_expected("target_reused", "y is")),
        ({"features": [], "no_intercept": True}, make_expected("no_terms")),
        ({"positive": "yes"}, make_expected("unknown_level", "yes", "0, 1", positive=ANY)),
        ({"weights": "g"}, make_expected("numeric_column_required", "row 1, column g", "'aa'")),
        (LINEAR | {"target": "g"}, make_expected("numeric_column_required", "row 1, column g")),
        ({"baseline": {"g": "cc"}}, make_expected("unknown_level", "cc", "aa, bb", baseline=ANY)),
        (
            {"baseline": {"g": "aa"}, "min_count": 4},
            make_expected("rare_baseline", "aa", min_count=ANY),
        ),
        (
            {"baseline": {"g": "aa"}, "features": ["x"]},
            make_expected("unused_column_option", "names g", baseline=ANY),
        ),
        (LINEAR | {"threshold": 0.5}, make_expected("threshold_requires_binary_model")),
        ({"weights_are": "sampling"}, make_expected("missing_option", weights=ANY)),
        (
            {"formula": "y ~ x * g", "text": "g"},
            make_expected("text_in_interaction", categorical=["g"]),
        ),
        ({"target": "x"}, make_expected("singleton_class", "x has 6", model="linear")),
    ],
)
def test_option_incompatible_with_table_is_rejected(options, expected):
    assert_fit_raises(TABLE, options, expected)


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"y": [1] * 6}, {}, make_expected("single_class", "y is 1", "6 rows")),
        (
            {"n": [1, 0, 0, 1, 1, 0]},
            {"weights": "n"},
            make_expected("single_class", "y is 0", "3 rows"),
        ),
        (
            {"y": ["yes", "no", "yes", "no", "yse", "no"]},
            {},
            make_expected("singleton_class", "yse"),
        ),
        (
            {"y": [0, 1, 2] * 2},
            {"offset": "x"},
            make_expected("multinomial_offset", "3 classes", offset=ANY, positive=ANY),
        ),
        (
            {"n": [1, 1, -2, 1, 1, 1]},
            {"weights": "n"},
            make_expected("negative_weight", "row 3, column n", "-2"),
        ),
        ({"n": [0] * 6}, {"weights": "n"}, make_expected("all_weights_zero")),
        (
            {"x": [1, None] * 3, "n": [None, 1] * 3},
            {},
            make_expected("no_complete_rows", "x: 3", "n: 3", exclude=ANY),
        ),
        ({"x": [1, 2, 3, math.inf, 5, 6]}, {}, make_expected("non_finite_cell", "row 4, column x")),
        (
            {"y": [0, 1, 4, 0, 0, 1]},
            {"trials": "n"},
            make_expected("successes_out_of_range", "row 3, column y", "4", "row's n"),
        ),
        (
            {"y": [0, 0.5, 1, 0, 0, 1]},
            {"trials": "n"},
            make_expected("fractional_count", "row 2", "0.5"),
        ),
        ({"y": [0] * 6}, {"trials": "n"}, make_expected("empty_class", "success")),
        ({"y": TABLE["n"]}, {"trials": "n"}, make_expected("empty_class", "failure")),
        (
            {"x": [1, 2, 0, 4, 5, 6]},
            {"formula": "y ~ log(x)"},
            make_expected("undefined_value", "row 3", "log(x)"),
        ),
        (
            {"x": [1, -2, 3, 4, 5, 6]},
            {"formula": "y ~ sqrt(x)"},
            make_expected("undefined_value", "row 2", "-2", "sqrt(x)"),
        ),
        ({"x": [1e200, 2, 3, 4, 5, 6]}, {}, make_expected("extreme_magnitude", "of x", "1e+200")),
        (
            {"x": [k * 1e-200 for k in range(6)]},
            {},
            make_expected("extreme_magnitude", "of x", "small"),
        ),
        ({"x": [0] * 6}, {"formula": "y ~ x - 1"}, make_expected("all_columns_zero")),
        (
            {"g": ["aa"] * 6},
            {"cluster": "g"},
            make_expected("single_cluster", "names g", cluster=ANY),
        ),
        (
            {},
            {"formula": "y ~ x * g * n"},
            make_expected("more_terms_than_rows", "8 terms", "6 usable rows", l1="auto"),
        ),
        ({"g[bb]": TABLE["x"]}, {"target": "y"}, make_expected("duplicate_term_name", "g[bb]")),
    ],
)
def test_invalid_data_is_rejected(columns, options, expected):
    assert_fit_raises(TABLE | columns, options, expected)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y x", make_expected("formula_syntax", "expected '~'", "'x'")),
        ("~ x", make_expected("formula_syntax", "expected a column name")),
        ("y ~ x +", make_expected("formula_syntax", "found the end")),
        ("y ~ (x + g", make_expected("formula_syntax", "expected ')'")),
        ("y ~ x n", make_expected("formula_syntax", "expected '+' or the end", "'n'")),
        ("y ~ ns(x, 0)", make_expected("formula_syntax", "degrees of freedom", "1 to 50")),
        ("y ~ x^2", make_expected("power_of_single_term", "I(x^2)")),
        ("y ~ I(x^n)", make_expected("call_requires_one_column", "I(x^n)")),
        ("y ~ I(g == 'aa')", make_expected("string_in_formula")),
        ("y ~ x:1", make_expected("empty_interaction")),
        ("y ~ ns(n, 3)", make_expected("duplicate_knots", "ns(n,3)", "4")),
        ("cbind(y, n - x) ~ g", make_expected("invalid_cbind")),
        ("y ~ offset(x)", make_expected("offset_in_formula", offset=ANY)),
        ("y ~ __import__(x)", make_expected("unknown_function", "__import__()")),
        ("y ~ log(g)", make_expected("numeric_column_required", "column g")),
        ("log(y) ~ x", make_expected("invalid_response", model="linear")),
        ("y ~ x + y", make_expected("target_reused", "y is")),
        ("y ~ 0", make_expected("no_terms")),
    ],
)
def test_invalid_formula_is_rejected(formula, expected):
    assert_fit_raises(TABLE, {"formula": formula}, expected)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("I(" + "-" * 5000 + "x)", make_expected("call_too_long", "200")),
        ("I(x" + "+1" * 70 + ")", make_expected("expression_too_deep")),
        ("(" * 5000 + "x" + ")" * 5000, make_expected("formula_nested_too_deeply", "50")),
        ("x" + " + x" * 25_000, make_expected("formula_too_long", "100,000")),
        (
            ":".join(f"I(x^{k})" for k in range(21)),
            make_expected("interaction_order_too_high", "20"),
        ),
        (
            "(" + "+".join(f"I(x^{k})" for k in range(400)) + ")^3",
            make_expected("too_many_formula_terms", "100,000"),
        ),
    ],
    ids=["tokens", "operations", "depth", "length", "interaction order", "terms"],
)
def test_formula_over_limit_is_rejected(terms, expected):
    assert_fit_raises(TABLE, {"formula": f"y ~ {terms}"}, expected)


@pytest.mark.parametrize(
    ("row_count", "level_counts", "formula", "expected"),
    [
        (40, {"id": 40}, "y ~ id", make_expected("identifier_levels", exclude=["id"])),
        (10_002, {"g": 5001}, "y ~ g", make_expected("too_many_coefficients", "5,001", "5,000")),
        (202, {"g": 101}, "g ~ y", make_expected("too_many_classes", "101", "100")),
        (
            6000,
            {"g": 71, "h": 73},
            "y ~ g * h",
            make_expected("too_many_coefficients", "5,183", "5,000"),
        ),
        (
            3000,
            {"g": 1000, "h": 1001},
            "y ~ g * h",
            make_expected("too_many_columns", "1001000", "1000000"),
        ),
    ],
)
def test_model_over_size_limit_is_rejected(row_count, level_counts, formula, expected):
    table = build_categorical_table(row_count, **level_counts)
    assert_fit_raises(table, {"formula": formula}, expected)


def test_identifier_check_counts_weights():
    table = build_categorical_table(12, id=12) | {"w": [3] * 12}
    model = fit_quietly(table, formula="y ~ id", weights="w", weights_are="counts", l2=1)
    assert len(model.terms) == 12


def test_singleton_class_check_counts_weights():
    model = fit_quietly({"y": ["aa", "bb", "cc"], "w": [2, 4, 2]}, weights="w")
    assert model.probabilities({}) == pytest.approx([0.25, 0.5, 0.25])


def test_proportions_are_classes_only_if_declared_categorical():
    table = {"dose": [1, 2, 3, 4], "n": [10] * 4, "p": [0.1, 0.3, 0.5, 0.8]}
    expected = make_expected("proportion_target", trials=ANY, categorical=["p"])
    assert_fit_raises(table, {"weights": "n"}, expected)
    assert len(fit_quietly(table, weights="n", categorical="p", l2=1).classes) == 4


def test_too_few_rows_error_names_column_with_missing_values():
    table = {"g": [None, "late", "moved", None], "x": [1, 2, 4, 8], "y": [0, 1, 0, 1]}
    expected = make_expected("more_terms_than_rows", "3 terms", "2 of the rows (g: 2)")
    assert_fit_raises(table, {}, expected)


def test_evaluate_names_row_of_unseen_class():
    model = purelogit.fit({"x": [0, 1, 2, 3], "y": [0, 1, 0, 1]})
    with assert_raises_code("unseen_class") as caught:
        purelogit.evaluate(model, {"x": [0, 1], "y": [0, 2]})
    diagnostic = caught.value.diagnostic
    assert str(diagnostic.location) == "row 2, column y"
    assert (diagnostic.details["label"], diagnostic.details["classes"]) == ("2", "0, 1")
    assert "missing" in get_suggested_options(diagnostic)
