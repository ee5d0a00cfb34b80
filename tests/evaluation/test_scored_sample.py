"""The vectorized scorer agrees with the core's row scorer, on scores and on rejected rows."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from purelogit import DataError
from purelogit.design.model_frame import build_evaluation_frame
from purelogit.evaluation.scored_sample import score_frame
from purelogit.tables.sources import read_table
from tests.support.parameters import mark_slow_except_first
from tests.support.patients import ROWS, fit_patients

# No smoker is at site c, and `months` is collinear with `age`, so some fits have constraints.
TRAINING_ROWS = [
    {**row, "months": 12 * row["age"], "timestamp": 1.7e9 + row["year"], "comment": row["stage"]}
    for row in ROWS
    if not (row["site"] == "c" and row["smoke"])
]
OPTIONS_BY_CASE = {
    "empty cell": {"formula": "stage ~ site*smoke + age"},
    "transforms": {"formula": "ill ~ ns(age,3) + log(dose) + site", "offset": "exposure"},
    "collinear": {"formula": "level ~ age + months + I(dose^2)", "model": "linear"},
    "centered": {"formula": "ill ~ timestamp*smoke"},
    "auto": {"target": "ill", "features": ["reported_age", "dose", "site"], "auto": True, "l2": 1},
    "words": {"target": "ill", "features": ["age", "comment"], "text": ["comment"], "l2": 1},
    "overflow": {"formula": "timestamp ~ 0 + dose", "model": "linear"},
}

records = st.fixed_dictionaries(
    {
        "age": st.sampled_from([5.0, 30.0, 110.0]),
        "months": st.sampled_from([60.0, 360.0]),
        "reported_age": st.none() | st.floats(0, 120),
        "dose": st.sampled_from([-1.0, 0.0, 1.79e308]) | st.floats(0.01, 50),
        "timestamp": st.floats(1.7e9, 1.7e9 + 3000),
        "exposure": st.floats(-2, 2),
        "site": st.sampled_from(["a", "b", "c", "unseen"]),
        "smoke": st.sampled_from([0.0, 1.0]),
        "comment": st.sampled_from(["early", "Late, then mid", "unseen words"]),
        "ill": st.just(1.0),
        "stage": st.just("mid"),
        "level": st.just(0.5),
    }
)


@cache
def fit_case(case):
    return fit_patients(TRAINING_ROWS, **OPTIONS_BY_CASE[case])


@pytest.mark.parametrize("case", mark_slow_except_first(OPTIONS_BY_CASE))
@given(st.lists(records, min_size=1, max_size=4))
def test_matrix_scorer_equals_row_scorer(case, rows):
    model = fit_case(case)
    scored = score_frame(model, build_evaluation_frame(read_table(rows), model))
    scores_by_row = dict(zip(scored.source_rows, zip(*scored.scores)))

    for index, row in enumerate(rows):
        try:
            expected = model.scores(row)
        except DataError:
            assert index in scored.unscored
            assert index not in scores_by_row
        else:
            assert index not in scored.unscored
            assert scores_by_row[index] == approx(expected, rel=1e-9, abs=1e-9)
