"""Migrations of a saved model, one from each earlier format version to the next."""

from .labels import format_label
from .schema import read_field, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .type_aliases import JsonObject

# Missing-value codes since version 2, which version 1 could hold as levels or classes.
VERSION_2_MISSING_CODES = ("?", ".", "NULL", "null", "\\N", "NaT", "jsnull")
# Missing-value codes since version 3, which version 2 read as labels or as text.
VERSION_3_MISSING_CODES = ["0000-00-00", "0000-00-00 00:00:00"]


def migrate(data: "JsonObject", version: int) -> "JsonObject":
    """Return `data`, a model saved in format `version`, in the current format."""
    for migration in _MIGRATIONS[version - 1 :]:
        data = migration(data)
    return data


def _migrate_version_1(data: "JsonObject") -> "JsonObject":
    design = read_field(data, "", "design", "object")
    levels = read_field(design, "design.", "levels", "map of set of string")
    terms = [
        [_migrate_factor(item, f"design.terms[{i}][{j}].", levels) for j, item in enumerate(term)]
        for i, term in enumerate(read_field(design, "design.", "terms", "list of list of object"))
    ]
    labels = read_field(data, "", "labels", "set of string")
    response = read_field(data, "", "response", "object")
    target = read_field(response, "response.", "column", "string")
    statistics = dict(read_field(data, "", "fit", "object"))
    if read_field(statistics, "fit.", "weights", "optional string") is not None:
        statistics["weights_are"] = "counts"

    labels_by_column = dict(levels)
    labels_by_column[target] = labels + read_field(statistics, "fit.", "pooled", "list of string")
    column_formats = {
        column: {"kept": [code for code in VERSION_2_MISSING_CODES if code in column_labels]}
        for column, column_labels in labels_by_column.items()
    }
    return {
        "response": _migrate_factor(response, "response.", {target: []}),
        "labels": labels,
        "design": {"terms": terms, "offset": design.get("offset"), "marks": column_formats},
        "fit": statistics,
        "scoring": {},
    }


def _migrate_factor(data: "JsonObject", path: str, levels: dict[str, list[str]]) -> "JsonObject":
    """Return a version 1 factor in version 2. `levels` has all the levels of each column."""
    column = read_field(data, path, "column", "string")
    transform = read_field(data, path, "transform", "string")
    if transform == "identity":
        return {"kind": "number", "column": column, "power": 1, "centre": 0.0}
    if transform == "levels":
        all_levels = read_field(levels, "design.levels.", column, "list")
        encoded_levels = read_field(data, path, "levels", "set of string")
        baseline = None
        if encoded_levels != all_levels:
            is_valid = encoded_levels and encoded_levels == all_levels[1:]
            expected = "the column's levels, with or without the first"
            require(is_valid, path + "levels", encoded_levels, expected)
            baseline = all_levels[0]
        return {"kind": "levels", "column": column, "levels": all_levels, "baseline": baseline}
    if transform == "power":
        power = read_field(data, path, "power", "number")
        label = f"I({column}^{format_label(power)})"
        expression = ["^", "x", power]
    else:
        label = f"{transform}({column})"
        expression = [transform, "x"]
    return {"kind": "transform", "column": column, "label": label, "expression": expression}


def _migrate_version_2(data: "JsonObject") -> "JsonObject":
    design = read_field(data, "", "design", "object")
    terms = read_field(design, "design.", "terms", "list of list of object")
    column_formats = read_field(design, "design.", "marks", "map of object")
    factors = [factor for term in terms for factor in term]
    factors.append(read_field(data, "", "response", "object"))
    label_columns = [
        factor.get("column") for factor in factors if factor.get("kind") in ("levels", "words")
    ]
    for column, fields in column_formats.items():
        if column in label_columns:
            kept = read_field(fields, f"design.marks.{column}.", "kept", "optional list of string")
            fields["kept"] = (kept or []) + VERSION_3_MISSING_CODES
    return data


# The one at index k converts version k + 1 to k + 2.
_MIGRATIONS = [_migrate_version_1, _migrate_version_2]
