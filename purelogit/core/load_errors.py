"""The messages for a file that cannot be loaded. Only a failure imports them, to save heap."""

from .errors import Diagnostic, Option

_TERM_KEYS = "one entry for each of the design's terms, and each threshold of an ordinal model"
# The rules that a type name or a length cannot express, by the last component of the field's path.
_FIELD_RULES = {
    "version": "a positive integer",
    "labels": "no labels, or at least two",
    "terms": "one or more terms, of which only the first may be empty",
    "model": "'linear' without labels, else 'logistic', 'ordinal' or, with two, 'conditional'",
    "method": "the name of a fitting method",
    "threshold": "a number from 0 to 1 for a binary model, otherwise null",
    "dropped": "at least one term to remain",
    "separated": "only terms that have a coefficient",
    "undetermined": "only terms that have a coefficient",
    "coefficients": _TERM_KEYS,
    "std_errors": _TERM_KEYS,
    "p_values": _TERM_KEYS,
    "conf_low": _TERM_KEYS,
    "conf_high": _TERM_KEYS,
}


def describe_invalid_field(field: str, value: object, expected: object) -> Diagnostic:
    """Return the diagnostic for a `field` that has `value`. See `schema.require` for `expected`.

    >>> print(describe_invalid_field("scoring.means", [0.5, 0.0], 3))
    scoring.means has length 2, expected 3
    >>> print(describe_invalid_field("fit.auc", "high", "optional number"))
    fit.auc is 'high', expected optional number
    """
    if isinstance(value, list) and isinstance(expected, int):
        actual = f"has length {len(value)}"
    elif value is None:
        actual = "is missing"
    else:
        text = repr(value)
        actual = "is " + (text if len(text) <= 60 else text[:57] + "...")
    if expected is None:
        expected = _FIELD_RULES[field.split(".")[-1]]
    elif expected == "power":
        expected = "an integer from 1 to 99"
    return Diagnostic(
        "invalid_field",
        "{field} {actual}, expected {expected}",
        field=field,
        actual=actual,
        expected=expected,
    )


def describe_invalid_json(file: str) -> Diagnostic:
    """Return the diagnostic for a `file` that is not JSON."""
    return Diagnostic(
        "invalid_json", "{file} is not a saved model, or is damaged: it is not JSON", file=file
    )


def describe_non_model_file(file: str) -> Diagnostic:
    """Return the diagnostic for a JSON `file` that is not a saved model."""
    return Diagnostic(
        "not_a_model_file", "{file} is not a saved model: write one with fit and save", file=file
    )


def describe_newer_version(file: str, version: int, supported: int) -> Diagnostic:
    """Return the diagnostic for a `file` whose format `version` exceeds the `supported` one."""
    return Diagnostic(
        "unsupported_format_version",
        "{file} is in format version {version}, newer than the version {supported} "
        "that this purelogit reads: upgrade purelogit",
        file=file,
        version=version,
        supported=supported,
    )


def describe_changed_file(file: str) -> Diagnostic:
    """Return the diagnostic for a `file` that lacks the covariance that `load` left in it."""
    return Diagnostic(
        "model_file_changed",
        "{file} was changed or removed after load, and the covariance was still in it: "
        "load it again, or save this model with {compact}",
        Option("compact", True),
        file=file,
    )


def describe_invalid_file(file: str, cause: Diagnostic) -> Diagnostic:
    """Return the diagnostic for a saved model that is invalid because of `cause`."""
    return Diagnostic("invalid_model_file", "{file} is damaged: {cause}", file=file, cause=cause)
