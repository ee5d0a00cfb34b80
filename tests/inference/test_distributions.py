"""Tail probabilities, compared with mpmath at 40 digits (erfc, betainc, gammainc and quad)."""

import pytest

from purelogit.inference.distributions import (
    compute_chi_squared_tail,
    compute_critical_value,
    compute_f_tail,
    compute_two_sided_tail,
)


def assert_accurate(actual, expected, df=None):
    tolerance = 1e-7 if df is not None and df > 1e6 else 1e-10
    assert actual == pytest.approx(expected, rel=tolerance, abs=0)


@pytest.mark.parametrize(
    ("t", "df", "expected"),
    [
        (0.0, None, 1.0),
        (0.5, None, 0.617075077451974),
        (6.0, None, 1.9731752900754e-9),
        (37.0, None, 1.14511424450492e-299),
        (0.0, 5, 1.0),
        (1e-06, 1, 0.999999363380228),
        (12.0, 1, 0.0529293521191798),
        (1e100, 1, 6.36619772367581e-101),
        (1e299, 1, 6.36619772367581e-300),
        (1e149, 2, 1.0e-298),
        (3.0, 2.5, 0.0725760955490318),
        (1e30, 9, 5.09179407421403e-267),
        (2.0, 30, 0.0546250449629831),
        (1e9, 30, 2.07290693051241e-249),
        (50.0, 1000, 2.75867241232516e-274),
        (1.5, 2001, 0.133772157531111),
        (1.7, 1e6, 0.0891312364903488),
        (37.0, 1e6, 1.82997308618023e-299),
        (0.1, 1e9, 0.920344325465988),
        (1.96, 1e9, 0.0499957905737296),
        (5.0, 1e9, 5.73303240395163e-7),
        (37.0, 1e9, 1.14565168575551e-299),
        (1.96, 1e12, 0.0499957902967182),
        (3.0, 1e15, 0.00269979606326026),
    ],
)
def test_t_and_normal_tails_match_mpmath(t, df, expected):
    assert compute_two_sided_tail(t, df) == compute_two_sided_tail(-t, df)
    assert_accurate(compute_two_sided_tail(t, df), expected, df)


@pytest.mark.parametrize(
    ("f", "df1", "df2", "expected"),
    [
        (0.01, 3, 7, 0.998495247040112),
        (2.5, 4, 20, 0.0751466296352747),
        (1e30, 5, 19, 8.53349776519172e-279),
        (1.0, 500, 600, 0.498964464134502),
        (10.0, 500, 1000, 3.91129206063623e-204),
        (1.2, 100, 1e5, 0.0845346391616884),
        (60.0, 20, 1e6, 1.05933726390541e-241),
        (2.0, 3, 1e9, 0.111610225824495),
        (130.0, 10, 1e9, 3.82725039187119e-273),
    ],
)
def test_f_tail_matches_mpmath(f, df1, df2, expected):
    assert_accurate(compute_f_tail(f, df1, df2), expected, df2)


@pytest.mark.parametrize(
    ("statistic", "df", "expected"),
    [
        (0.0, 4, 1.0),
        (1e-08, 1, 0.999920211544053),
        (3.0, 2, 0.22313016014843),
        (7.5, 3, 0.0575584519726364),
        (1370.0, 1, 6.94293736464327e-300),
        (1380.0, 2, 2.17173828138983e-300),
        (1400.0, 9, 7.73099424399916e-296),
        (1700.0, 100, 4.29404117794494e-289),
        (5000.0, 4999, 0.493350889587423),
        (9000.0, 5000, 3.89625249226336e-233),
    ],
)
def test_chi_squared_tail_matches_mpmath(statistic, df, expected):
    assert_accurate(compute_chi_squared_tail(statistic, df), expected)


@pytest.mark.parametrize(
    ("statistic", "df", "expected"),
    [
        (0.5, 1.3, 0.5899838338063286),
        (2.5, 1.7, 0.23103687669603085),
        (11.0, 4.6, 0.040095123371063246),
        (900.0, 2.2, 7.154182719680083e-196),
    ],
)
def test_chi_squared_tail_with_fractional_df_matches_scipy(statistic, df, expected):
    assert_accurate(compute_chi_squared_tail(statistic, df), expected)


@pytest.mark.parametrize("df", [None, 1, 2.5, 10, 1e3, 1e9])
def test_critical_value_has_two_sided_tail_of_five_percent(df):
    assert_accurate(compute_two_sided_tail(compute_critical_value(df), df), 0.05, df)
