"""The writers of a TextTable, and the text formatting that they use."""

import csv
from math import log

import pytest

from purelogit.reporting.formatting import (
    LINE_WIDTH,
    escape_unprintable,
    format_odds_ratios,
    wrap_paragraph,
)
from purelogit.reporting.page import render_table
from purelogit.reporting.text_table import (
    TextTable,
    format_csv_table,
    format_markdown_table,
    format_text_table,
    render_html_table,
)
from tests.support.pages import MARKUP_TEXT, extract_text_nodes


def test_text_table_right_aligns_numbers_only():
    rows = [["a", "1.5", "levels"], ["long", "12.5", "x"]]
    table = TextTable(["name", "n", "kind"], rows, first_prose_column=2)
    assert format_text_table(table) == ["name     n  kind", "a      1.5  levels", "long  12.5  x"]


def test_text_table_is_aligned_after_escaping():
    assert format_text_table(TextTable((), [["a\n", "1"], ["b", "2"]])) == ["a\\n  1", "b    2"]


def test_markdown_table_escapes_syntax_but_not_an_underscore_inside_a_word():
    text = format_markdown_table(TextTable(["body_mass", "_x"], [["a|b", "<i>"]]), "*c*")
    assert text.splitlines() == [
        "\\*c\\*",
        "",
        "| body_mass | \\_x |",
        "| --- | --- |",
        "| a\\|b | &lt;i&gt; |",
    ]


def test_csv_table_quotes_cells_and_neutralizes_formulas():
    text = format_csv_table(TextTable(["a,b", "c"], [["=A1", "-1"]]))
    assert list(csv.reader(text.splitlines())) == [["a,b", "c"], ["'=A1", "-1"]]


@pytest.mark.parametrize("is_responsive", [False, True])
def test_html_table_keeps_markup_as_text(is_responsive):
    table = TextTable(["term", MARKUP_TEXT], [[MARKUP_TEXT, MARKUP_TEXT]])
    markup = render_html_table(table, caption=MARKUP_TEXT, is_responsive=is_responsive)
    assert "<script" not in markup
    assert "".join(extract_text_nodes(markup)).count(MARKUP_TEXT) == 4


def test_wide_table_is_split_and_repeats_its_row_labels():
    numbers = [f"{index:020}" for index in range(6)]
    markup = render_table(TextTable(["term", *"abcdef"], [["age", *numbers]]))
    assert extract_text_nodes(markup) == [
        *["term", *"abcd", "age", *numbers[:4]],
        *["term", *"ef", "age", *numbers[4:]],
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\tb\r\n", "a\\tb\\r\\n"),
        ("\x7f\x9b\u202e\u2066\ud800\uffff", "\\x7f\\x9b\\u202e\\u2066\\ud800\\uffff"),
        ("größe\xa0日本\u200d", "größe\xa0日本\u200d"),
    ],
)
def test_only_control_characters_are_escaped(text, expected):
    assert escape_unprintable(text) == expected


def test_wrapping_splits_neither_hyphenated_nor_long_words():
    words = ["out-of-fold"] * 30 + ["x" * (LINE_WIDTH + 1)]
    lines = wrap_paragraph(" ".join(words))
    assert " ".join(lines).split() == words
    assert max(map(len, lines[:-1])) <= LINE_WIDTH


@pytest.mark.parametrize(
    ("log_ratio", "expected"),
    [
        (0.0, "1.000"),
        (1e-15, "1+1.000e-15"),
        (log(50), "50.00"),
        (log(2e5), "2.00e+05"),
        (log(3) + 400 * log(10), "3.0e+400"),
        (-1e6, "<1e-9999"),
    ],
)
def test_odds_ratio_is_formatted_at_any_magnitude(log_ratio, expected):
    assert format_odds_ratios([log_ratio]) == [expected]
