"""The synthetic data of the chapter on overfitting, which is also data/curved_classes.csv."""

from __future__ import annotations

from random import Random

from ...core.matrix import Matrix
from ...core.special import sigmoid

ROW_COUNT = 160
SEED = 3  # a sample whose classes still overlap at degree 6, so that λ = 0 has an optimum


def generate_curved_classes() -> tuple[Matrix, Matrix]:
    """Return rows [1, x1, x2], uniform on [−1, 1]², and labels that are mostly 1 in an ellipse."""
    generator = Random(SEED)
    rows = []
    labels = []
    for _ in range(ROW_COUNT):
        x1 = round(generator.uniform(-1, 1), 2)
        x2 = round(generator.uniform(-1, 1), 2)
        probability = sigmoid(4 - 6 * x1**2 - 10 * x2**2 + 6 * x1 * x2)
        rows.append([1.0, x1, x2])
        labels.append(generator.random() < probability)
    return Matrix(rows), Matrix.column(labels)
