"""Reading the covariance that `json_reader` left in a file. A `score` bundle omits this module."""

import json

from .errors import DataError
from .json_reader import iter_vector_texts, scan_vectors
from .schema import read_vectors, unread_vectors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .json_reader import SkippedVectors
    from .type_aliases import DuckTyped, JsonValue, Vector


def read_skipped_vectors(skipped: "SkippedVectors") -> "list[Vector]":
    """Return the vectors. Raise DataError if they are invalid, or if their file has changed."""
    if not isinstance(skipped.file, str):
        return _parse_vectors(skipped.file, skipped)
    if skipped.vectors is None:
        skipped.vectors = _read_unchanged_file(skipped)
        if unread_vectors.get(skipped.file) is skipped:
            del unread_vectors[skipped.file]
    return skipped.vectors


def cache_vectors(path: str) -> None:
    """Read the vectors that loaded models have left in `path`, so that the file may change."""
    try:
        read_skipped_vectors(unread_vectors[path])
    except (DataError, MemoryError):
        # This must fail neither `load` nor another model's `save`. The model raises on first use.
        del unread_vectors[path]


def _read_unchanged_file(skipped: "SkippedVectors") -> "list[Vector]":
    cause = None
    try:
        with open(skipped.file, "rb") as stream:
            if scan_vectors(stream, skipped.start)[1] == skipped.checksum:
                return _parse_vectors(stream, skipped)
    except OSError:
        pass  # a removed file is reported as a changed one
    except DataError as error:
        cause = error.diagnostic
    from .load_errors import describe_changed_file, describe_invalid_file

    if cause is None:
        raise DataError.from_diagnostic(describe_changed_file(skipped.file))
    raise DataError.from_diagnostic(describe_invalid_file(skipped.file, cause))


def _parse_vectors(stream: "DuckTyped", skipped: "SkippedVectors") -> "list[Vector]":
    texts = iter_vector_texts(stream, skipped.start)
    return read_vectors(map(_parse_vector, texts), skipped.length)


def _parse_vector(text: bytes) -> "JsonValue":
    """Return the JSON after the separator in `text`, or the text itself if that is invalid."""
    text = text.strip().lstrip(b",")
    try:
        return json.loads(text)
    except ValueError:
        return text
