"""Seeded design matrices for the tests of linalg and the solvers, with their dense rows."""

import math
import random
from itertools import repeat

from purelogit.linalg.column_groups import (
    NO_COLUMN,
    CodedColumns,
    DenseColumn,
    LinearSplineColumns,
    SparseColumns,
)
from purelogit.linalg.column_matrix import ColumnMatrix


def dot(a, b):
    """Return the dot product, summed without rounding error."""
    return math.fsum(x * y for x, y in zip(a, b))


def generate_uniform(count, seed, low=-1):
    """Return `count` seeded numbers between `low` and 1."""
    generator = random.Random(seed)
    return [generator.uniform(low, 1) for _ in range(count)]


def list_entries(group, i):
    """Return the (column, value) pairs of row `i` of `group`, by the definition of its format."""
    match group:
        case DenseColumn():
            return [(group.column, group.values[i])]
        case CodedColumns() if group.codes[i] == NO_COLUMN:
            return []
        case CodedColumns():
            return [(group.codes[i], group.values[i] if group.values else 1.0)]
        case SparseColumns():
            return zip(group.rows[i], group.values[i] if group.values else repeat(1.0))
        case LinearSplineColumns():
            return enumerate([1.0] * group.bins[i] + [group.fractions[i]], group.start)


def build_matrix_and_rows(row_count, column_count, groups):
    """Return the matrix of `groups`, and the same matrix as dense rows."""
    rows = [[0.0] * column_count for _ in range(row_count)]
    for i, row in enumerate(rows):
        for group in groups:
            for j, value in list_entries(group, i):
                row[j] = value
    return ColumnMatrix(row_count, column_count, groups), rows


def generate_dense_and_coded_groups(row_count, generator):
    """Return 7 interleaved columns: an intercept, dense ones, and unscaled and scaled levels."""
    return [
        DenseColumn(0, [1.0] * row_count),
        DenseColumn(3, generate_uniform(row_count, 1)),
        DenseColumn(6, generate_uniform(row_count, 2)),
        CodedColumns(generator.choices([NO_COLUMN, 1, 2], k=row_count)),
        CodedColumns(
            generator.choices([NO_COLUMN, 4, 5], k=row_count), generate_uniform(row_count, 3)
        ),
    ]
