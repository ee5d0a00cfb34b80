"""The identity of the saved format, and the types of its fields. See docs/format.md."""

from array import array

from .compat import FLOAT_TYPECODE, INF
from .errors import DataError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .type_aliases import DuckTyped, JsonObject, JsonValue, Vector

FORMAT_NAME = "purelogit model"
FORMAT_VERSION = 3
_JSON_TYPES = {"string": str, "boolean": bool, "list": list, "object": dict}
# The covariance factor that `json_reader` left in each file, by path, until it is read. Saving to
# such a path reads it first, for the models that were loaded from there.
unread_vectors: "dict[str, DuckTyped]" = {}


def matches_type(value: "JsonValue", type_name: str) -> bool:
    """Return True if `value` has the type `type_name`.

    A name is "number", "integer", "power", "expression" or a key of _JSON_TYPES, or it is another
    name after "optional", "list of", "set of" (a list without duplicates) or "map of".

    >>> matches_type([1.5, None], "list of optional number"), matches_type(True, "number")
    (True, False)
    """
    if type_name == "number":
        if type(value) is int:
            return len(str(value)) < 300  # so that it converts to a float
        return type(value) is float and abs(value) < INF
    if type_name in _JSON_TYPES:
        return isinstance(value, _JSON_TYPES[type_name])
    if type_name == "integer":
        return type(value) is int and abs(value) < 1e9
    if type_name == "power":
        return type(value) is int and 0 < value < 100
    if type_name == "expression":
        from .expressions import is_expression

        return is_expression(value)

    prefix, rest = type_name.split(" ", 1)
    if prefix == "optional":
        return value is None or matches_type(value, rest)
    if prefix == "map":
        return isinstance(value, dict) and matches_type(list(value.values()), "list " + rest)
    if not isinstance(value, list):
        return False
    item_type = rest[len("of ") :]
    for item in value:
        if not matches_type(item, item_type):
            return False
    return prefix != "set" or len(set(value)) == len(value)


def read_field(data: "JsonObject", path: str, key: str, type_name: str) -> "JsonValue":
    """Return `data.get(key)`, or raise DataError unless it has the type `type_name`.

    `path` locates `data` in the file, as in "design.", and is empty at the top level.
    """
    value = data.get(key)
    require(matches_type(value, type_name), path + key, value, type_name)
    return value


def read_vectors(vectors: "Iterable[JsonValue]", length: int) -> "list[Vector]":
    """Return the `vectors` of "scoring.root", validated and padded with zeros to `length`."""
    arrays: "list[Vector]" = []  # on MicroPython, an array has a fifth of a list's size
    for index, vector in enumerate(vectors):
        field = f"scoring.root[{index}]"
        require(matches_type(vector, "list of number"), field, vector, "list of number")
        require(len(vector) <= length, field, vector, length)
        arrays.append(array(FLOAT_TYPECODE, vector + [0.0] * (length - len(vector))))
    return arrays


def require(condition: object, field: str, value: object, expected: object = None) -> None:
    """Raise DataError about the `value` of `field`, unless `condition` is true.

    `expected` is a type name, or the length of a list. Without it, `load_errors` has the rule.
    """
    if not condition:
        from .load_errors import describe_invalid_field

        raise DataError.from_diagnostic(describe_invalid_field(field, value, expected))
