"""Estimability: whether the training data determine the score of a new row.

A column of X is dropped when it is a linear combination of the others in every training row, so
any coefficient for it would fit equally well. A new row that satisfies the same linear constraint
has the same score for each such choice. One that violates it would get an arbitrary score.
"""

from .compat import EPS
from .errors import DataError, Diagnostic
from .terms import get_cell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .terms import Design, Term
    from .type_aliases import Record, SparseVector

RELATIVE_TOLERANCE = max(1e-9, 100 * EPS)  # relative to the sum of the summands' magnitudes


class Constraint:
    """`coefficients` · x was 0, to within `tolerance`, for every training row x.

    `term_index` is the index in `Design.terms` of the term that lost columns as a result.
    """

    def __init__(self, term_index: int, tolerance: float, coefficients: "SparseVector") -> None:
        self.term_index = term_index
        self.tolerance = tolerance
        self.coefficients = coefficients

    def is_violated(self, total: float, magnitude: float) -> bool:
        """Return True if `total` is not 0. `magnitude` is the sum of its summands' magnitudes."""
        return abs(total) > self.tolerance + RELATIVE_TOLERANCE * magnitude


def check_constraints(
    constraints: "Sequence[Constraint]",
    design: "Design",
    optional_columns: list[str],
    record: "Record",
) -> None:
    """Raise DataError if `record` violates a constraint. It may lack the `optional_columns`."""
    absent_columns = {name for name in optional_columns if _is_absent(record, name, design)}
    present_terms = [
        term
        for term in design.terms
        if not any(factor.column in absent_columns for factor in term.factors)
    ]
    x = {j: value for term in present_terms for j, value in term.encode(record)}
    for constraint in constraints:
        term = design.terms[constraint.term_index]
        summands = [coefficient * x[j] for j, coefficient in constraint.coefficients if j in x]
        if term in present_terms and constraint.is_violated(sum(summands), sum(map(abs, summands))):
            raise DataError.from_diagnostic(describe_violation(term))


def describe_violation(term: "Term") -> Diagnostic:
    """Return the diagnostic for a row that violates the constraint of `term`."""
    return Diagnostic(
        "non_estimable_row",
        "{term}: no training row was like this one, so its score depends on a dropped term",
        term=term.label,
    )


def _is_absent(record: "Record", column: str, design: "Design") -> bool:
    try:
        cell = get_cell(record, column)
    except DataError:
        return True
    return design.get_column_format(column).is_missing(cell)
