"""The replacements for the math functions that MicroPython lacks."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.core import compat
from purelogit.strategies import matrices
from tests.support.exact_algebra import assert_within_rounding, multiply_exactly, to_absolute


@given(st.floats(-0.999, 1e10, allow_subnormal=False))
def test_log1p_replacement_has_full_relative_accuracy(x):
    assert compat._compute_log1p(x) == pytest.approx(math.log1p(x), rel=1e-15, abs=0)


@pytest.mark.parametrize("dot", [compat.dot, compat._compute_dot])
@given(matrices(2, max_cols=20))
def test_dot_equals_exact_product(dot, pair):
    a = pair[:1]
    b = pair[1:].T
    magnitudes = multiply_exactly(to_absolute(a), to_absolute(b))
    assert_within_rounding([[dot(a.flat, b.flat)]], multiply_exactly(a, b), magnitudes)
