"""The list of influential rows."""

from tests.support.patients import ROWS, fit_patients


def test_only_row_of_a_level_is_not_listed():
    rows = [{**ROWS[0], "site": "z"}, *ROWS[1:]]
    model = fit_patients(rows, formula="level ~ site + age", model="linear", checks=True)
    assert all(row["row"] > 1 and row["leverage"] < 0.5 for row in model.influential)


def test_line_number_counts_dropped_rows(tmp_path):
    path = tmp_path / "rows.csv"
    lines = ["x,y", "NA,1", *[f"{x},{2 * x + x % 2}" for x in range(8)], "9,-40"]
    path.write_text("\n".join(lines))
    assert fit_patients(path, model="linear", checks=True).influential[0]["line"] == 11
