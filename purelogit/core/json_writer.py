"""Writing JSON to an open file, or to a path so that a power cut leaves a complete file."""

import json
import os

from .compat import IS_MICROPYTHON
from .schema import unread_vectors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .type_aliases import DuckTyped, JsonObject, JsonValue


def write_json(data: "JsonObject", file: "DuckTyped") -> None:
    """Write `data` to `file`, an open text file or a path. An iterator is written as an array."""
    if hasattr(file, "write"):
        _write_document(data, file)
        return
    temporary_path = f"{file}.tmp"
    for path in (file, temporary_path):
        if path in unread_vectors:
            from .saved_covariance import cache_vectors

            cache_vectors(path)
    if IS_MICROPYTHON and _is_complete(temporary_path) and not _is_complete(file):
        _copy_file(temporary_path, file)  # an interrupted save left the only complete copy there
    with open(temporary_path, "w", encoding="utf-8") as stream:
        _write_document(data, stream)
        stream.flush()
    if IS_MICROPYTHON:
        # An interrupted rename on FAT can leave both names on the same clusters, and writing to
        # either then destroys the other. `load` reads the temporary file if the copy is partial.
        _copy_file(temporary_path, file)
        os.remove(temporary_path)
    else:
        os.replace(temporary_path, file)


def _write_document(data: "JsonObject", stream: "DuckTyped") -> None:
    if IS_MICROPYTHON:
        _write_value(data, stream)
    else:
        stream.write(json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False, default=list))
    stream.write("\n")


def _write_value(value: "JsonValue", stream: "DuckTyped") -> None:
    """Write `value` one scalar at a time, because a small heap has no room for the whole text."""
    if value is None or isinstance(value, (str, bool, int, float)):
        stream.write(json.dumps(value))
        return
    is_object = isinstance(value, dict)
    stream.write("{" if is_object else "[")
    for index, item in enumerate(value):
        if index:
            stream.write(",")
        if is_object:
            stream.write(json.dumps(item) + ":")
        _write_value(value[item] if is_object else item, stream)
    stream.write("}" if is_object else "]")


def _is_complete(path: str) -> bool:
    """Return True if the file at `path` exists and ends as `_write_document` ends it."""
    try:
        with open(path, "rb") as stream:
            stream.seek(max(0, stream.seek(0, 2) - 2))
            return stream.read() == b"}\n"
    except OSError:
        return False


def _copy_file(source_path: str, destination_path: str) -> None:
    with open(source_path, "rb") as source, open(destination_path, "wb") as destination:
        while chunk := source.read(256):
            destination.write(chunk)
        destination.flush()
