"""Letter case in the labels of strata and clusters."""

import pytest
from pytest import approx

import purelogit
from tests.support.diagnostics import fit_quietly, get_note_codes
from tests.support.synthetic_studies import MATCHED_ROWS
from tests.support.tables import read_data

ROWS = MATCHED_ROWS[:80]


@pytest.mark.parametrize(
    ("labels", "group_count", "note_codes"),
    [
        (["North", "north", "NORTH", "South"], 2, ["merged_case_variants"]),
        (["St Mary", "st mary", "McLean"], 2, ["merged_case_variants"]),
        (["aXb3", "axb3", "North", "north", "South"], 5, ["distinct_case_variants"]),
        (["Abc", "ABC", "qRs", "tuV", "WxY"], 5, ["distinct_case_variants"]),
        (["aB3", "Ab3"], 2, []),
        (["aXb3", "cYd4"], 2, []),
    ],
)
def test_letter_case_separates_keys_but_not_words(labels, group_count, note_codes):
    table = read_data({"group": labels})
    assert len(table.parse_groups("group").levels) == group_count
    assert [note.code for note in table.diagnostics] == note_codes


@pytest.mark.parametrize("role", ["strata", "cluster"])
def test_keys_that_differ_only_in_letter_case_give_the_fit_of_numeric_keys(role):
    def format_key(number):
        return "".join(c.upper() if number >> bit & 1 else c for bit, c in enumerate("uvwxyz"))

    keyed_rows = [row | {"set": format_key(int(row["set"]))} for row in ROWS]
    options = {"formula": "case ~ smoker + bmi", role: "set"}
    expected = purelogit.fit(ROWS, **options)
    model = fit_quietly(keyed_rows, **options)
    assert model.std_errors == approx(expected.std_errors)
    assert get_note_codes(model) == ["distinct_case_variants"]
    log_loss = purelogit.evaluate(model, keyed_rows)["log_loss"]
    assert log_loss == approx(purelogit.evaluate(expected, ROWS)["log_loss"])
