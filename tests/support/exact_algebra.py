"""Linear algebra in Fractions, which has no rounding error and shares no code with the package."""

from fractions import Fraction


def to_fractions(rows):
    """Return `rows` with each entry as an exact Fraction."""
    return [[Fraction(x) for x in row] for row in rows]


def transpose(rows):
    """Return the transpose of `rows`."""
    return [list(column) for column in zip(*rows)]


def multiply_exactly(A, B):
    """Return the matrix product AB."""
    columns = transpose(to_fractions(B))
    return [
        [sum(a * b for a, b in zip(row, column)) for column in columns] for row in to_fractions(A)
    ]


def to_absolute(rows):
    """Return the absolute value of each entry of `rows`."""
    return [[abs(x) for x in row] for row in rows]


def solve_exactly(A, b):
    """Return the x with Ax = b, or None if A is singular."""
    rows = to_fractions([*row, b_i] for row, b_i in zip(A, b))
    for k in range(len(rows)):
        pivot = next((row for row in rows[k:] if row[k]), None)
        if pivot is None:
            return None
        rows.remove(pivot)
        rows = [[x - row[k] / pivot[k] * p for x, p in zip(row, pivot)] for row in rows]
        rows.insert(k, pivot)
    return [row[-1] / row[k] for k, row in enumerate(rows)]


def assert_within_rounding(actual, expected, magnitudes):
    """Assert that each entry errs by at most the rounding of a short sum of that magnitude."""
    for rows in zip(to_fractions(actual), expected, magnitudes):
        for actual_entry, expected_entry, magnitude in zip(*rows):
            assert abs(actual_entry - expected_entry) <= 1e-14 * magnitude
    assert (len(actual), len(actual[0])) == (len(expected), len(expected[0]))
