"""Likelihoods that are sums over groups of binary rows: the ordinal and the conditional model.

Each of the two rearranges its observations as rows with one linear predictor, whose loss is the
binary cross-entropy plus a term for each group of consecutive rows. The objective, the penalties
and Newton's method then apply unchanged. So does the search for separation: it runs on *margins*,
an ordinary binary problem that has the same separating directions.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from ..core.newton import Point
from ..core.type_aliases import Vector
from ..linalg.column_groups import ColumnGroup
from ..linalg.column_matrix import ColumnMatrix
from .basis import Combination, center_columns, select_raw_columns
from .families import Binomial
from .objective import Observations
from .solution import PreparedProblem, Separation


class Arrangement(NamedTuple):
    """The rows of a grouped family, and the raw `columns` that it estimates, in order.

    `intercept` is the combination of those columns that is 1 in every row, or empty.
    """

    observations: Observations
    columns: list[int]
    intercept: Combination


class Margins(NamedTuple):
    """A binary `problem`, each of whose rows compares the grouped rows in its item of `members`."""

    problem: PreparedProblem
    members: Sequence[Sequence[int]]

    def list_members(self, margin_rows: Iterable[int]) -> list[int]:
        """Return the grouped rows that any of `margin_rows` compares, in ascending order."""
        return sorted({row for margin_row in margin_rows for row in self.members[margin_row]})


class GroupedFamily(Binomial):
    """A family whose loss couples the rows of a group. `bind` gives it the rows to work on."""

    # How pseudo-observations are divided between the two classes of the margins, if not by count.
    margin_proportions: Vector = ()

    def bind(self, y: Vector, groups: Sequence[int]) -> Self:
        """Return this family for the rows with the labels `y` in the ascending `groups`."""
        raise NotImplementedError

    def arrange(self, observations: Observations) -> Arrangement:
        """Return the rows of this family for `observations`, whose X starts with an intercept."""
        raise NotImplementedError

    def fit_null_model(self, source: Observations, rows: Observations) -> Point:
        """Return the fit of the intercept's columns to `source`, which was arranged as `rows`.

        With an offset, it is only a start.
        """
        raise NotImplementedError

    def is_plainly_separated(self, problem: PreparedProblem) -> bool:
        """Return whether a test that is much cheaper than a diverging search finds separation."""
        raise NotImplementedError

    def build_margins(self, problem: PreparedProblem) -> Margins:
        """Return the binary problem that has the separating directions of `problem`."""
        raise NotImplementedError

    def select_overlap(self, problem: PreparedProblem, rows: Sequence[int]) -> Observations:
        """Return the observations that remain of `problem` if only its `rows` overlap."""
        raise NotImplementedError

    def ensure_valid(
        self, margins: PreparedProblem, separation: Separation, beta: Vector
    ) -> list[float]:
        """Return the raw `beta`, which was fitted to `margins`, as coefficients of this family."""
        return list(beta)


def drop_intercept(observations: Observations) -> Observations:
    """Return `observations` with zeros in place of the intercept, which is column 0."""
    X = observations.X
    features = [dense for dense in X.dense_columns if dense.column]
    groups: list[ColumnGroup] = [*features, *X.compressed_groups]
    return observations._replace(X=ColumnMatrix(X.row_count, X.column_count, groups))


def replace_rows(problem: PreparedProblem, observations: Observations) -> PreparedProblem:
    """Return `problem` with other `observations`, and a basis of the same kept columns."""
    basis = center_columns(observations.X, problem.basis.intercept, observations.removed_magnitudes)
    basis = select_raw_columns(basis, problem.basis.kept_columns)
    return problem._replace(observations=observations, basis=basis)
