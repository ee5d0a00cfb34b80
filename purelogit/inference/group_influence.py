"""Leverage and Cook's distance for a grouped family, whose units are observations or strata.

A unit has the gradient g and the Hessian A, and all the units have the Hessian H = V⁻¹. The unit's
leverage is h = trace(VA). Deleting it gives the Newton step δ = (H − A)⁻¹g, and its Cook's distance
is δᵀHδ/p for p coefficients. For a unit of one binary row, these are the measures of `influence`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from math import sumprod
from typing import NamedTuple

from ..core.cholesky import Cholesky
from ..core.type_aliases import JsonObject, Vector
from ..core.vectors import multiply_elementwise
from ..design.response import Sample
from ..linalg.kernels import apply_weights, subtract_vectors, sum_by_code, sum_vectors, take_items
from ..solvers.basis import to_dense, to_sparse
from ..solvers.objective import Loss
from ..solvers.solution import Minimum
from .influence import MAX_LEVERAGE, MAX_REPORTED_ROWS, describe_influence


class _Unit(NamedTuple):
    """A unit's `rows` of the objective, its leverage, and an upper bound on its δᵀHδ."""

    rows: list[int]
    leverage: float
    distance_bound: float


def find_influential_groups(
    sample: Sample, minimum: Minimum, coefficient_count: int
) -> list[JsonObject]:
    """Return `find_influential_rows` for the source rows of the whole `sample`, or its strata.

    A stratum has its label too, and the location of its first row.
    """
    sources = minimum.objective.observations.sources
    strata = sample.strata
    codes = take_items(sample.source_rows if strata is None else strata.codes, sources)
    V = minimum.result.factor.invert()

    leaders: list[tuple[float, _Unit]] = []
    for unit in sorted(_measure_units(minimum, codes), key=lambda unit: -unit.distance_bound):
        if len(leaders) == MAX_REPORTED_ROWS and leaders[-1][0] >= unit.distance_bound:
            break
        distance = _compute_distance(minimum, V, unit.rows)
        if distance is not None:
            leaders.append((distance, unit))
            leaders = sorted(leaders, key=lambda leader: -leader[0])[:MAX_REPORTED_ROWS]

    entries = []
    for distance, unit in leaders:
        i = sources[unit.rows[0]]
        label = {}
        if strata is not None:
            label["stratum"] = strata.levels[strata.codes[i]]
            i = strata.codes.index(strata.codes[i])
        measures = describe_influence(sample, i, distance / coefficient_count, unit.leverage)
        entries.append({**label, **measures})
    return entries


def _measure_units(minimum: Minimum, codes: Sequence[int]) -> list[_Unit]:
    """Return a unit for each of the distinct `codes` of the objective's rows.

    With V = Σ ssᵀ, h is Σ sᵀAs and gᵀVg is Σ (g·s)². No eigenvalue of VA exceeds h, so δᵀHδ is at
    most gᵀVg/(1 − h)².
    """
    observations = minimum.objective.observations
    X = observations.X
    family = minimum.objective.family.bind(observations.y, observations.groups)
    etas = minimum.objective.blocks.compute_etas(minimum.result.point.beta)
    _, [derivatives] = family.evaluate(observations.y, etas)
    curvature = family.compute_curvature(etas)

    code_count = max(codes) + 1
    leverages = [0.0] * code_count
    squared_gradients = [0.0] * code_count
    for s in minimum.result.factor.compute_inverse_factor():
        eta_changes = X.matvec(to_dense(s, X.column_count))
        weighted_changes = apply_weights(eta_changes, observations.weights)
        [products] = family.multiply_hessian(etas, curvature, [eta_changes])
        quadratic_forms, projections = [
            sum_by_code(codes, multiply_elementwise(values, weighted_changes), code_count)
            for values in (products, derivatives)
        ]
        leverages = sum_vectors([leverages, quadratic_forms])
        squared_gradients = [total + x * x for total, x in zip(squared_gradients, projections)]

    rows_by_code = defaultdict(list)
    for row, code in enumerate(codes):
        rows_by_code[code].append(row)
    units = []
    for code, rows in rows_by_code.items():
        bound = squared_gradients[code] / (1 - min(leverages[code], MAX_LEVERAGE)) ** 2
        units.append(_Unit(rows, leverages[code], bound))
    return units


def _compute_distance(minimum: Minimum, V: Sequence[Vector], rows: list[int]) -> float | None:
    """Return δᵀHδ for the unit of `rows`, or None if it alone determines a coefficient.

    Only the columns in which the unit is nonzero matter, so H is the inverse of their part of V.
    """
    observations = minimum.objective.observations.take_rows(rows)
    columns = list(to_sparse(observations.X.sum_column_squares(None)))
    if not columns:
        return 0.0
    loss = Loss(minimum.objective.family, observations)
    point = loss.evaluate(minimum.result.point.beta)
    A = loss.compute_hessian(point, columns)
    H = Cholesky([take_items(V[j], columns) for j in columns]).invert()

    reduced_factor = Cholesky(list(map(subtract_vectors, H, A)))
    pivot_pairs = zip(reduced_factor.diagonal, Cholesky(H).diagonal)
    if min((reduced / full) ** 2 for reduced, full in pivot_pairs) < 1 - MAX_LEVERAGE:
        return None
    step = reduced_factor.solve(take_items(point.gradient, columns))
    return sumprod(step, [sumprod(row, step) for row in H])
