"""The exported spreadsheet: its layout, and Excel's limits."""

import re

import pytest

from purelogit.core.column_format import ColumnFormat
from purelogit.core.factors import CategoricalFactor, NumericFactor
from purelogit.export.excel_limits import check_limits
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.export_cases import (
    SPECIAL_TEXTS,
    TOO_LARGE_FOR_EXCEL,
    Case,
    build_random_model,
    generate_variants,
    get_case,
    make_transform,
)
from tests.support.export_engines import make_approximate, predict_outputs, score_in_libreoffice
from tests.support.paths import PENGUINS


def assert_limit_exceeded(model, unit, limit):
    with assert_raises_code("excel_limit_exceeded") as caught:
        model.export("excel")
    details = caught.value.diagnostic.details
    assert (details["unit"], details["limit"]) == (unit, limit)


def test_second_row_names_cell_of_each_input():
    model = fit_quietly(PENGUINS, formula="sex ~ species + body_mass_g")
    headings, cells = (line.split("\t") for line in model.export("excel").splitlines())
    helper_headings = ["spacing of species", "text of species", "level of species"]
    assert headings == ["species", "body_mass_g", *helper_headings, "score", "p_female", "p_male"]
    assert cells[:2] == ["A2: species", "B2: body_mass_g"]


@pytest.mark.parametrize("case_name", ["special names", "special levels"])
def test_special_texts_stay_in_short_strings_and_start_no_formula(case_name):
    sheet = get_case(case_name).model.export("excel")
    assert sheet.count("\n") == 2
    assert "\r" not in sheet
    assert max(map(len, re.findall(r'"((?:[^"]|"")*)"', sheet))) <= 255
    assert "a,=2+2,b" in SPECIAL_TEXTS
    assert ",=" not in sheet


def test_bag_of_words_is_rejected_by_column_name():
    with assert_raises_code("words_unsupported_in_excel") as caught:
        get_case("words, binary").model.export("excel")
    assert caught.value.diagnostic.details["column"] == "note"


@pytest.mark.parametrize("case_name", TOO_LARGE_FOR_EXCEL)
def test_formula_with_too_many_characters_is_rejected(case_name):
    assert_limit_exceeded(get_case(case_name).model, "characters", 8192)


def test_short_formula_that_is_too_large_once_parsed_is_rejected():
    levels = {name: [f"{name}{i}" for i in range(45)] for name in "ab"}
    terms = [[CategoricalFactor("a"), CategoricalFactor("b")]]
    assert_limit_exceeded(build_random_model(terms, levels, scale=0.0), "bytes once parsed", 16384)


def build_wide_case(column_count):
    """Return a model in which no two numbers and no two levels are in adjacent columns."""
    numbers = [NumericFactor(f"x{k}", fill_value=0.5) for k in range(column_count)]
    levels = [CategoricalFactor(f"g{k}", ["a", "b"], "a") for k in range(column_count)]
    model = build_random_model([[factor] for factor in numbers + levels], scale=0.1)
    record = {factor.column: 1.0 for factor in numbers} | {factor.column: "b" for factor in levels}
    last_cells = {numbers[-1].column: [None, "abc"], levels[-1].column: ["c"]}
    return Case(model, generate_variants(record, last_cells))


def test_wide_model_passes_no_function_over_255_arguments():
    sheet = build_wide_case(256).model.export("excel")
    argument_lists = re.findall(r"(?:COUNT|MIN|AND)\(([^()]*)\)", sheet)
    assert max(arguments.count(",") + 1 for arguments in argument_lists) == 100


@pytest.mark.external
def test_wide_model_agrees_with_predict(tmp_path):
    case = build_wide_case(256)
    [results] = score_in_libreoffice([case], tmp_path)
    assert results == make_approximate(predict_outputs(*case))
    assert [result is None for result in results] == [False, False, True, True]


def test_formula_is_rejected_from_256_arguments():
    check_limits([("total", f"=SUM({','.join(['A2'] * 255)})")])
    with assert_raises_code("excel_limit_exceeded") as caught:
        check_limits([("total", f"=SUM({','.join(['A2'] * 256)})")])
    assert caught.value.diagnostic.details["limit"] == 255


def test_term_with_too_many_nested_functions_is_rejected():
    expression = "x"
    for _ in range(64):
        expression = ["abs", expression]
    model = build_random_model([[make_transform("x", *expression)]])
    assert_limit_exceeded(model, "levels of nested functions", 64)


# The format of a column, the texts that it must score, and those that `predict` rejects.
TEXT_CELLS = [
    (
        ColumnFormat(["0"], decimal_separator=".", symbol="%", max_fraction=0.9),
        ["8.9%", "-2 %", "(5%)", "250%", "0.089", "0%", "1e1%"],
        ["8.9", "5%%", "%", "$5", "1-2%"],
    ),
    (
        ColumnFormat(decimal_separator=".", has_grouping=True, symbol="$"),
        ["$1,200", "-$1,234,567.50", "($5)", "$ 5", "7"],
        ["$1,2,0", "$1234,567.5", "$1,200.", "(-$5)", "1$2", "€5"],
    ),
    (
        ColumnFormat(decimal_separator=",", symbol="€"),
        ["5,25\u00a0€", "-1,200 €", "1.5 €"],
        ["1.200 €", "5. €", "1,2,3 €"],
    ),
    (
        ColumnFormat(date_order="dmy", first_year=1930),
        ["4/3/2021", "04.03.29", "4-3-30", "2021-03-04", "2021-03", "03/2021", "29/2/2024"],
        ["29/2/2023", "4/13/21", "0/3/21", "4/3/021", "2021.03", "10-2000", "4/3", "4/3/2x"],
    ),
    (ColumnFormat(date_order="yymd"), ["24-03-17", "69/1/2"], ["24-17-03"]),
    (ColumnFormat(date_order="ymd"), ["2024/3/7", "0000-00-00"], ["24-03-17", "2024-02-30"]),
]


@pytest.mark.external
def test_symbols_and_dates_are_read_from_text(tmp_path):
    terms = [[NumericFactor("x", fill_value=0.5)]]
    cases = [
        Case(
            build_random_model(terms, labels=(), formats={"x": column_format}),
            [{"x": cell} for cell in valid_cells + invalid_cells],
        )
        for column_format, valid_cells, invalid_cells in TEXT_CELLS
    ]
    results_by_case = score_in_libreoffice(cases, tmp_path, column_type="text")
    for case, results, (_, valid_cells, _) in zip(cases, results_by_case, TEXT_CELLS):
        assert results == make_approximate(predict_outputs(*case))
        assert len(results) - results.count(None) == len(valid_cells)
