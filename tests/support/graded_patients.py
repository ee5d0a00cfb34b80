"""The study of `patients` with a graded outcome and strata, and R's results on it."""

import json
from bisect import bisect_right

from tests.support.diagnostics import fit_quietly
from tests.support.patients import MAIN_EFFECTS, PATIENTS_PATH, ROWS

GROUPED_R_RESULTS = json.loads(PATIENTS_PATH.with_name("grouped_answers.json").read_text())
GRADE_LIMITS = (-1.5, -0.2, 0.8, 2.2)
GRADED_ROWS = [
    {
        **row,
        "grade": 1 + bisect_right(GRADE_LIMITS, row["level"]),
        "period": row["year"] // 2,
        "year_count": 1 + row["year"] % 3,
    }
    for row in ROWS
]

ORDINAL = {"formula": f"grade ~ {MAIN_EFFECTS}", "model": "ordinal", "offset": "exposure"}
CONDITIONAL = {"formula": f"ill ~ {MAIN_EFFECTS}", "strata": "year", "offset": "exposure"}
GROUPED_OPTIONS_BY_CASE = {
    "ordinal": {**ORDINAL, "ci": "profile"},
    "ordinal_counts": {**ORDINAL, "weights": "count", "weights_are": "counts", "ci": "profile"},
    "ordinal_robust": {**ORDINAL, "robust": True},
    "ordinal_sampling": {**ORDINAL, "weights": "sampling_weight"},
    "ordinal_clustered": {**ORDINAL, "cluster": "clinic"},
    "conditional": {**CONDITIONAL, "ci": "profile"},
    "conditional_counts": {
        **CONDITIONAL,
        "weights": "year_count",
        "weights_are": "counts",
        "ci": "profile",
    },
    "conditional_robust": {**CONDITIONAL, "robust": True},
    "conditional_clustered": {**CONDITIONAL, "cluster": "period"},
}


def fit_ordinal(rows=GRADED_ROWS, **options):
    """Return an ordinal fit of the grades, in which `options` replace the default ones."""
    return fit_quietly(rows, **(ORDINAL | options))


def fit_conditional(rows=GRADED_ROWS, **options):
    """Return a fit of the illness within years, in which `options` replace the default ones."""
    return fit_quietly(rows, **(CONDITIONAL | options))


def list_odds_tests(model, key):
    """Return `key` of the overall test of proportional odds, and then of each term's."""
    result = model.proportional_odds
    return [test[key] for test in (result, *result["terms"].values())]
