"""`Model.export`: its options, and the limits that apply to several languages."""

import io
import sys

import pytest

import purelogit
from purelogit.core.factors import CategoricalFactor, NumericFactor
from purelogit.export import ir_builder
from tests.support.cli import get_output, run_process
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.export_cases import ARGUMENTS_BY_KIND, INTERCEPT, build_random_model, get_case
from tests.support.zipapps import build_zipapp

MODEL = build_random_model([[NumericFactor("x")]])


def test_unknown_language_is_rejected_with_choices():
    with assert_raises_code("unknown_language") as caught:
        MODEL.export("cobol")
    assert caught.value.diagnostic.details["choices"].startswith("python")


@pytest.mark.parametrize(
    ("language", "options", "code"),
    [
        ("sql", {"dialect": "oracle"}, "invalid_option"),
        ("sql", {"table": 5}, "invalid_option"),
        ("sql", {"schema": ""}, "invalid_option"),
        ("c", {"name": "2 go"}, "invalid_option"),
        ("c", {"table": "t"}, "invalid_export_option"),
        ("c", {"color": 1}, "unknown_export_option"),
    ],
)
def test_invalid_option_is_named(language, options, code):
    with assert_raises_code(code) as caught:
        MODEL.export(language, **options)
    assert get_suggested_options(caught.value.diagnostic).keys() == options.keys()


def test_option_of_none_is_unset():
    assert MODEL.export("C", name=None, table=None) == MODEL.export("c")


@pytest.mark.parametrize("language", ["python", "javascript", "c"])
@pytest.mark.parametrize("kind", ARGUMENTS_BY_KIND)
def test_title_names_the_kind_of_model(language, kind):
    source = get_case(f"invalid cells, {kind}").model.export(language)
    [title] = [line for line in source.splitlines() if "written by purelogit" in line]
    assert kind in title


@pytest.mark.parametrize("language", ["python", "javascript", "c", "sql", "excel"])
def test_conditional_scorer_describes_a_relative_score_and_has_no_classes(language):
    source = get_case("invalid cells, conditional").model.export(language)
    assert "relative score" in source
    assert "classes" not in source.lower()


@pytest.mark.parametrize("language", ["c", "sql", "excel"])
@pytest.mark.parametrize("level", ["a\0b", "\ud800"], ids=["nul", "surrogate"])
def test_character_that_language_cannot_represent_is_rejected(language, level):
    model = build_random_model([[CategoricalFactor("g")]], {"g": ["a", level]})
    with assert_raises_code("unsupported_character"):
        model.export(language)


def test_long_codes_that_are_also_a_number_are_not_merged():
    levels = {"id": ["12345678901234567890", "12345678901234567891"]}
    model = build_random_model([[CategoricalFactor("id")], [NumericFactor("id")]], levels)
    with assert_raises_code("levels_equal_as_numbers"):
        model.export("python")


def test_coefficient_limit_counts_baseline_combinations(monkeypatch):
    terms = [INTERCEPT, [CategoricalFactor("a"), CategoricalFactor("b")]]
    model = build_random_model(terms, {"a": ["p", "q", "r"], "b": ["s", "t"]})
    monkeypatch.setattr(ir_builder, "MAX_COEFFICIENTS", 6)
    with assert_raises_code("too_many_coefficients_to_export") as caught:
        model.export("python")
    assert caught.value.diagnostic.details["count"] == 1 + 3 * 2


@pytest.mark.slow
@pytest.mark.parametrize("language", ["python", "javascript", "c", "sql"])
def test_each_word_adds_under_45_bytes(language):
    assert len(get_case("many words").model.export(language)) < 45 * 50_000


@pytest.mark.slow
def test_templates_and_parsers_load_from_zipapp(tmp_path):
    build_zipapp(tmp_path / "app.pyz")
    rows = "".join(f"{i},5;{i % 3 % 2}\n" for i in range(12))
    model = purelogit.fit(io.StringIO(f"dose;y\n{rows}"))  # its scorer parses decimal commas
    model.save(tmp_path / "model.json")
    for language in ("python", "javascript", "c"):
        command = [sys.executable, "-S", "app.pyz", "export", "model.json", "--to", language]
        assert get_output(run_process(command, cwd=tmp_path)) == model.export(language)
