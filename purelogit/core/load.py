"""Loading a saved model. Every field is validated, and nothing in the file is executed."""

import json
import os

from .compat import IS_MICROPYTHON
from .errors import DataError
from .schema import FORMAT_NAME, FORMAT_VERSION, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .deserialize import ModelClass
    from .model import Model
    from .type_aliases import DuckTyped, JsonObject, JsonValue

# In bytes. The covariance in such a file takes less heap than the code that would skip it.
MAX_SMALL_FILE_SIZE = 4096


def load(file: "DuckTyped") -> "Model":
    """Return the model that `Model.save` or `fit --save` wrote to `file`, a path or open file."""
    # A program that trains when there is no file needs the heap that the imports would take.
    if isinstance(file, str):
        try:
            os.stat(f"{file}.tmp")
        except OSError:
            os.stat(file)
    from .deserialize import read_model
    from .model import Model

    return load_model(file, lambda data: read_model(data, Model))


def load_model(file: "DuckTyped", read_model: "Callable[[JsonObject], ModelClass]") -> "ModelClass":
    """Return `read_model` of the JSON in `file`, a path or an open file, in the current format."""
    name = str(getattr(file, "name", "the file") if hasattr(file, "read") else file)
    data = _parse_json(file, name)
    if not isinstance(data, dict) or data.get("format") != FORMAT_NAME:
        from .load_errors import describe_non_model_file

        raise DataError.from_diagnostic(describe_non_model_file(name))
    version = data.get("version", 0)
    if type(version) is int and version > FORMAT_VERSION:
        from .load_errors import describe_newer_version

        raise DataError.from_diagnostic(describe_newer_version(name, version, FORMAT_VERSION))
    try:
        require(type(version) is int and version > 0, "version", data.get("version"))
        if version < FORMAT_VERSION:
            from .migrations import migrate

            data = migrate(data, version)
        return read_model(data)
    except DataError as error:
        from .load_errors import describe_invalid_file

        raise DataError.from_diagnostic(describe_invalid_file(name, error.diagnostic)) from None


def _parse_json(file: "DuckTyped", name: str) -> "JsonValue":
    try:
        return _read_json(file) if hasattr(file, "read") else _read_complete_copy(file)
    except (ValueError, RuntimeError):  # RuntimeError: the nesting exceeds the recursion limit
        from .load_errors import describe_invalid_json

        raise DataError.from_diagnostic(describe_invalid_json(name)) from None


def _read_complete_copy(path: str) -> "JsonValue":
    """Return the JSON at `path`, or else in the temporary file that an interrupted save left."""
    errors = []
    for candidate in (path, f"{path}.tmp"):
        try:
            with open(candidate, encoding="utf-8-sig") as stream:
                return _read_json(stream, candidate)
        except (OSError, ValueError) as error:
            errors.append(error)
    raise errors[0]


def _read_json(stream: "DuckTyped", path: "str | None" = None) -> "JsonValue":
    """Return the JSON in `stream`, which was opened from `path` unless that is None."""
    if IS_MICROPYTHON and _count_unread_bytes(stream) > MAX_SMALL_FILE_SIZE:
        from .json_reader import read_without_covariance

        return read_without_covariance(stream, path)
    return json.load(stream)


def _count_unread_bytes(stream: "DuckTyped") -> int:
    """Return the size of the rest of `stream`, or 0 if it cannot seek, as a socket cannot."""
    try:
        position: int = stream.tell()
    except (AttributeError, OSError):
        return 0
    size: int = stream.seek(0, 2)
    stream.seek(position)
    return size - position
