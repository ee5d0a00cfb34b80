"""The note on a factor that has a coefficient for every few rows."""

import random

import pytest

from tests.support.diagnostics import fit_quietly, get_note, get_note_codes, get_suggested_options


def generate_sets(set_sizes):
    """Return matched sets of these sizes, in which every third row is a case."""
    generator = random.Random(0)
    positions = [(f"s{k}", i) for k, size in enumerate(set_sizes) for i in range(size)]
    return {
        "stratum": [name for name, _ in positions],
        "x": [generator.gauss(0, 1) for _ in positions],
        "y": [int(i % 3 == 0) for _, i in positions],
    }


@pytest.mark.parametrize(
    ("set_sizes", "options", "is_expected"),
    [
        ([3] * 40, {}, True),
        ([2] * 40, {"formula": "y ~ x + C(stratum)"}, True),
        ([3] * 40, {"l2": 1}, False),
        ([3] * 40, {"model": "linear"}, False),
        ([3] * 40, {"min_count": 5}, False),
        ([3] * 5, {}, False),
        ([12] * 20, {}, False),
        ([3] * 10 + [100] * 4, {}, False),
    ],
)
def test_note_is_given_where_small_levels_bias_the_fit(set_sizes, options, is_expected):
    model = fit_quietly(generate_sets(set_sizes), **options)
    assert ("small_levels" in get_note_codes(model)) == is_expected


def test_trials_count_as_rows():
    data = generate_sets([2] * 20) | {"n": [50] * 40, "y": [10, 30] * 20}
    assert "small_levels" not in get_note_codes(fit_quietly(data, "y", trials="n"))


def test_note_suggests_the_factor_as_strata():
    note = get_note(fit_quietly(generate_sets([3] * 40)), "small_levels")
    assert get_suggested_options(note.details["suggestion"]) == {"strata": "stratum"}
