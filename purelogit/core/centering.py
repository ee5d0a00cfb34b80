"""Rewriting a polynomial about another center, to avoid cancellation between its terms.

Near the year 2000, b·year + c·year² is a small difference of large terms, and single precision
loses all of it. The same polynomial in (year − 2000) has small terms.
"""

from .factors import NumericFactor
from .terms import Design

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from .factors import Factor
    from .terms import Term
    from .type_aliases import Vector

    # A column of X as its sorted factors: (input column, power), or (indicator name, 0).
    Monomial = tuple[tuple[str, int], ...]
    # (source, destination, multiplier) means beta[destination] += multiplier * beta[source].
    Substitution = list[tuple[int, int, float]]


class Recentering:
    """The change from one design to `self.design`, whose numeric factors have these `centers`.

    A column keeps its old center unless the design has every lower power that the change creates.

    >>> quadratic = Design([[], [NumericFactor("x")], [NumericFactor("x", 2)]])
    >>> Recentering(quadratic, {"x": 3.0}).convert_coefficients([9.0, -6.0, 1.0])  # (x − 3)²
    [0.0, 0.0, 1.0]
    """

    def __init__(self, design: Design, centers: "Mapping[str, float]") -> None:
        self.design = design
        self._substitutions: "list[Substitution]" = []
        if not centers:
            return
        monomials = [monomial for term in design.terms for monomial in _list_monomials(term)]
        old_centers = get_centers(design)
        new_centers = {}
        for column in sorted(centers):
            shift = centers[column] - old_centers.get(column, 0.0)
            substitution = _expand_powers(monomials, column, shift)
            if substitution:
                self._substitutions.append(substitution)
                new_centers[column] = centers[column]
        if new_centers:
            terms = [
                [_replace_center(factor, new_centers) for factor in term.factors]
                for term in design.terms
            ]
            self.design = Design(terms, design.offset, design.column_formats)

    def convert_coefficients(self, beta: "Vector") -> list[float]:
        """Return the new design's coefficients. `beta` may concatenate several predictors'."""
        converted = list(beta)
        for substitution in self._substitutions:
            previous = list(converted)
            for start in range(0, len(converted), len(self.design.names)):
                for source, destination, multiplier in substitution:
                    converted[start + destination] += multiplier * previous[start + source]
        return converted


def build_uncentering(design: Design) -> Recentering:
    """Return the change to the raw columns, whose coefficients are those that a model reports."""
    return Recentering(design, dict.fromkeys(get_centers(design), 0.0))


def get_centers(design: Design) -> dict[str, float]:
    """Return the center of each column that `design` centers."""
    return {
        factor.column: factor.center
        for factor in design.factors
        if isinstance(factor, NumericFactor) and factor.center
    }


def _replace_center(factor: "Factor", centers: dict[str, float]) -> "Factor":
    if isinstance(factor, NumericFactor) and factor.column in centers:
        return NumericFactor(factor.column, factor.power, centers[factor.column], factor.fill_value)
    return factor


def _list_monomials(term: "Term") -> "list[Monomial]":
    """Return the monomial of each of the term's columns."""
    products: "list[Monomial]" = [()]
    for factor in term.factors:
        if isinstance(factor, NumericFactor):
            parts = [(factor.column, factor.power)]
        else:
            parts = [(name, 0) for name in factor.names]
        products = [product + (part,) for part in parts for product in products]
    return [tuple(sorted(product)) for product in products]


def _expand_powers(monomials: "list[Monomial]", column: str, shift: float) -> "Substitution":
    """Return the binomial expansion of each power of `column`, or [] if the design lacks a term."""
    indices = {monomial: index for index, monomial in enumerate(monomials)}
    if len(indices) < len(monomials):
        return []
    substitution = []
    for source, monomial in enumerate(monomials):
        powers = [power for name, power in monomial if name == column and power]
        if not powers:
            continue
        if len(powers) > 1:  # a product such as x:I(x^2)
            return []
        other_parts = [part for part in monomial if part != (column, powers[0])]
        multiplier = 1.0
        for power in range(powers[0] - 1, -1, -1):
            multiplier *= shift * (power + 1) / (powers[0] - power)
            parts = other_parts + [(column, power)] if power else other_parts
            destination = indices.get(tuple(sorted(parts)))
            if destination is None:
                return []
            substitution.append((source, destination, multiplier))
    return substitution
