"""A synthetic clinical study, and R's results on it. answers.R generates both."""

import csv
import json

from hypothesis import strategies as st

from tests.support.diagnostics import fit_quietly
from tests.support.paths import ROOT

PATIENTS_PATH = ROOT / "tests/inference/reference/patients.csv"
R_RESULTS = json.loads(PATIENTS_PATH.with_name("answers.json").read_text())

MAIN_EFFECTS = "age + log(dose) + site + smoke"
ADDITIVE = {"formula": f"ill ~ {MAIN_EFFECTS}"}
SPLINE = {"formula": "ill ~ ns(age,3) + sqrt(dose)*site + smoke"}
LINEAR = {"formula": "level ~ age + log(dose) + site*smoke", "model": "linear"}
OPTIONS_BY_CASE = {
    "additive": ADDITIVE,
    "spline": SPLINE,
    "robust": {**SPLINE, "robust": True},
    "clustered": {**ADDITIVE, "cluster": "clinic"},
    "counts": {**ADDITIVE, "weights": "count", "weights_are": "counts"},
    "sampling": {**ADDITIVE, "weights": "sampling_weight"},
    "trials": {"formula": f"hits ~ {MAIN_EFFECTS}", "trials": "tries", "offset": "exposure"},
    "imputed": {"formula": "ill ~ reported_age + site", "impute": True},
    "linear": LINEAR,
    "linear_clustered": {**LINEAR, "cluster": "clinic"},
    "multinomial": {"formula": "stage ~ age + site + smoke"},
}


def _parse_cell(text):
    if text == "NA":
        return None
    return text if text.isalpha() else float(text)


ROWS = [
    {column: _parse_cell(text) for column, text in row.items()}
    for row in csv.DictReader(PATIENTS_PATH.read_text().splitlines())
]

row_samples = st.randoms(use_true_random=True).map(lambda generator: generator.sample(ROWS, 110))


def fit_patients(data=PATIENTS_PATH, **options):
    """Return a fit of the study, or of other `data`, without its warning."""
    return fit_quietly(data, **options)


def fit_with_post_estimation(data=PATIENTS_PATH, **options):
    """Return a fit with term tests, marginal effects and checks."""
    return fit_quietly(data, tests=True, margins=True, checks=True, **options)


def shift_column(rows, column, amount):
    """Return copies of `rows` with `amount` added to `column`."""
    return [{**row, column: row[column] + amount} for row in rows]


def set_column(rows, column, value):
    """Return copies of `rows` with `value` in `column`."""
    return [{**row, column: value} for row in rows]


def add_age_in_months(rows):
    """Return copies of `rows` with a column `months`, which is collinear with `age`."""
    return [{**row, "months": 12 * row["age"]} for row in rows]


def make_separated_rows():
    """Return the study's rows, changed so that every smoker is ill."""
    return [{**row, "ill": 1.0} if row["smoke"] else row for row in ROWS]
