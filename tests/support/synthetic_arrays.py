"""Seeded arrays for the estimators' tests, and conversions between their layouts."""

import random

from purelogit.special import softmax


def generate_unscaled_rows(
    row_count, column_count=3, class_count=2, strength=1.0, last_class_intercept=0.0, seed=0
):
    """Return correlated columns in very different units, some with a large mean, and labels."""
    rng = random.Random(seed)
    true_coefficients = [
        [rng.gauss(0, strength / column_count**0.5) for _ in range(column_count)]
        for _ in range(class_count)
    ]
    scales = [10.0 ** (3 * (j % 3) - 3) for j in range(column_count)]
    means = [(0, 1000, 5)[j % 3] for j in range(column_count)]
    X = []
    y = []
    for _ in range(row_count):
        common = rng.gauss(0, 1)
        z = [common + rng.gauss(0, 1) for _ in range(column_count)]
        scores = [sum(a * b for a, b in zip(row, z)) for row in true_coefficients]
        scores[-1] += last_class_intercept
        y += rng.choices(range(class_count), softmax(scores))
        X.append([scale * (value + mean) for value, scale, mean in zip(z, scales, means)])
    return X, y


def to_columns(X, y):
    """Return a dict of columns with the names that an estimator generates."""
    columns = {f"x{j + 1}": list(column) for j, column in enumerate(zip(*X))}
    return columns | {"y": y}


def to_records(columns):
    """Return a dict of columns as a list of dicts."""
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def flatten(rows):
    """Return the values of `rows` in one list, which `pytest.approx` can compare."""
    return [value for row in rows for value in row]
