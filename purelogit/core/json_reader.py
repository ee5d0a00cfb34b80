"""Parsing a large saved model on MicroPython, but leaving its covariance in the file.

The vectors of "scoring.root" are most of a file, and scoring needs none of them. They hold only
numbers, so each ends at the next "]", whatever the file's whitespace and order of keys.
"""

import gc
import json

from .compat import FLOAT_TYPECODE
from .schema import unread_vectors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .type_aliases import DuckTyped, JsonValue, Vector

CHUNK_SIZE = 256
SCORING_HEAP = 24 * 1024  # in bytes: enough to import the parser of any cell, and score a row


class SkippedVectors:
    """The vectors from byte `start` of `file`, a path or open file, which `saved_covariance` reads.

    `checksum` is that of their text. `length` is the number of coefficients, once the design is
    known. `vectors` is None until they have been read.
    """

    def __init__(self, file: "DuckTyped", start: int, checksum: int) -> None:
        self.file = file
        self.start = start
        self.checksum = checksum
        self.length = 0
        self.vectors: "list[Vector] | None" = None

    def is_heap_ample(self) -> bool:
        """Return True if the free heap can hold the vectors twice, and still score."""
        gc.collect()
        size = self.length * self.length * (8 if FLOAT_TYPECODE == "d" else 4)
        return TYPE_CHECKING or gc.mem_free() >= 2 * size + SCORING_HEAP


def read_without_covariance(stream: "DuckTyped", path: "str | None") -> "JsonValue":
    """Return the JSON in the seekable `stream`, with a SkippedVectors as "scoring.root".

    `stream` was opened from `path`, unless that is None. Raise ValueError if the JSON is invalid.
    """
    origin = stream.tell()
    start = _find_first_vector(stream, origin)
    if start < 0:
        stream.seek(origin)
        return json.load(stream)

    stop, checksum = scan_vectors(stream, start)
    other_text = bytearray(start - origin + stream.seek(0, 2) - stop)
    stream.seek(origin)
    stream.readinto(other_text)
    stream.seek(stop)
    stream.readinto(memoryview(other_text)[start - origin :])
    data = json.loads(other_text)

    scoring = data.get("scoring") if isinstance(data, dict) else None
    if isinstance(scoring, dict) and scoring.get("root") == []:
        skipped = SkippedVectors(path or stream, start, checksum)
        if path:
            previous = unread_vectors.get(path)
            if previous and (previous.start, previous.checksum) == (start, checksum):
                skipped = previous  # every model from one file shares them
            unread_vectors[path] = skipped
        scoring["root"] = skipped
    return data


def scan_vectors(stream: "DuckTyped", start: int) -> tuple[int, int]:
    """Return the offset at which the vectors from `start` end, and the checksum of their text."""
    stop = start
    checksum = 0
    for text in iter_vector_texts(stream, start):
        stop += len(text)
        # Some ports have no binascii.crc32, and hash(text) can be as short as 8 bits.
        checksum = (checksum * 256 + int.from_bytes(text, "big")) % 999_999_937
    return stop, checksum


def iter_vector_texts(stream: "DuckTyped", start: int) -> "Iterator[bytes]":
    """Yield the text of each vector from `start`, with the separator before it."""
    while True:
        stop = _find_bytes(stream, b"]", start) + 1
        text = _read_bytes(stream, start, max(stop - start, 0))
        if text.count(b"[") != 1:
            return
        yield text
        start = stop


def _find_first_vector(stream: "DuckTyped", start: int) -> int:
    """Return the offset just inside the list of vectors, or -1 if there is none after `start`."""
    while True:
        start = _find_bytes(stream, b'"root"', start)
        if start < 0:
            return -1
        text = _read_bytes(stream, start, CHUNK_SIZE)
        if b"".join(text.split()).startswith(b'"root":[['):  # and not a column of that name
            return start + text.find(b"[") + 1
        start += 1


def _find_bytes(stream: "DuckTyped", pattern: bytes, start: int) -> int:
    """Return the offset of the first `pattern` from `start`, or -1."""
    while True:
        chunk = _read_bytes(stream, start, CHUNK_SIZE)
        if pattern in chunk:
            return start + chunk.find(pattern)
        if len(chunk) < CHUNK_SIZE:
            return -1
        start += CHUNK_SIZE - len(pattern)


def _read_bytes(stream: "DuckTyped", start: int, size: int) -> bytes:
    """Return up to `size` bytes from `start`. On a text file, `read` would count characters."""
    buffer = bytearray(size)
    stream.seek(start)
    return bytes(buffer[: stream.readinto(buffer)])
