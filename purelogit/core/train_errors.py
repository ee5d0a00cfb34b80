"""The messages for arguments that `train_model` rejects. Only a failure imports them."""

from .errors import Diagnostic, Option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .errors import Location
    from .type_aliases import DuckTyped

_TRAINING_TEMPLATES = {
    "not_iterable": "X must be an iterable of rows, and y an iterable of labels",
    "invalid_row_type": "X must yield sequences of numbers, such as [0.5, 3], not {value}",
    "ragged_rows": "this row of X has {count} values, but the first has {expected}",
    "invalid_number": "value {position} of X is {value}, expected a finite number. Convert text "
    "with float(), and omit the rows that have a missing value",
    "invalid_label": "the label in y is {value}, expected a finite number, a boolean or text",
    "row_count_mismatch": "X and y must have the same length, but only {longer} has this row",
    "single_class": "y has the classes {classes}, but a classifier needs at least two",
    "unorderable_labels": "y mixes numbers and text: make its labels all numbers or all text",
    "continuous_target": "y looks continuous: its values are mostly distinct fractions, or more "
    "than the limit of {limit} classes",
    "too_many_coefficients": "the model would have more than the limit of {limit} coefficients: "
    "use fewer columns or classes, or use LogisticRegression",
    "data_changed": "X and y must yield the same items on every pass, but a later pass differed. "
    "A generator or an open file can be read only once: pass a list, or an object whose __iter__ "
    "starts from the first row",
    "invalid_option": "{l2} takes a finite number of at least 0, not {value}",
    "invalid_names": "{names} takes a list of {count} distinct, non-empty strings, one for each "
    "column of X, not {value}",
    "invalid_target": "{target} takes a non-empty string that is not the name of a column of X, "
    "such as 'label', not {value}",
}


def describe_training_error(
    code: str, location: "Location | None", details: "dict[str, DuckTyped]"
) -> Diagnostic:
    """Return the diagnostic `code`, whose template has the fields in `details`."""
    template = _TRAINING_TEMPLATES[code]
    options = [Option(name) for name in ("l2", "names", "target") if "{" + name + "}" in template]
    if "value" in details:
        details["value"] = repr(details["value"])
    return Diagnostic(code, template, *options, location=location, **details)
