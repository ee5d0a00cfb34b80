"""Reading the outcome and the weight of one raw record, as training read them."""

from .errors import DataError
from .factors import CategoricalFactor, NumericFactor
from .terms import Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .factors import Factor
    from .statistics import Statistics
    from .terms import Design
    from .type_aliases import Record


def build_outcome_term(
    design: "Design", response: "Factor", labels: list[str], fit: "Statistics"
) -> Term:
    """Return the term that encodes the target: as a number, or with a column for each label."""
    if fit.trials:
        response = NumericFactor(response.column)
    elif labels:
        # In a one-vs-rest model, the first class stands for all the pooled labels.
        response = CategoricalFactor(response.column, (fit.pooled or labels[:1]) + labels[1:])
    return Term([response], 0, design.column_formats)


def read_outcome(
    record: "Record", design: "Design", outcome_term: Term, labels: list[str], fit: "Statistics"
) -> tuple[list[float], float]:
    """Return the outcome of `record`, as [a number] or each class's fraction, and its weight."""

    def read_number(column: str) -> float:
        return Term([NumericFactor(column)], 0, design.column_formats).encode(record)[0][1]

    weight = read_number(fit.weights) if fit.weights else 1.0
    _check_counts(weight)
    index, value = outcome_term.encode(record)[0]
    if fit.trials:
        successes = value
        if fit.failures:
            failures = read_number(fit.failures)
        else:
            failures = read_number(fit.trials) - successes
        _check_counts(successes, failures)
        trials = successes + failures
        return [failures / (trials or 1.0), successes / (trials or 1.0)], weight * trials

    if not labels:
        return [value], weight
    y = [0.0] * len(labels)
    y[max(0, index + len(labels) - outcome_term.stop)] = 1.0
    return y, weight


def _check_counts(*counts: float) -> None:
    if min(counts) < 0:
        raise DataError(
            "negative_weight", "a weight, or a count of successes or failures, cannot be negative"
        )
