"""The portable pseudo-random generator."""

from collections import Counter
from itertools import islice

from purelogit.core.random_numbers import generate_permutations, generate_random_integers


def test_permutations_are_uniform():
    counts = Counter(map(tuple, islice(generate_permutations(3), 1200)))
    assert len(counts) == 6
    for order, count in counts.items():
        assert sorted(order) == [0, 1, 2]
        assert 160 < count < 240


def test_seed_determines_the_sequence():
    # Folds and shuffles must be reproducible across releases, so these values never change.
    assert list(islice(generate_permutations(5, seed=7), 2)) == [[1, 0, 4, 3, 2], [4, 3, 2, 1, 0]]
    assert next(generate_random_integers(-1)) == 13525302890751722018
