"""Arithmetic on the vectors of `compat.copy_vector`, without a temporary list on MicroPython."""

from .compat import IS_MICROPYTHON, copy_vector, dot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .type_aliases import Vector


def add_scaled(total: list[float], multiplier: float, vector: "Vector") -> None:
    """Add `multiplier` times the first len(total) entries of `vector` to `total`."""
    if IS_MICROPYTHON:
        for j in range(len(total)):
            total[j] += multiplier * vector[j]
    else:
        total[:] = [a + multiplier * b for a, b in zip(total, vector)]


def add_outer_product(
    vectors: list[list[float]], multipliers: "Vector", direction: "Vector"
) -> None:
    """Add multipliers[k]·direction to each vectors[k].

    >>> vectors = [[1.0, 2.0], [10.0, 20.0]]
    >>> add_outer_product(vectors, [1.0, -2.0], [0.5, 4.0])
    >>> vectors
    [[1.5, 6.0], [9.0, 12.0]]
    """
    if IS_MICROPYTHON:
        for vector, multiplier in zip(vectors, multipliers):
            add_scaled(vector, multiplier, direction)
    else:
        entries = list(enumerate(direction))  # a third faster than a `zip` for each vector
        vectors[:] = [[v[j] + m * d for j, d in entries] for v, m in zip(vectors, multipliers)]


def combine_vectors(vectors: "Sequence[Vector]", multipliers: "Vector") -> list[float]:
    """Return Σₖ multipliers[k]·vectors[k].

    >>> combine_vectors([[1.0, 2.0], [10.0, 20.0]], [3.0, 0.5])
    [8.0, 16.0]
    """
    if not IS_MICROPYTHON:
        return list(map(dot, zip(*vectors), [multipliers] * len(vectors[0])))
    total = copy_vector([0.0] * len(vectors[0]))
    for vector, multiplier in zip(vectors, multipliers):
        add_scaled(total, multiplier, vector)
    return total
