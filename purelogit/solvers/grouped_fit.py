"""The steps of `solve` that differ for a grouped family: its preparation, and its separation."""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.solvers.conditional",
    "purelogit.solvers.null_space_fit",
    "purelogit.solvers.ordinal",
    "purelogit.solvers.overlap",
]

from collections.abc import Sequence
from typing import NamedTuple

from ..core.type_aliases import Vector
from ..linalg.kernels import take_items
from ..parallel import Workers
from .basis import Combination, center_columns, select_raw_columns
from .conditional import Conditional
from .grouped import GroupedFamily, Margins, replace_rows
from .lbfgs import find_minimum
from .null_space_fit import fit_null_space
from .objective import Loss, Observations
from .ordinal import Ordinal
from .overlap import find_overlap
from .solution import PreparedProblem, Separation, SolverSettings


class GroupedOverlap(NamedTuple):
    """The `problem` that remains after `separation`, or None, and the `sources` of its rows."""

    separation: Separation
    sources: Sequence[int]
    problem: PreparedProblem | None


def select_grouped_family(settings: SolverSettings) -> GroupedFamily:
    """Return the family of `settings.grouped_kind`."""
    if settings.grouped_kind == "ordinal":
        return Ordinal(settings.class_count)
    return Conditional(settings.weights_repeat_rows)


def prepare_grouped_problem(
    source: Observations, settings: SolverSettings, workers: Workers, centers: Vector
) -> PreparedProblem:
    """Return the problem of the family's arrangement of `source`. See `prepare_problem`."""
    family = select_grouped_family(settings)
    observations, columns, intercept = family.arrange(source)
    null_point = family.fit_null_model(source, observations)
    if observations.offset is not None:
        # Without an intercept, the null model is the point 0 of column 0, which is empty.
        X = observations.X.select_columns(list(intercept) or [0])
        loss = Loss(family, observations._replace(X=X), [1.0] * X.column_count)
        beta = find_minimum(loss, null_point.beta).beta if intercept else null_point.beta
        null_point = loss.evaluate(beta)
    basis = center_columns(observations.X, intercept, observations.removed_magnitudes, centers)
    return PreparedProblem(
        settings=settings,
        family=family,
        observations=observations,
        response_center=0.0,
        null_point=null_point,
        basis=select_raw_columns(basis, columns),
        workers=workers,
        source=source,
    )


def find_grouped_overlap(
    problem: PreparedProblem, margins: Margins, separation: Separation
) -> GroupedOverlap:
    """Return what remains of `problem`, given the `separation` of its `margins`."""
    separated_rows = margins.list_members(i for i, _ in separation.excluded_pairs)
    source_rows = set(take_items(problem.observations.sources, separated_rows))
    separation = separation._replace(source_rows=source_rows, margin_problem=margins.problem)
    overlap = find_overlap(margins.problem, separation)
    if overlap.problem is None:
        return GroupedOverlap(separation, [], None)

    family = select_grouped_family(problem.settings)
    observations = family.select_overlap(problem, margins.list_members(overlap.rows))
    # The overlapping margins have the same null space, so they determine which columns remain.
    remaining = replace_rows(overlap.problem._replace(family=family), observations)
    return GroupedOverlap(separation, sorted(set(observations.sources)), remaining)


def fit_grouped_null_space(
    problem: PreparedProblem, separation: Separation, limit_rows: Sequence[Vector]
) -> tuple[list[list[float]], list[Combination]]:
    """Return `fit_null_space` of the margins of `problem`."""
    family = select_grouped_family(problem.settings)
    margin_problem = separation.margin_problem
    assert margin_problem is not None
    proportions = family.margin_proportions
    [beta], factor = fit_null_space(margin_problem, separation, limit_rows, proportions)
    return [family.ensure_valid(margin_problem, separation, beta)], factor
