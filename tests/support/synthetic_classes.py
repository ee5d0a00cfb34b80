"""The generator of data/three_classes.csv."""

from random import Random

CLASS_CENTERS = {"A": (2.0, 2.5), "B": (5.5, 3.0), "C": (3.5, 6.0)}
ROWS_PER_CLASS = 50


def generate_three_classes():
    """Return rows (x1, x2, label): a normal cluster with standard deviation 1.2 for each class."""
    generator = Random(0)
    return [
        (round(generator.gauss(x1, 1.2), 2), round(generator.gauss(x2, 1.2), 2), label)
        for _ in range(ROWS_PER_CLASS)
        for label, (x1, x2) in CLASS_CENTERS.items()
    ]
