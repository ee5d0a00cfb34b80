"""The records that go into a fit and come out of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from enum import Enum
from typing import NamedTuple

from ..core.newton import NewtonResult, Point
from ..linalg.kernels import sum_vectors
from ..parallel import Workers
from .basis import Basis, Combination
from .families import Family
from .objective import Observations, RegressionObjective

# A linear predictor and a raw column.
type CoefficientIndex = tuple[int, int]
# A row, and a class that is not its label.
type RowClassPair = tuple[int, int]

GROUPED_KINDS = ("ordinal", "conditional")  # the models whose loss couples rows


class SolverSettings(NamedTuple):
    """What to fit. The intercept, if there is one, is column 0."""

    class_count: int  # 0 for least squares
    has_intercept: bool
    column_names: Sequence[str] = ()  # for error messages, and to match a warm start
    categorical_terms: Sequence[range] = ()  # the columns of each term that has only levels
    is_penalized: bool = False
    l1: float = 0.0
    l2: float = 0.0
    should_standardize: bool = False
    use_firth: bool = False
    grouped_kind: str | None = None  # one of GROUPED_KINDS
    weights_repeat_rows: bool = False  # within their stratum, instead of weighting all of it


class PreparedProblem(NamedTuple):
    """What every method starts from: the null model, and a basis of the raw columns."""

    settings: SolverSettings
    family: Family
    observations: Observations  # for least squares, y less the offset and `response_center`
    response_center: float
    null_point: Point  # its β has each linear predictor's coefficients of `basis.intercept`
    basis: Basis
    workers: Workers
    source: Observations  # as they were given
    fixed_coefficients: Sequence[CoefficientIndex] = ()  # their working coefficients do not move

    def find_fixed_indices(self) -> list[int]:
        """Return the index in the working β of each fixed coefficient whose column is kept."""
        positions = {j: m for m, j in enumerate(self.basis.kept_columns)}
        return [
            k * len(positions) + positions[j] for k, j in self.fixed_coefficients if j in positions
        ]


class Method(Enum):
    """How the coefficients were estimated. The values are those of a model's `method`."""

    MAXIMUM_LIKELIHOOD = "mle"
    PRIOR = "prior"  # the limit of the likelihood, and pseudo-observations in its null space
    FIRTH = "firth"
    PENALIZED = "penalized"


class SeparationStatus(Enum):
    """Whether some direction of β increases the likelihood forever."""

    NONE = "none"
    COMPLETE = "complete"  # a direction classifies every row correctly
    QUASI_COMPLETE = "quasi-complete"  # it classifies some rows, and leaves the others unchanged
    NUMERICAL = "numerical"  # only probabilities that round to 0 or 1 bound the likelihood


class Separation(NamedTuple):
    """The kind of separation, and what it leaves undetermined.

    The probability of each of the `excluded_pairs` is 0 in the limit of the likelihood. The other
    pairs do not change along `null_space`, whose vectors index the concatenated raw coefficient
    rows. The `infinite_coefficients`, ascending, are those that are nonzero in any such vector.
    The pairs of a grouped family are those of its margins, so it also gives their `source_rows`,
    and their `margin_problem` until the fit is finished.
    """

    status: SeparationStatus
    excluded_pairs: Set[RowClassPair] = frozenset()
    null_space: Sequence[Combination] = ()
    infinite_coefficients: Sequence[CoefficientIndex] = ()
    source_rows: Set[int] = frozenset()
    margin_problem: PreparedProblem | None = None


NO_SEPARATION = Separation(SeparationStatus.NONE)


class Minimum(NamedTuple):
    """The minimum of `objective` in the working columns of `basis`, from which inference starts.

    If the data are separated, `objective` covers only the overlapping `rows` of the source.
    `null_beta` is 0 except in the intercepts, and the objective is finite there.
    """

    basis: Basis
    objective: RegressionObjective
    result: NewtonResult  # with a factorization of the Hessian
    null_beta: list[float]
    rows: Sequence[int] | None = None

    def iter_contrasts(self, coefficients: Sequence[CoefficientIndex]) -> Iterator[list[float]]:
        """Return, for each of the raw `coefficients`, the vector t for which it equals t·β."""
        contrasts = self.basis.compute_raw_contrasts()
        column_count = self.basis.X.column_count
        for predictor, j in coefficients:
            t = [0.0] * len(self.result.beta)
            for m, entry in contrasts[j].items():
                t[predictor * column_count + m] = entry
            yield t


class Solution(NamedTuple):
    """A finished fit. `basis`, `objective` and `point` cover every row, in working columns."""

    method: Method
    settings: SolverSettings
    source: Observations  # as they were given
    coefficient_rows: list[list[float]]  # for each linear predictor; 0 for a dropped column
    kept_columns: list[int]
    dependencies: list[tuple[int, Combination]]
    separation: Separation
    separated_coefficients: list[CoefficientIndex]  # the infinite ones, except intercepts
    undetermined_coefficients: Set[CoefficientIndex]  # the infinite ones, unless the fit is Firth's
    loss: float  # for separated data, its infimum, unless the fit is Firth's
    null_loss: float
    l1: float
    l2: float
    basis: Basis
    objective: RegressionObjective
    point: Point  # at the coefficients, or one negligible step before them
    minimum: Minimum | None  # None if no row overlaps, or no exact Hessian was factorized
    # Raw vectors s, whose Σ ssᵀ is the covariance that pseudo-observations give the null space.
    null_space_factor: Sequence[Combination] = ()
    # The ridge of each raw column before any pairs, if they differ. `l2` is then a typical one.
    column_penalties: Sequence[float] = ()
    pair_p_value: float = 1.0  # of the strongest selected pair, allowing for its selection

    @property
    def separated_rows(self) -> Set[int]:
        """The indices in `source` of the observations that a separating direction affects."""
        return self.separation.source_rows or {i for i, _ in self.separation.excluded_pairs}

    def compute_source_scores(self) -> list[float]:
        """Return xβ + offset for each observation of `source`, in a model that has one score."""
        X, _, _, offset, *_ = self.source
        scores = X.matvec(self.coefficient_rows[0][: X.column_count])  # without any thresholds
        return scores if offset is None else sum_vectors([scores, offset])
