"""Pseudo-random numbers in integer arithmetic, so a seed gives the same ones on every runtime."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def generate_random_integers(seed: int) -> "Iterator[int]":
    """Yield integers in [0, 2⁶⁴) without end, from Knuth's MMIX linear congruential generator.

    >>> next(generate_random_integers(0))
    1442695040888963407
    """
    state = seed
    while True:
        state = (6364136223846793005 * state + 1442695040888963407) & 0xFFFFFFFFFFFFFFFF
        yield state


def generate_permutations(size: int, seed: int = 0) -> "Iterator[list[int]]":
    """Yield permutations of range(size) without end, each a Fisher–Yates shuffle of the last."""
    random_integers = generate_random_integers(seed)
    order = list(range(size))
    while True:
        for i, random_integer in zip(range(size - 1, 0, -1), random_integers):
            j = (random_integer * (i + 1)) >> 64  # uniform on 0..i, from the high-order bits
            order[i], order[j] = order[j], order[i]
        yield list(order)
