"""The knots of a natural spline on a column that has tied values."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.design.factor_specification import FactorKind, FactorSpecification
from purelogit.design.numeric_factors import fit_natural_spline
from tests.support.diagnostics import fit_quietly


def select_knots(values, df, weights=None):
    factor = FactorSpecification("x", FactorKind.NATURAL_SPLINE, expression="x", df=df)
    return fit_natural_spline(factor, values, weights, fill_value=None).knots


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 60 + list(range(1, 31)), [0, 10, 20, 30]),
        (list(range(30)) + [30] * 60, [0, 10, 20, 30]),
        ([15] * 90 + list(range(31)), [0, 10, 20, 30]),
        ([0] * 60 + [1] * 30 + [2, 3], [0, 1, 2, 3]),
    ],
    ids=["at the minimum", "at the maximum", "in the middle", "four values"],
)
def test_knots_divide_the_values_outside_a_point_mass(values, expected):
    assert select_knots(values, df=3) == pytest.approx(expected)


@given(st.lists(st.integers(1, 50), min_size=5, max_size=12), st.integers(1, 4))
def test_knots_of_a_frequency_table_are_distinct_and_equal_those_of_its_rows(counts, df):
    values = list(range(len(counts)))
    knots = select_knots(values, df, counts)
    assert len(set(knots)) == df + 1
    assert knots == select_knots([x for x in values for _ in range(counts[x])], df)


def test_spline_fits_a_column_of_mostly_zeros():
    x = [0] * 60 + [k / 4 for k in range(1, 41)]
    model = fit_quietly(
        {"x": x, "y": [2 * v + 1 for v in x]}, formula="y ~ ns(x,3)", model="linear"
    )
    assert model.dropped == []
    assert model.predict([{"x": 3.3}]) == pytest.approx([7.6])
