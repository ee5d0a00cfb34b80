"""The loss of the separated rows on a subspace: β = origin + Nγ, where N spans the null space.

With one linear predictor, that is an ordinary loss of γ, with the columns XN and the offset
X·origin. The levels of a factor then stay sparse, however many are separated. With several, a
direction may couple the predictors, so the derivatives in β are projected onto N.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import sqrt

from ..core.cholesky import Cholesky, Factorization, expand_symmetric
from ..core.newton import Point
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    apply_weights,
    scale_vector,
    subtract_vectors,
    sum_by_code,
    sum_vectors,
)
from ..linalg.qr import compute_qr
from .basis import (
    Basis,
    Combination,
    center_columns,
    multiply_symmetric,
    project_vector,
    sum_combinations,
    to_dense,
    to_sparse,
)
from .families import get_class_indices, multiply_curvature, prepend_baseline
from .leverage import compute_binary_leverages, compute_leverages
from .objective import (
    MAX_ETA_CHANGE,
    Loss,
    Observations,
    RegressionObjective,
    compute_step_scales,
    limit_eta_changes,
    split_by_predictor,
)
from .overlap import build_class_offsets
from .saturation import SaturatedLoss
from .solution import PreparedProblem, Separation
from .tolerances import STRICT_PIVOT_RATIO


class Subspace:
    """The rows that have an excluded class, and the null space along which their loss changes.

    `restrict` turns `loss`, or a penalized form of it, into a function of γ.
    """

    def __init__(
        self, problem: PreparedProblem, separation: Separation, origin_rows: Sequence[Vector]
    ) -> None:
        basis = problem.basis
        family = problem.family
        self._basis = basis
        self._separation = separation
        self._rows = sorted({i for i, _ in separation.excluded_pairs})
        self._origin = [b for row in origin_rows for b in basis.to_working(row)]
        self._directions = _convert_to_working(separation.null_space, basis, len(origin_rows))
        self._is_projected = family.predictor_count > 1
        self.dimension = len(self._directions)
        self.has_zero_scores_at_origin = not (any(self._origin) or problem.observations.offset)

        observations = problem.observations._replace(X=basis.X).take_rows(self._rows)
        column_scales = basis.column_scales
        if not self._is_projected:
            self._directions.sort(key=_is_combination)
            observations = _substitute_columns(observations, self._origin, self._directions)
            column_scales = center_columns(observations.X, intercept={}).column_scales
        scales = compute_step_scales(family, observations, column_scales)
        self.loss = SaturatedLoss(family, observations, scales, problem.workers)
        self.weights = observations.weights or [1.0] * len(self._rows)

    def restrict(self, objective: RegressionObjective) -> RegressionObjective:
        """Return `objective`, which has the columns of `loss`, as a function of γ."""
        if self._is_projected:
            return _ProjectedObjective(objective, self._origin, self._directions)
        return objective

    def build_weighted_loss(self, weights: Vector) -> Loss:
        """Return `loss` with other row `weights`."""
        observations = self.loss.observations._replace(weights=weights)
        return SaturatedLoss(
            self.loss.family, observations, self.loss.scales, self.loss.blocks.workers
        )

    def compute_limit_loss(self) -> float:
        """Return the infimum of `loss`: that of the wrong classes which are not excluded."""
        if not self._is_projected:
            return 0.0
        family = self.loss.family
        pairs = self._separation.excluded_pairs
        class_offsets = build_class_offsets(pairs, family.class_count, self._rows)
        observations = self.loss.observations._replace(class_offsets=class_offsets)
        return Loss(family, observations).evaluate(self._origin).value

    def find_least_squares_point(self) -> list[float]:
        """Return the γ that minimizes the squares of the rows' scores, or 0 if those are all small.

        At the origin, the scores may be so large that the loss has no curvature to guide a search.
        """
        family = self.loss.family
        X, _, weights, *_ = self.loss.observations
        gamma = [0.0] * self.dimension
        etas = self.loss.blocks.compute_etas(self._origin if self._is_projected else gamma)
        if all(max(map(abs, eta)) < MAX_ETA_CHANGE for eta in etas):
            return gamma
        # Measure the scores by the curvature that the loss has where they are all 0.
        W = family.compute_curvature([[0.0] * X.row_count] * len(etas))
        gradient = [
            g for d in multiply_curvature(W, etas) for g in X.rmatvec(apply_weights(d, weights))
        ]
        observations = self.loss.observations._replace(offset=None)
        objective: RegressionObjective = Loss(family, observations, self.loss.scales)
        if self._is_projected:
            objective = _ProjectedObjective(objective, [0.0] * len(gradient), self._directions)
            gradient = project_vector(gradient, self._directions)
        factor = objective.factorize_hessian(objective.evaluate(gamma))
        return scale_vector(factor.solve(gradient), -1.0)

    def compute_leverages(self, gamma: list[float], factor: Factorization) -> Vector:
        """Return the leverage of each row within the subspace, at `gamma`.

        `factor` is of the Hessian there, which must be the last one that `loss` computed.
        """
        beta = gamma
        if self._is_projected:
            beta = _move_along(self._origin, self._directions, gamma)
        rows, loss = self.loss.get_active_rows()
        if self._is_projected:
            leverages = compute_leverages(loss, beta, self._expand(factor.compute_inverse_factor()))
        elif isinstance(factor, Cholesky) and factor.min_pivot_ratio > STRICT_PIVOT_RATIO:
            leverages = compute_binary_leverages(loss, beta, factor)
        else:
            leverages = compute_leverages(loss, beta, factor.compute_inverse_factor())
        return sum_by_code(rows, leverages, len(self._rows))

    def convert_to_raw(self, vectors: Iterable[Combination]) -> Iterator[Combination]:
        """Yield the change in the concatenated raw coefficient rows for each change in γ."""
        # Any entry outside the null space is rounding error.
        indices = {index for direction in self._separation.null_space for index in direction}
        predictor_count = self.loss.family.predictor_count
        for vector in self._basis.convert_to_raw(self._expand(vectors), predictor_count):
            yield {index: entry for index, entry in vector.items() if index in indices}

    def _expand(self, vectors: Iterable[Combination]) -> Iterator[Combination]:
        for vector in vectors:
            yield sum_combinations([self._directions[m] for m in vector], list(vector.values()))


class _ProjectedObjective(RegressionObjective):
    """The objective `inner` at `origin` + Σ γₘ·`directions[m]`, as a function of γ."""

    def __init__(
        self, inner: RegressionObjective, origin: Vector, directions: Sequence[Combination]
    ) -> None:
        scales = [
            sqrt(sum([(entry * inner.scales[j]) ** 2 for j, entry in direction.items()]))
            for direction in directions
        ]
        super().__init__(inner.family, inner.blocks, scales)
        self._inner = inner
        self._origin = origin
        self._directions = directions

    def evaluate(self, beta: list[float]) -> Point:
        """Return the value at γ = `beta`, and the gradient Nᵀg."""
        point = self._inner.evaluate(_move_along(self._origin, self._directions, beta))
        return Point(
            beta, point.value, project_vector(point.gradient, self._directions), point.loss
        )

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return the whole of NᵀHN."""
        beta = _move_along(self._origin, self._directions, point.beta)
        H = expand_symmetric(self._inner.compute_hessian(Point(beta, point.value, [])))
        products = [multiply_symmetric(H, direction) for direction in self._directions]
        return [
            project_vector(row, self._directions[:count]) for count, row in enumerate(products, 1)
        ]

    def compute_trusted_fraction(self, point: Point, trial: Point) -> float:
        """Return the fraction that `Loss` would, but for log odds that need no baseline class."""
        return limit_eta_changes(self._compute_margins(point), self._compute_margins(trial))

    def _compute_margins(self, point: Point) -> list[Vector]:
        """Return the log odds of each row's true class against each class."""
        etas = self.blocks.compute_etas(_move_along(self._origin, self._directions, point.beta))
        scores = prepend_baseline(self.family, etas)
        labels = get_class_indices(self.observations.y)
        true_scores = [scores[label][i] for i, label in enumerate(labels)]
        return [subtract_vectors(true_scores, class_scores) for class_scores in scores]


def _move_along(origin: Vector, directions: Sequence[Combination], gamma: Vector) -> list[float]:
    return sum_vectors([origin, to_dense(sum_combinations(directions, gamma), len(origin))])


def _convert_to_working(
    null_space: Sequence[Combination], basis: Basis, predictor_count: int
) -> list[Combination]:
    """Return well-conditioned directions in the working columns that span the raw `null_space`."""
    raw_count = basis.raw_matrix.column_count
    working_count = basis.X.column_count
    size = predictor_count * working_count
    if len(null_space) == size:
        return [{m: 1.0} for m in range(size)]

    positions = {j: m for m, j in enumerate(basis.kept_columns)}
    directions = []
    for raw_direction in null_space:
        k, j = divmod(next(iter(raw_direction)), raw_count)
        if len(raw_direction) == 1 and len(basis.combinations[positions[j]]) == 1:
            directions.append({k * working_count + positions[j]: 1.0})
            continue
        rows = split_by_predictor(to_dense(raw_direction, predictor_count * raw_count), raw_count)
        directions.append(to_sparse([b for row in rows for b in basis.to_working(row)]))
    used_columns = {m % working_count for direction in directions for m in direction}
    if not any(map(basis.is_orthogonalized, used_columns)):
        return directions

    # The directions of nearly collinear raw columns are nearly parallel.
    scales = basis.column_scales * predictor_count
    Q, _ = compute_qr([multiply_elementwise(to_dense(d, size), scales) for d in directions])
    return [to_sparse([entry / scale for entry, scale in zip(q, scales)]) for q in Q]


def _substitute_columns(
    observations: Observations, origin: Vector, directions: Sequence[Combination]
) -> Observations:
    """Return `observations` with a column for each direction, and `origin` in the offset.

    The directions that are unit vectors must come first. Their columns keep their storage.
    """
    X = observations.X
    selected_columns = [j for d in directions if not _is_combination(d) for j in d]
    combined_columns = [
        X.matvec(to_dense(direction, X.column_count))
        for direction in directions[len(selected_columns) :]
    ]
    U = X.select_columns(selected_columns).hstack(
        ColumnMatrix.from_columns(X.row_count, combined_columns)
    )
    offset = X.matvec(origin)
    if observations.offset is not None:
        offset = sum_vectors([offset, observations.offset])
    return observations._replace(X=U, offset=offset)


def _is_combination(direction: Combination) -> bool:
    return list(direction.values()) != [1.0]
