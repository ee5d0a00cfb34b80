"""The inner loops, against exact arithmetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.core import vectors
from purelogit.strategies import matrices
from tests.support.exact_algebra import assert_within_rounding, multiply_exactly, to_absolute

# Seven columns exercise every loop of the unrolled path, so that case is in the default tier.
COLUMN_COUNTS = [
    pytest.param(count, marks=[] if count == 7 else pytest.mark.slow) for count in range(1, 12)
]


@given(matrices(2, max_cols=20))
def test_multiply_elementwise(pair):
    assert vectors.multiply_elementwise(pair[0], pair[1]) == [a * b for a, b in pair.T]


@pytest.mark.parametrize("column_count", COLUMN_COUNTS)
@given(st.data())
def test_combine_columns_equals_exact_product(column_count, data):
    columns = data.draw(matrices(column_count))
    coefficients = data.draw(matrices(1, column_count))
    expected = multiply_exactly(coefficients, columns)
    magnitudes = multiply_exactly(to_absolute(coefficients), to_absolute(columns))
    for combine in (vectors.combine_columns, vectors._accumulate_columns):
        assert_within_rounding([combine(columns.tolist(), coefficients.flat)], expected, magnitudes)
