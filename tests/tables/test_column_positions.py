"""Matching by position the columns of a file with no header."""

import pytest

import purelogit
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.synthetic_studies import MATCHED_ROWS

ROWS = MATCHED_ROWS[:40]


@pytest.fixture
def write_columns(tmp_path):
    def write_file(names):
        path = tmp_path / "rows.csv"
        lines = [",".join(str(row.get(name, "")) for name in names.split()) for row in ROWS]
        path.write_text("\n".join(lines), "utf-8")
        return path

    return write_file


def fit_columns(path, names):
    positions = {name: f"x{index + 1}" for index, name in enumerate(names.split())}
    return fit_quietly(path, target=positions["case"], strata=positions["set"])


@pytest.mark.parametrize(
    ("training_names", "names"),
    [
        ("set bmi age case", "bmi age case"),
        ("set bmi age case", "bmi age"),  # age is dropped, and so optional
        ("case set bmi age", "case bmi age"),
    ],
)
def test_file_that_lacks_the_strata_is_rejected(write_columns, training_names, names):
    model = fit_columns(write_columns(training_names), training_names)
    with assert_raises_code("misaligned_columns"):
        model.predict(write_columns(names))


@pytest.mark.parametrize(
    ("training_names", "names"),
    [
        ("set bmi age case", "set bmi age"),
        ("set bmi age case", "blank bmi age blank"),
        ("case set bmi age", "set bmi age"),
        ("case bmi age set", "case bmi age"),
    ],
)
def test_file_whose_features_can_be_located_is_scored(write_columns, training_names, names):
    path = write_columns(training_names)
    model = fit_columns(path, training_names)
    expected = model.predict(path)
    assert model.predict(write_columns(names)) == expected


def test_target_that_was_omitted_before_a_feature_is_detected(write_columns):
    model = purelogit.fit(write_columns("case bmi age"), target="x1", features="x2")
    with assert_raises_code("misaligned_columns"):
        model.predict(write_columns("bmi age"))
