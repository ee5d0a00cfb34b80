"""The cases on which trainers are tested. Each function builds one from a simulated table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from heapq import nsmallest
from math import log
from random import Random

from .likelihood import Coefficients, Table, compute_label_probabilities, find_optimum
from .simulation import TableSpecification, compute_first_slopes, simulate_table
from .trainer_assertions import Case

# The shift and the factor that are applied to a column.
type Unit = tuple[float, float]


def build_plain_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table as it is simulated."""
    return Case(simulate_table(specification, random))


def build_influential_ends_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table that has its two worst-predicted rows first and last.

    Ignoring either then changes the gradient by more than the tolerance, among thousands of rows.
    """
    table = simulate_table(specification, random)
    probabilities = compute_label_probabilities(table, find_optimum(table))
    indices = range(len(table.y))
    last, first = nsmallest(2, indices, key=lambda i: probabilities[i])
    others = [i for i in indices if i not in (first, last)]
    return Case(table.take_rows([first, *others, last]))


def build_sorted_case(
    specification: TableSpecification, random: Random, key: Callable[[Table, int], float]
) -> Case:
    """Return a table whose rows are sorted by `key(table, row index)`."""
    source = simulate_table(specification, random)
    order = sorted(range(len(source.y)), key=lambda i: key(source, i))
    return Case(source.take_rows(order), source)


def build_duplicated_case(specification: TableSpecification, random: Random, count: int) -> Case:
    """Return a table with `count` consecutive copies of every row."""
    source = simulate_table(specification, random)
    return Case(source.take_rows(_expand_counts([count] * len(source.y))), source)


def build_flipped_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table whose classes are numbered in reverse."""
    source = simulate_table(specification, random)

    def convert(coefficients: Coefficients) -> Coefficients:
        if source.class_count == 2:
            return [[-b for b in coefficients[0]]]
        return coefficients[::-1]

    return Case(source.flip_labels(), source, convert)


def build_affine_case(
    specification: TableSpecification, random: Random, shift: float = 0.0, factor: float = 1.0
) -> Case:
    """Return a table in which one column x is replaced by shift + factor·x."""
    source = simulate_table(specification, random)
    units = [(0.0, 1.0)] * source.feature_count
    units[random.randrange(len(units))] = (shift, factor)
    return _convert_units(source, units)


def build_unscaled_case(
    specification: TableSpecification, random: Random, shift: float, factor: float
) -> Case:
    """Return an affine case whose first coefficient is at least about 1 / (2·`factor`)."""
    return build_affine_case(replace(specification, min_effect=1.0), random, shift, factor)


def build_symmetric_case(specification: TableSpecification, random: Random, factor: float) -> Case:
    """Return a table with every row and its mirror image, and every column times `factor`.

    The intercept is 0 at every iteration, so it cannot hide an absolute stopping threshold that
    the rescaled columns satisfy too early.
    """
    half = simulate_table(specification, random)
    mirrored_rows = [[0.0 - x for x in row] for row in half.X]
    source = replace(half, X=half.X + mirrored_rows, y=half.y + half.flip_labels().y)
    return _convert_units(source, [(0.0, factor)] * source.feature_count)


def build_correlated_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table with columns that mostly repeat the first."""
    table = simulate_table(specification, random)
    X = [[first, *(_round(first + 0.4 * x) for x in others)] for first, *others in table.X]
    return Case(replace(table, X=X))


def build_discrete_case(
    specification: TableSpecification, random: Random, values: Sequence[float]
) -> Case:
    """Return a table whose features take only `values`, so that rows repeat unevenly."""
    specification = replace(specification, draw_feature=lambda random: random.choice(values))
    return build_plain_case(specification, random)


def build_imbalanced_case(
    specification: TableSpecification, random: Random, rare_class: int, odds: float
) -> Case:
    """Return a table in which `rare_class` has about these `odds` against any other class."""
    offsets = {rare_class: log(odds)}
    return build_plain_case(replace(specification, offsets=offsets), random)


def build_strong_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table whose classes overlap little, so that Newton's method needs many steps."""
    return build_plain_case(replace(specification, extra_effect=6.0, min_curvature=0.008), random)


def build_outlier_case(
    specification: TableSpecification,
    random: Random,
    scores: Sequence[float],
    is_mislabeled: bool = False,
) -> Case:
    """Return a table with an extra row for each of `scores`, which its first feature causes.

    Such a row has the most probable class, or the least probable one if `is_mislabeled`.
    """
    table = simulate_table(specification, random)
    slopes = compute_first_slopes(table, find_optimum(table))
    X, y = list(table.X), list(table.y)
    for score in scores:
        x = float(round(score / (max(slopes) - min(slopes))))
        class_scores = [slope * x for slope in slopes]
        X.append([x, *random.choice(table.X)[1:]])
        y.append(class_scores.index(min(class_scores) if is_mislabeled else max(class_scores)))
    return Case(replace(table, X=X, y=y))


def build_counted_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table with whole weights, whose source repeats each row that many times."""
    specification = replace(specification, draw_weight=lambda random: float(random.randint(1, 4)))
    table = simulate_table(specification, random)
    repeated = table.take_rows(_expand_counts([int(weight) for weight in table.row_weights]))
    return Case(table, replace(repeated, weights=None))


def build_zero_weight_case(specification: TableSpecification, random: Random) -> Case:
    """Return a table with extra rows of weight 0, whose source lacks them."""
    source = simulate_table(specification, random)
    X, y, weights = list(source.X), list(source.y), list(source.row_weights)
    for _ in range(1 + len(source.y) // 5):
        index = random.randint(0, len(y))
        X.insert(index, [_round(x + 1.0) for x in random.choice(source.X)])
        y.insert(index, random.randrange(source.class_count))
        weights.insert(index, 0.0)
    return Case(replace(source, X=X, y=y, weights=weights), source)


def build_weighted_case(
    specification: TableSpecification, random: Random, scale: float = 1.0, l2: float | None = None
) -> Case:
    """Return a table with weights from 0.1 to 3 times `scale`, and the penalty `l2`."""

    def draw_weight(random: Random) -> float:
        return _round(scale * random.randint(1, 30) / 10)

    table = simulate_table(replace(specification, draw_weight=draw_weight), random)
    return Case(replace(table, l2=l2))


def build_penalized_case(specification: TableSpecification, random: Random, l2: float) -> Case:
    """Return a table with the penalty `l2`."""
    return Case(replace(simulate_table(specification, random), l2=l2))


def _convert_units(source: Table, units: Sequence[Unit]) -> Case:
    """Return the case in which each column x of `source` becomes shift + factor·x."""
    X = [[_round(shift + factor * x) for x, (shift, factor) in zip(row, units)] for row in source.X]

    def convert_row(intercept: float, *slopes: float) -> list[float]:
        new_slopes = [slope / factor for slope, (_, factor) in zip(slopes, units)]
        offset = sum(slope * shift for slope, (shift, _) in zip(new_slopes, units))
        return [intercept - offset, *new_slopes]

    return Case(replace(source, X=X), source, lambda rows: [convert_row(*row) for row in rows])


def _expand_counts(counts: Sequence[int]) -> list[int]:
    """Return each index, repeated as often as its count."""
    return [i for i, count in enumerate(counts) for _ in range(count)]


def _round(x: float) -> float:
    """Return `x` without the noise in its last digits, so that a report shows 0.3 for 3 × 0.1."""
    return float(f"{x:.12g}")
