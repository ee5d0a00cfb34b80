"""The exceptions that purelogit raises, and its one warning."""

from .core.errors import ConvergenceError, DataError, ShapeError

__all__ = ["ConvergenceError", "DataError", "FitWarning", "ShapeError"]


class FitWarning(UserWarning):
    """The fit differs from the one requested. `model.notes` holds the same messages."""
