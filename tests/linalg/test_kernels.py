"""The vector kernels, against their definitions."""

import math
import random
import statistics
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit import Matrix
from purelogit.core.cholesky import expand_symmetric
from purelogit.linalg import kernels
from purelogit.strategies import matrices
from tests.support.diagnostics import assert_raises_code
from tests.support.exact_algebra import assert_within_rounding, multiply_exactly, to_absolute

GRAM_KERNELS = [kernels.compute_gram, kernels.compute_gram_by_distances]


def assert_gram_is_accurate(compute_gram, columns):
    norms = [math.hypot(*column) for column in columns]
    bounds = [[a * b for a in norms] for b in norms]
    gram = expand_symmetric(compute_gram(columns.tolist()))
    assert_within_rounding(gram, multiply_exactly(columns, columns.T), bounds)


@pytest.mark.parametrize("compute_gram", GRAM_KERNELS)
@given(matrices(st.integers(1, 10)))
def test_gram_matches_exact_product(compute_gram, columns):
    assert_gram_is_accurate(compute_gram, columns)


@pytest.mark.parametrize("compute_gram", GRAM_KERNELS)
@pytest.mark.parametrize(
    "scales",
    [
        [1.0, 0.6, 1.9, 3.0, 0.2, 1e-9, 1e9, 0.0, 1e-100, 1e100, 7.0, 1.0],
        [0.0] * 9 + [1e-30, 1.0, 1e30],
        [1e-150] * 9 + [1e-30, 1.0, 1e150],
    ],
)
def test_gram_is_accurate_for_columns_of_any_scale(compute_gram, scales):
    rng = random.Random(1)
    common = [rng.gauss() for _ in range(kernels.MIN_DISTANCE_ROWS)]
    columns = [[scale * (x + rng.gauss()) for x in common] for scale in scales]
    assert_gram_is_accurate(compute_gram, Matrix(columns))


@given(matrices(st.integers(1, 2 * kernels.MAX_CHAINED_VECTORS)))
def test_sum_vectors_matches_exact_sum(vectors):
    ones = Matrix([[1.0] * len(vectors)])
    total = kernels.sum_vectors(vectors.tolist())
    magnitudes = multiply_exactly(ones, to_absolute(vectors))
    assert_within_rounding([total], multiply_exactly(ones, vectors), magnitudes)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-99, 99))))
def test_sum_by_code_groups_values(pairs):
    totals = kernels.sum_by_code([code for code, _ in pairs], [float(x) for _, x in pairs], 5)
    assert totals == [sum(x for code, x in pairs if code == k) for k in range(5)]


@given(st.lists(st.integers(-1, 3), max_size=4))
def test_getter_returns_sequence_for_any_index_count(indices):
    assert list(kernels.build_getter(indices)("abcd")) == ["abcd"[i] for i in indices]


@given(st.lists(st.floats(allow_nan=False)))
def test_to_array_preserves_every_value(values):
    assert kernels.to_array(values) == array("d", values)


def test_take_items_preserves_array_type():
    assert kernels.take_items(array("d", [1.5, 2.5]), [1, 1, 0]) == array("d", [2.5, 2.5, 1.5])
    assert kernels.take_items(array("i", [-1, 7]), [0]) == array("i", [-1])
    assert kernels.take_items(array("d", [1.5]), []) == array("d")
    assert kernels.take_items((4, 5), [1]) == [5]


def test_sample_covers_every_phase_of_periodic_data():
    indices = kernels.sample_indices(12_000, 100)
    assert len(indices) == pytest.approx(100, abs=1)
    assert {i % 12 for i in indices} == set(range(12))


def test_integer_weights_equal_repeated_values():
    values = [1.0, 4.0, -2.0]
    weights = [2, 1, 3]
    repeated = [1.0, 1.0, 4.0, -2.0, -2.0, -2.0]
    assert kernels.compute_mean(values, weights) == pytest.approx(statistics.mean(repeated))
    assert kernels.compute_variance(values, weights) == pytest.approx(
        statistics.pvariance(repeated)
    )
    assert kernels.compute_root_mean_square(values, weights) == pytest.approx(math.sqrt(5))


@pytest.mark.parametrize(("magnitude", "extreme"), [(1e200, "large"), (1e-200, "small")])
def test_check_magnitude_rejects_values_whose_squares_leave_float_range(magnitude, extreme):
    with assert_raises_code("extreme_magnitude") as caught:
        kernels.check_magnitude("x", [0.0, -magnitude])
    expected = {"name": "x", "magnitude": magnitude, "extreme": extreme}
    assert caught.value.diagnostic.details == expected
