"""The built-in example data."""

import csv
import random

from purelogit import sigmoid
from purelogit.core.examples import TWO_CLASSES_NAMES
from purelogit.examples import two_classes
from tests.support.paths import TWO_CLASSES


def test_two_classes_is_sampled_from_the_documented_model():
    draw = random.Random(3).random
    X, y = two_classes()
    for row, label in zip(X, y.flat):
        x1 = round(4 * (draw() + draw() - 1), 2)
        x2 = round(6 * (draw() + draw()), 2)
        assert row == (1, x1, x2)
        assert label == (draw() < sigmoid(8 + 1.2 * x1 - 1.3 * x2))


def test_data_file_equals_built_in_example():
    with TWO_CLASSES.open() as file:
        names, *rows = csv.reader(file)
    X, y = two_classes(constant=2)
    assert names == TWO_CLASSES_NAMES
    assert [[2, *map(float, row)] for row in rows] == X.hstack(y).tolist()
