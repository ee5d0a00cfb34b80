"""The class probabilities of an ordinal model, against a difference of sigmoids in many digits."""

import json
import math
from decimal import Decimal, localcontext
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from purelogit.core.ordinal import compute_ordinal_probabilities, compute_width_factor
from purelogit.core.scoring import compute_class_probabilities
from tests.support.cli import get_output
from tests.support.runtimes import run_micropython, write_bundle

# All are exact in single precision.
THRESHOLDS = [-3.0, 0.0, 2.0**-30, 2.0**-10, 0.5, 20.0]
SCORES = [-800.0, -60.0, -20.0, -1.0, 0.0, 0.25, 20.0, 60.0, 800.0]
DIGIT_COUNT = 400  # enough for the difference of two numbers within 1e-300 of 1

scores = st.floats(-600, 600)
threshold_lists = st.sets(st.floats(-30, 30), min_size=1, max_size=5).map(sorted)


def compute_reference_probabilities(score, thresholds):
    with localcontext(prec=DIGIT_COUNT):
        cumulative = [1 / (1 + (Decimal(score) - Decimal(value)).exp()) for value in thresholds]
        return [float(upper - lower) for lower, upper in pairwise([0, *cumulative, 1])]


@pytest.mark.parametrize("score", SCORES)
def test_each_probability_has_a_small_relative_error(score):
    expected = compute_reference_probabilities(score, THRESHOLDS)
    assert compute_ordinal_probabilities(score, THRESHOLDS) == approx(expected, rel=1e-14, abs=0)


@given(scores, threshold_lists)
def test_probabilities_are_not_negative_and_sum_to_1(score, thresholds):
    probabilities = compute_ordinal_probabilities(score, thresholds)
    assert min(probabilities) >= 0
    assert math.fsum(probabilities) == approx(1, abs=1e-14)


@given(scores, threshold_lists)
def test_negating_score_and_thresholds_reverses_the_classes(score, thresholds):
    negated = [-threshold for threshold in reversed(thresholds)]
    expected = compute_ordinal_probabilities(score, thresholds)[::-1]
    assert compute_ordinal_probabilities(-score, negated) == expected


@given(scores, st.floats(-30, 30))
def test_one_threshold_is_a_negated_intercept(score, threshold):
    expected = compute_class_probabilities([score - threshold])
    assert compute_class_probabilities([score], [threshold]) == expected


@given(st.floats(-300, 3))
def test_width_factor_equals_expm1(exponent):
    width = 10**exponent
    assert compute_width_factor(width) == approx(-math.expm1(-width), rel=1e-15, abs=0)


@pytest.mark.external
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-14), ("single", 1e-5)])
def test_probabilities_are_accurate_on_micropython(precision, tolerance, tmp_path):
    script = f"""
from purelogit.core.ordinal import compute_ordinal_probabilities
print([compute_ordinal_probabilities(score, {THRESHOLDS}) for score in {SCORES}])
"""
    library = write_bundle(tmp_path, "score")
    process = run_micropython("-c", script, cwd=tmp_path, library=library, precision=precision)
    for score, probabilities in zip(SCORES, json.loads(get_output(process)), strict=True):
        expected = compute_reference_probabilities(score, THRESHOLDS)
        assert probabilities == approx(expected, rel=tolerance, abs=1e-37)
