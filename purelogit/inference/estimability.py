"""Estimability after separation: t·β is determined only if t·d = 0 for each d of the null space."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.centering import Recentering, build_uncentering, get_centers
from ..core.model import Model
from ..core.type_aliases import SparseVector
from ..linalg.kernels import build_unit_vector
from ..solvers.basis import Combination, sum_combinations, to_sparse
from .parameter_vectors import list_parameter_names, recenter_parameters

# t·d counts as 0 below this fraction of the sum of its terms' magnitudes. The entries of d come
# from a regression, and those of t may be sums over many rows.
RELATIVE_TOLERANCE = 1e-10


class NullSpace:
    """A model's null space, as vectors that index its parameters.

    The parameters belong to centered columns. Centering can cancel most of an entry but none of its
    rounding error, so each direction is paired with the magnitudes of its entries' terms.
    """

    def __init__(self, model: Model) -> None:
        self._directions: list[tuple[Combination, Combination]] = []
        if not model.parameters.null_space:
            return
        design = model.design
        centering = Recentering(build_uncentering(design).design, get_centers(design))
        names = list_parameter_names(model)
        centered_terms = {}
        for index, name in enumerate(names):
            unit_vector = build_unit_vector(len(names), index)
            centered_terms[name] = to_sparse(
                recenter_parameters(centering, unit_vector, model.kind)
            )
        for direction in model.parameters.null_space:
            terms = [centered_terms[name] for name in direction]
            multipliers = list(direction.values())
            absolute_terms = [{j: abs(entry) for j, entry in term.items()} for term in terms]
            magnitudes = sum_combinations(absolute_terms, list(map(abs, multipliers)))
            self._directions.append((sum_combinations(terms, multipliers), magnitudes))

    def is_estimable(self, entries: SparseVector) -> bool:
        """Return whether the data determine Σ value·βⱼ, over each (j, value) of `entries`."""
        for direction, magnitudes in self._directions:
            shared_entries = [(j, value) for j, value in entries if j in direction]
            total = sum([value * direction[j] for j, value in shared_entries])
            magnitude = sum([abs(value) * magnitudes[j] for j, value in shared_entries])
            if abs(total) > RELATIVE_TOLERANCE * magnitude:
                return False
        return True


def is_estimable_contrast(model: Model, multipliers: Mapping[str, float]) -> bool:
    """Return whether the data determine Σ multiplier·coefficient, for `multipliers` by term."""
    for direction in model.parameters.null_space:
        products = [value * direction.get(term, 0.0) for term, value in multipliers.items()]
        if abs(sum(products)) > RELATIVE_TOLERANCE * sum(map(abs, products)):
            return False
    return True
