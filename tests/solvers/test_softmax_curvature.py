"""The O(K) curvature of the softmax equals diag(p) − ppᵀ, even where a probability rounds to 1."""

import random
from fractions import Fraction

import pytest

from purelogit.solvers.families import Multinomial

CLASS_COUNT = 5
ROW_COUNT = 30


@pytest.mark.parametrize("has_baseline", [False, True])
@pytest.mark.parametrize("score_scale", [1.0, 8.0, 60.0])
def test_entries_and_products_match_exact_arithmetic(has_baseline, score_scale):
    generator = random.Random(0)
    family = Multinomial(CLASS_COUNT, has_baseline)
    predictors = range(family.predictor_count)
    etas = [[generator.gauss(0, score_scale) for _ in range(ROW_COUNT)] for _ in predictors]
    v = [[generator.gauss(0, 1) for _ in range(ROW_COUNT)] for _ in predictors]
    curvature = family.compute_curvature(etas)
    products = family.multiply_hessian(etas, curvature, v)

    for i, rounded in enumerate(zip(*family.compute_means(etas))):
        total = sum(map(Fraction, rounded))
        p = [Fraction(p_k) / total for p_k in rounded[-len(predictors) :]]
        for k in predictors:
            W_k = [p[k] * ((m == k) - p[m]) for m in predictors]
            entries = [entry[i] for entry in curvature[k]]
            assert entries == pytest.approx([float(abs(w)) for w in W_k[: k + 1]], rel=1e-11, abs=0)
            expected = float(sum(w * Fraction(v_m[i]) for w, v_m in zip(W_k, v)))
            assert products[k][i] == pytest.approx(expected, rel=0, abs=1e-11 * float(W_k[k]))
