"""Exported Python and JavaScript: the mistakes that each language would otherwise make silently."""

import json
import re

import pytest

import purelogit
from purelogit.core.column_format import ColumnFormat
from purelogit.core.factors import CategoricalFactor, NumericFactor
from tests.support.export_cases import INTERCEPT, Case, build_random_model, get_case
from tests.support.export_engines import (
    load_python_scorer,
    make_approximate,
    predict_outputs,
    run_program,
    score_in_micropython,
    score_in_node,
    score_in_python,
    write_source,
)

NODE = pytest.param(score_in_node, marks=pytest.mark.external)
MICROPYTHON = pytest.param(score_in_micropython, marks=pytest.mark.external)
THRESHOLD_ROWS = [{"x": x / 2} for x in range(-9, 9)]


@pytest.fixture
def threshold_model():
    model = build_random_model([[NumericFactor("x")]], threshold=0.3)
    assert model.predict(THRESHOLD_ROWS) != model.predict(THRESHOLD_ROWS, threshold=0.5)
    return model


def test_python_predicts_with_saved_threshold(threshold_model):
    predict = load_python_scorer(threshold_model)["predict"]
    assert list(map(predict, THRESHOLD_ROWS)) == threshold_model.predict(THRESHOLD_ROWS)


@pytest.mark.external
def test_javascript_predicts_with_saved_threshold(threshold_model, tmp_path):
    script = threshold_model.export("javascript")
    script += f"console.log({THRESHOLD_ROWS}.map((row) => predict(row)).join(' '));"
    output = run_program("node", write_source(tmp_path / "m.mjs", script))
    assert output.split() == threshold_model.predict(THRESHOLD_ROWS)


def test_python_names_dropped_term_that_record_depends_on():
    model, records = get_case("unseen pairs")
    with pytest.raises(ValueError, match="a:b: no training row was like this one"):
        load_python_scorer(model)["predict"](records[-1])


def test_python_imports_only_math():
    for name in ("dates", "decimal separators", "words, binary"):
        lines = get_case(name).model.export("python").splitlines()
        assert [line for line in lines if "import " in line] == ["import math"]


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_scorer_of_plain_numbers_and_levels_embeds_no_other_parser(language):
    source = get_case("invalid cells, binary").model.export(language)
    assert not re.search("MONTH_NAMES|[Nn]umeral|LOWERCASE", source)


@pytest.mark.parametrize(
    ("setting", "column_format"),
    [
        ("to_days", ColumnFormat(date_order="ymd")),
        ("parse", ColumnFormat(decimal_separator=",")),
        ("max_fraction", ColumnFormat(symbol="%", max_fraction=1.0)),
        ("missing_numbers", ColumnFormat(missing_codes=["-99"])),
        ("missing_texts", ColumnFormat(missing_codes=["unknown"])),
    ],
)
def test_python_has_branch_for_setting_only_if_column_uses_it(setting, column_format):
    terms = [[NumericFactor("x")]]
    branch = f'if "{setting}" in settings'
    assert branch in build_random_model(terms, formats={"x": column_format}).export("python")
    assert branch not in build_random_model(terms).export("python")


@pytest.mark.parametrize("score", [score_in_python, NODE])
def test_null_and_containers_are_neither_levels_nor_numbers(score, tmp_path):
    terms = [INTERCEPT, [NumericFactor("x")], [CategoricalFactor("g")]]
    model = build_random_model(terms, {"g": ["AA", "Aa", "Nan", "None", "null"]})
    valid = {"x": 1.5, "g": "Aa"}
    changes = [{"g": None}, {"g": float("nan")}, {"g": ["Aa"]}, {"x": []}, {"x": "1_0"}]
    invalid_records = [valid | change for change in changes] + [{"x": 1}, {"g": "Aa"}]
    records = [*invalid_records, valid | {"x": 1}, valid | {"x": True}]

    [[*invalid_results, one_result, true_result]] = score([Case(model, records)], tmp_path)

    assert invalid_results == [None] * len(invalid_records)
    assert one_result is not None
    assert true_result == one_result


@pytest.mark.parametrize("score", [score_in_python, MICROPYTHON, NODE])
def test_ambiguous_decimal_point_is_rejected_as_by_predict(score, tmp_path):
    rows = "".join(f"{i},5;{100 * i * i};{i * 7 % 3 % 2}\n" for i in range(30))
    path = write_source(tmp_path / "german.csv", "dose;income;y\n" + rows)
    model = purelogit.fit(path)
    ambiguous = ["1.234", " -12.000 "]
    unambiguous = [1.234, "0.125", "1.25", "1234.567", "1.2e1", "12"]
    records = [{"dose": 1, "income": cell} for cell in ambiguous + unambiguous]

    expected = predict_outputs(model, records)

    assert expected[: len(ambiguous)] == [None, None]
    assert None not in expected[len(ambiguous) :]
    assert score([Case(model, records)], tmp_path) == [make_approximate(expected)]


@pytest.mark.parametrize("score", [score_in_python, MICROPYTHON, NODE])
def test_only_a_number_with_a_percent_sign_may_exceed_max_fraction(score, tmp_path):
    formats = {"rate": ColumnFormat(decimal_separator=".", symbol="%", max_fraction=0.9)}
    model = build_random_model([[NumericFactor("rate")]], labels=(), formats=formats)
    records = [{"rate": cell} for cell in ("500%", 0.5, 5, "5")]
    slope = model.coefficients["rate"]
    expected = make_approximate([[5 * slope], [0.5 * slope], None, None])
    assert score([Case(model, records)], tmp_path) == [expected]


@pytest.mark.external
def test_javascript_ignores_inherited_properties(tmp_path):
    terms = [[NumericFactor("constructor")], [NumericFactor("__proto__")]]
    model = build_random_model(terms, labels=("a", "b", "c"))
    write_source(tmp_path / "m.mjs", model.export("javascript"))
    row = {"constructor": 1, "__proto__": 2}
    script = f"""
        import {{ predict }} from "./m.mjs";
        console.log(predict(JSON.parse({json.dumps(json.dumps(row))})));
        try {{ predict({{}}); }} catch (error) {{ console.log(error.message); }}
    """
    output = run_program("node", write_source(tmp_path / "main.mjs", script))
    assert output.splitlines() == [model.predict([row])[0], "constructor: there is no such column"]


@pytest.mark.parametrize("case_name", ["special names", "special levels"])
def test_javascript_cannot_close_a_script_element(case_name):
    assert "</" not in get_case(case_name).model.export("javascript")
