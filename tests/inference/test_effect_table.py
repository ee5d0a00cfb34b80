"""The table of crude and adjusted effects that the option `table` writes."""

import csv
import html
import math
import re
from statistics import fmean

import pytest
from pytest import approx

from tests.support.cli import run_cli
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.patients import (
    ADDITIVE,
    OPTIONS_BY_CASE,
    PATIENTS_PATH,
    R_RESULTS,
    ROWS,
    add_age_in_months,
    fit_patients,
    make_separated_rows,
)

# The last seven cells of a row. Those before them are its class, term and level.
VALUE_COUNT = 7
COUNTS = slice(0, 2)
CRUDE = slice(2, 4)
ADJUSTED = slice(4, 6)

MARKUP_LEVELS = ["<script>x</script>", "=1+cmd|A1", "*a* _b_ `c` \\", "[d](e) &lt; $f$", "g\nh"]
ESCAPED_LEVELS = {level.replace("\n", "\\n") for level in MARKUP_LEVELS}


@pytest.fixture
def build_table(tmp_path):
    """Return a function that fits a model, and returns each row's values by its leading cells."""

    def fit_and_read(data=PATIENTS_PATH, **options):
        path = tmp_path / "table.csv"
        fit_patients(data, table=path, **options)
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        assert len(set(header)) == len(header)
        assert {len(row) for row in rows} == {len(header)}
        return {tuple(row[:-VALUE_COUNT]): row[-VALUE_COUNT:] for row in rows}

    return fit_and_read


def parse_numbers(cells):
    return [float(x) for x in re.findall(r"-?[\d.]+(?:e[-+]\d+)?", " ".join(cells))]


def assert_cells_show_term(cells, model, term):
    """Assert that `cells` hold the term's estimate and interval: odds ratios for a classifier."""
    expected = [model.coefficients[term], model.conf_low[term], model.conf_high[term]]
    if model.labels:
        expected = list(map(math.exp, expected))
    assert parse_numbers(cells) == approx(expected, rel=1e-3, abs=6e-4)


def write_table_with_markup(path):
    """Write the table of a fit whose names and levels look like markup, and return its text."""
    rows = [{"<b>|": MARKUP_LEVELS[i % 5], "</title><i>": row["ill"]} for i, row in enumerate(ROWS)]
    fit_patients(rows, table=path)
    return path.read_text("utf-8")


def test_clustered_survey_odds_ratios_match_r(build_table):
    table = build_table(weights="sampling_weight", cluster="clinic", **ADDITIVE)
    for kind, cells in (("crude", CRUDE), ("adjusted", ADJUSTED)):
        actual = parse_numbers(table["site", "b"][cells] + table["site", "c"][cells])
        assert actual == approx(R_RESULTS["table"][kind], abs=6e-4)


@pytest.mark.parametrize(
    ("case", "count_observations", "count_events"),
    [
        ("additive", lambda row: 1, lambda row: row["ill"]),
        ("sampling", lambda row: 1, lambda row: row["ill"]),
        ("counts", lambda row: row["count"], lambda row: row["count"] * row["ill"]),
        ("trials", lambda row: row["tries"], lambda row: row["hits"]),
    ],
)
def test_each_level_counts_its_observations_and_events(
    build_table, case, count_observations, count_events
):
    table = build_table(baseline={"site": "b"}, **OPTIONS_BY_CASE[case])
    for column, value in [("site", "a"), ("site", "b"), ("site", "c"), ("smoke", 0)]:
        rows = [row for row in ROWS if row[column] == value]
        expected = [sum(map(count_observations, rows)), sum(map(count_events, rows))]
        assert parse_numbers(table[column, str(value)][COUNTS]) == expected
    reference_cells = ["reference", "", "reference", "", ""]
    assert table["site", "b"][2:] == table["smoke", "0"][2:] == reference_cells


@pytest.mark.parametrize("options", [{"ci": "profile"}, {"firth": True}, {"offset": "exposure"}])
def test_crude_fit_uses_same_rows_and_method(build_table, options):
    formula = "ill ~ smoke + reported_age"
    cells = build_table(formula=formula, **options)["smoke", "1"]
    complete_rows = [row for row in ROWS if row["reported_age"] is not None]
    crude_model = fit_patients(complete_rows, formula="ill ~ smoke", **options)
    assert_cells_show_term(cells[CRUDE], crude_model, "smoke")
    assert_cells_show_term(cells[ADJUSTED], fit_patients(formula=formula, **options), "smoke")


def test_crude_fit_keeps_all_terms_of_its_columns(build_table):
    table = build_table(formula="ill ~ age + site*smoke + dose")
    interaction = "site[c]:smoke"
    interaction_model = fit_patients(formula="ill ~ site*smoke")
    assert_cells_show_term(table["site:smoke", interaction][CRUDE], interaction_model, interaction)


def test_linear_model_has_means_and_coefficients(build_table):
    cells = build_table(formula="level ~ site + age", model="linear")["site", "c"]
    values = [row["level"] for row in ROWS if row["site"] == "c"]
    assert parse_numbers(cells[COUNTS]) == approx([len(values), fmean(values)], rel=1e-3)
    crude_model = fit_patients(formula="level ~ site", model="linear")
    assert_cells_show_term(cells[CRUDE], crude_model, "site[c]")


def test_multinomial_model_has_rows_for_each_class_except_the_baseline(build_table):
    table = build_table(baseline={"stage": "mid"}, **OPTIONS_BY_CASE["multinomial"])
    assert {class_label for class_label, _, _ in table} == {"early", "late"}
    cells = table["late", "smoke", "1"]
    stages = [row["stage"] for row in ROWS if row["smoke"]]
    assert parse_numbers(cells[COUNTS]) == [len(stages), stages.count("late")]
    crude_model = fit_patients(formula="stage ~ smoke", baseline={"stage": "mid"})
    assert_cells_show_term(cells[CRUDE], crude_model, "late/smoke")


def test_spline_is_compared_with_its_median(build_table):
    formula = "ill ~ ns(age,3) + smoke"
    odds_ratios = {
        float(level.removeprefix("at ")): cells[ADJUSTED][0]
        for (term, level), cells in build_table(formula=formula).items()
        if term == "ns(age,3)"
    }
    median = sorted(row["age"] for row in ROWS)[75]
    assert odds_ratios.pop(median) == "reference"
    assert len(odds_ratios) == 4

    model = fit_patients(formula=formula)
    [median_score] = model.scores({"age": median, "smoke": 0})
    for age, odds_ratio in odds_ratios.items():
        [score] = model.scores({"age": age, "smoke": 0})
        assert float(odds_ratio) == approx(math.exp(score - median_score), rel=1e-3, abs=6e-4)


def test_separated_and_dropped_terms_are_marked(build_table):
    rows = add_age_in_months(make_separated_rows())
    table = build_table(rows, formula="ill ~ smoke + age + months")
    assert table["smoke", "1"][CRUDE][:2] == table["smoke", "1"][ADJUSTED][:2] == ["separated", ""]
    assert table["months", "per unit"][ADJUSTED][0] == "dropped"
    assert float(table["months", "per unit"][CRUDE][0]) > 1


def test_csv_table_escapes_spreadsheet_formulas(tmp_path):
    text = write_table_with_markup(tmp_path / "table.csv")
    levels = {row[1] for row in csv.reader(text.splitlines()[1:])}
    assert levels == {"'" + level if level[0] == "=" else level for level in ESCAPED_LEVELS}


def test_html_table_escapes_markup(tmp_path):
    text = write_table_with_markup(tmp_path / "table.html")
    assert not re.search("<(script|b|i)>", text)
    levels = re.findall(r"<tr><td[^>]*>.*?</td><td[^>]*>(.*?)</td>", text)
    assert set(map(html.unescape, levels)) == ESCAPED_LEVELS


def test_markdown_table_escapes_markup(tmp_path):
    text = write_table_with_markup(tmp_path / "table.md")
    assert not re.search("<(script|b|i)>", text)
    rows = [re.findall(r"((?:\\.|[^|\\])*)\|", line[1:]) for line in text.splitlines()[4:]]
    assert {len(row) for row in rows} == {9}
    levels = [row[1].strip() for row in rows]
    for level in levels:
        assert set(re.sub(r"\\.", "", level)).isdisjoint("*_`[]$")
    assert {html.unescape(re.sub(r"\\(.)", r"\1", level)) for level in levels} == ESCAPED_LEVELS


def test_unknown_suffix_is_rejected_before_the_data_are_read(tmp_path):
    result = run_cli("fit", tmp_path / "absent.csv", "--table", tmp_path / "table.docx")
    assert result.status != 0
    assert ".md, .csv or .html" in result.stderr


def test_table_requires_an_intercept(tmp_path):
    with assert_raises_code("effect_table_unavailable"):
        fit_patients(table=tmp_path / "table.md", formula="ill ~ 0 + site")
    assert not list(tmp_path.iterdir())


def test_table_requires_an_unpenalized_fit(tmp_path):
    with assert_raises_code("conflicting_options") as caught:
        fit_patients(table=tmp_path / "table.md", l2=1, **ADDITIVE)
    assert {"table", "l2"} <= get_suggested_options(caught.value.diagnostic).keys()
    assert not list(tmp_path.iterdir())


def test_table_does_not_overwrite_the_data(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(PATIENTS_PATH.read_bytes())
    with assert_raises_code("output_overwrites_input"):
        fit_patients(path, table=path, **ADDITIVE)
