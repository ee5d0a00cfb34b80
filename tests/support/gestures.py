"""Simulated sensor data for `train_model`, recorded one class at a time."""

from random import Random

# The (offset, unit) of the columns in turn: a timestamp, and magnitudes from 1e-3 to 1e6.
MIXED_UNITS = [(0, 1), (1.7e9, 1e6), (0, 1e6), (0, 1e-3), (1013, 2)]


def draw_classes(row_count, column_count, class_count, distance=1.0, seed=0):
    """Return X, in MIXED_UNITS, and y. Each class moves some columns by `distance` deviations."""
    generator = Random(seed)
    y = [i * class_count // row_count for i in range(row_count)]
    X = []
    for label in y:
        row = []
        for j in range(column_count):
            offset, unit = MIXED_UNITS[j % len(MIXED_UNITS)]
            row.append(offset + unit * generator.gauss(distance * (j % class_count == label)))
        X.append(row)
    return X, y


def build_records(X):
    """Return each row as a dict, by `train_model`'s default names."""
    return [{f"x{j}": value for j, value in enumerate(row, 1)} for row in X]
