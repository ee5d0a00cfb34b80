"""Concordance, compared with a count of all pairs and with R."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.design.strata import Strata
from purelogit.evaluation.concordance import compute_concordance
from tests.support.approximation import to_approx
from tests.support.synthetic_studies import MATCHED_ROWS, RELIEF_CLASSES, RELIEF_ROWS

# Each row is (stratum, class, score, weight). Few distinct values make ties common.
ROW_LISTS = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 3), st.integers(-2, 2), st.integers(1, 3)),
    min_size=1,
    max_size=15,
)


def compute_pairwise_concordance(rows):
    """Return the concordance of unweighted rows (stratum, class, score)."""
    results = [
        (a[2] > b[2]) + (a[2] == b[2]) / 2
        for a, b in permutations(rows, 2)
        if a[0] == b[0] and a[1] > b[1]
    ]
    return sum(results) / len(results) if results else None


@given(ROW_LISTS)
def test_weights_that_repeat_rows_equal_copies_within_the_stratum(rows):
    codes, y, scores, weights = zip(*rows)
    copies = [row[:3] for row in rows for _ in range(row[3])]
    actual = compute_concordance(y, scores, weights, Strata(codes, weights_repeat_rows=True))
    assert actual == to_approx(compute_pairwise_concordance(copies))


@given(ROW_LISTS)
def test_weights_of_whole_strata_equal_separate_copies_of_them(rows):
    codes, y, scores, _ = zip(*rows)
    weights = [code + 1 for code in codes]
    copies = [((code, copy), k, score) for code, k, score, _ in rows for copy in range(code + 1)]
    actual = compute_concordance(y, scores, weights, Strata(codes, weights_repeat_rows=False))
    assert actual == to_approx(compute_pairwise_concordance(copies))


@pytest.mark.parametrize(
    ("weights", "expected"), [(None, 0.3573736711469), ([1.0, 1.5, 2.0] * 80, 0.357867912508)]
)
def test_ordered_classes_match_r(weights, expected):
    """The values are those of survival::concordance(relief ~ age, weights=)."""
    y = [RELIEF_CLASSES.index(row["relief"]) for row in RELIEF_ROWS]
    ages = [row["age"] for row in RELIEF_ROWS]
    assert compute_concordance(y, ages, weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("weights", "expected"), [(None, 0.56875), (([1.0, 1.5, 2.0] * 107)[:320], 0.5761480787254)]
)
def test_strata_match_r(weights, expected):
    """The values are those of survival::concordance(case ~ round(bmi) + strata(set), weights=)."""
    y = [row["case"] for row in MATCHED_ROWS]
    scores = [round(row["bmi"]) for row in MATCHED_ROWS]
    strata = Strata([row["set"] for row in MATCHED_ROWS], weights_repeat_rows=True)
    assert compute_concordance(y, scores, weights, strata) == pytest.approx(expected, abs=1e-12)
