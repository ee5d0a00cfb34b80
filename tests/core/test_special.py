"""The sigmoid and the softmax, against their definitions in high-precision arithmetic."""

from decimal import Decimal, localcontext

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from purelogit import Diagonal, Matrix
from purelogit.special import log_sigmoid, log_softmax, sigmoid, softmax


def compute_exact_softmax(scores, k):
    """Return softmax(scores)[k] and its log, with enough digits that 1 + exp(−700) is not 1."""
    with localcontext(prec=340):
        probability = Decimal(scores[k]).exp() / sum(Decimal(score).exp() for score in scores)
        return float(probability), float(probability.ln())


@given(st.floats(-700, 700))
@example(37.0)
@example(-700.0)
def test_sigmoid_and_log_sigmoid_have_full_relative_accuracy(z):
    expected = compute_exact_softmax([z, 0], 0)
    assert (sigmoid(z), log_sigmoid(z)) == pytest.approx(expected, rel=1e-15, abs=0)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_sigmoid_symmetry_holds_without_overflow(z):
    assert sigmoid(z) + sigmoid(-z) == pytest.approx(1, rel=1e-15)
    assert log_sigmoid(z) - log_sigmoid(-z) == pytest.approx(z, abs=1e-15)


@given(st.lists(st.floats(-300, 300), min_size=1, max_size=4), st.sampled_from([0, 2000, -2000]))
def test_softmax_and_log_softmax_are_accurate_for_shifted_scores(scores, shift):
    scores = [score + shift for score in scores]
    actual = softmax(scores)[0], log_softmax(scores, 0)
    assert actual == pytest.approx(compute_exact_softmax(scores, 0), rel=1e-12, abs=0)


@pytest.mark.parametrize("function", [sigmoid, log_sigmoid])
@pytest.mark.parametrize("A", [Matrix([[2]]), Matrix([[-800, 0], [3, 800]]), Diagonal([1, 2])])
def test_sigmoid_of_matrix_is_element_wise(function, A):
    assert function(A) == Matrix([[function(z) for z in row] for row in A])


def test_softmax_normalizes_each_row_or_a_single_column():
    assert softmax(Matrix([[900, 900], [0, -900]])) == Matrix([[0.5, 0.5], [1, 0]])
    assert softmax(Diagonal([0, 900])) == Matrix([[0.5, 0.5], [0, 1]])
    assert softmax(Matrix.column([7, 7, 7, 7])) == Matrix.column([0.25] * 4)
