"""The messages for a model that cannot learn. Only a failure imports them, to save heap."""

from .errors import Diagnostic, Option
from .scoring import MAX_COVARIANCE_COEFFICIENTS


def describe_unsupported_kind(kind: str) -> Diagnostic:
    """Return the diagnostic for an ordinal or conditional model."""
    return Diagnostic(
        "learning_unsupported",
        "this {kind} model cannot learn one row, because {reason}: refit it",
        kind=kind,
        reason="an update could put its thresholds out of order"
        if kind == "ordinal"
        else "its likelihood compares the rows of a whole stratum",
    )


def describe_invalid_forgetting(forgetting: object) -> Diagnostic:
    """Return the diagnostic for a `forgetting` factor that is out of range."""
    return Diagnostic(
        "invalid_forgetting",
        "{forgetting} takes a number above 0 and up to 1, not {value}",
        Option("forgetting"),
        value=repr(forgetting),
    )


def describe_clustered_covariance() -> Diagnostic:
    """Return the diagnostic for a model whose covariance is not that of independent rows."""
    return Diagnostic(
        "clustered_covariance",
        "this model's errors are clustered by groups, so it cannot learn one row: refit it",
    )


def describe_missing_covariance() -> Diagnostic:
    """Return the diagnostic for a model that has no covariance."""
    return Diagnostic(
        "no_covariance",
        "this model has no covariance, so it cannot learn: save it without {compact}, from a "
        "fit with no {l1} and at most {limit} coefficients",
        Option("compact", True),
        Option("l1"),
        limit=MAX_COVARIANCE_COEFFICIENTS,
    )
