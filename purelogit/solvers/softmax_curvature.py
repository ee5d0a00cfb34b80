"""The second derivatives of the multinomial loss, W = diag(p) − ppᵀ, stored as the probabilities p.

With K classes, a row's W has K² entries, but its diagonal and its product with a vector cost O(K).
"""

from __future__ import annotations

from collections.abc import Sequence
from math import sumprod

from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.kernels import to_array

# Up to this, 1 − p loses at most three digits. Above it, 1 − p is the sum of the other classes.
MAX_SUBTRACTED_PROBABILITY = 0.999


class _CurvatureRow(Sequence[Vector]):
    """Row k of the lower triangle, for the `probabilities` of classes 0 to k. Nothing is cached.

    `complements` has 1 − pₖ for the rows of X in which that difference would cancel.
    """

    def __init__(self, probabilities: Sequence[Vector], complements: dict[int, float]) -> None:
        self.probabilities = probabilities
        self.complements = complements

    def __len__(self) -> int:
        return len(self.probabilities)

    def __getitem__(self, m: int) -> Vector:  # type: ignore[override]  # slices are unsupported
        p_k = self.probabilities[-1]
        if self.probabilities[m] is not p_k:
            return multiply_elementwise(p_k, self.probabilities[m])
        diagonal = [p * (1.0 - p) for p in p_k]
        for i, complement in self.complements.items():
            diagonal[i] = p_k[i] * complement
        return diagonal


class SoftmaxCurvature(list[_CurvatureRow]):
    """The `Curvature` for each class's `probabilities`. An entry is computed when it is read.

    The last `predictor_count` classes have linear predictors.

    >>> W = SoftmaxCurvature([[0.25], [0.5], [0.25]], predictor_count=2)
    >>> [list(row) for row in W]
    [[[0.25]], [[0.125], [0.1875]]]
    >>> W.multiply([[1.0], [0.0]])
    [[0.25], [-0.125]]
    """

    def __init__(self, probabilities: Sequence[Vector], predictor_count: int) -> None:
        super().__init__()
        first_class = len(probabilities) - predictor_count
        self._probabilities = [to_array(p_k) for p_k in probabilities[first_class:]]
        for k, p_k in enumerate(probabilities[first_class:], first_class):
            other_classes = [*probabilities[:k], *probabilities[k + 1 :]]
            complements = {
                i: sum([p_m[i] for p_m in other_classes])
                for i, p in enumerate(p_k)
                if p > MAX_SUBTRACTED_PROBABILITY
            }
            self.append(_CurvatureRow(self._probabilities[: k + 1 - first_class], complements))

    def multiply(self, v: Sequence[Vector]) -> list[Vector]:
        """Return Wv = pₖ(vₖ − p·v) for each linear predictor k."""
        probabilities = self._probabilities
        means = list(map(sumprod, zip(*probabilities), zip(*v)))
        products: list[Vector] = []
        for row, p_k, v_k in zip(self, probabilities, v):
            product = [p * (x - mean) for p, x, mean in zip(p_k, v_k, means)]
            for i, complement in row.complements.items():  # where vₖ − p·v would cancel
                others = [p_m[i] * v_m[i] for p_m, v_m in zip(probabilities, v) if p_m is not p_k]
                product[i] = p_k[i] * (complement * v_k[i] - sum(others))
            products.append(product)
        return products
