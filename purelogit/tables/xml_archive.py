"""Streaming the XML parts of a ZIP archive, within limits on their size and nesting."""

from __future__ import annotations

import os
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BufferedIOBase
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from ..core.errors import DataError

MAX_UNPACKED_SIZE = 2_000_000_000  # bytes: a million rows of about 50 columns
MAX_COMPRESSION_RATIO = 200  # a spreadsheet's parts have 5 to 30
MIN_RATIO_CHECKED_SIZE = 20_000_000
MAX_ELEMENT_SIZE = 20_000_000  # bytes of XML in one row, string or style
MAX_DEPTH = 64
CHUNK_SIZE = 1 << 14

# Declarations and comments, then the root element: no document type, which could define entities.
PROLOG_PATTERN = rb"(?s)[^<]*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+<[^!?]"


class Relationship(NamedTuple):
    """A link to the part `path`. Its `kind` is the last word of its type, such as "worksheet"."""

    kind: str
    path: str


class XmlArchive:
    """The parts of the seekable `file`. Their paths match in any letter case.

    Attributes:
        members: The entry of each part, by its lowercase path.
        size_limit: The number of bytes to which a part may unpack.
    """

    def __init__(self, file: BufferedIOBase) -> None:
        self._archive = zipfile.ZipFile(file)
        self.members = {
            member.filename.replace("\\", "/").lower(): member
            for member in self._archive.infolist()
        }
        ratio_limit = max(MIN_RATIO_CHECKED_SIZE, MAX_COMPRESSION_RATIO * file.seek(0, os.SEEK_END))
        self.size_limit = min(MAX_UNPACKED_SIZE, ratio_limit)

    def iter_elements(self, path: str, depth: int) -> Iterator[Element]:
        """Yield each element at `depth` below the root of the part `path`, and then discard it."""
        # `XMLPullParser` takes twice as long, because it reports every tag to Python. So the
        # parser builds its tree inside `document`, from which complete elements are removed.
        builder = TreeBuilder()
        document = builder.start("document", {})
        parser = XMLParser(target=builder)
        element_size = 0
        for chunk in self._iter_chunks(path):
            parser.feed(chunk)
            elements = _remove_complete_elements(document, depth, path)
            element_size = 0 if elements else element_size + len(chunk)
            if element_size > MAX_ELEMENT_SIZE:
                raise make_size_error(f"an element of {path!r}", MAX_ELEMENT_SIZE)
            yield from elements
        # Without its C accelerator, the builder asserts that `document` is closed too.
        with suppress(AssertionError):
            parser.close()  # raises ParseError first if the part is incomplete
        document.append(Element("end"))  # a sibling, which marks the root as complete
        yield from _remove_complete_elements(document, depth, path)

    def read_relationships(self, path: str) -> dict[str, Relationship]:
        """Return the links from the part `path`, or from the archive for "", by identifier."""
        directory, name = posixpath.split(path)
        links_path = posixpath.join(directory, "_rels", f"{name}.rels")
        if links_path.lower() not in self.members:
            return {}
        relationships = {}
        for element in self.iter_elements(links_path, depth=1):
            kind = posixpath.basename(element.get("Type", ""))
            target = posixpath.normpath(posixpath.join(directory, element.get("Target", "")))
            relationships[element.get("Id", "")] = Relationship(kind, target.lstrip("/"))
        return relationships

    def _iter_chunks(self, path: str) -> Iterator[bytes]:
        member = self.members.get(path.lower())
        if member is None:
            raise make_damage_error(f"it lacks the part {path!r}")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise make_damage_error(f"{path!r} has a compression that the format does not allow")
        # `zipfile` never returns more than the declared size.
        if member.file_size > self.size_limit:
            raise make_size_error(f"the part {path!r}", self.size_limit)
        with self._archive.open(member) as file:
            first_chunk = file.read(CHUNK_SIZE)
            if not re.match(PROLOG_PATTERN, first_chunk.replace(b"\0", b"")):  # it may be UTF-16
                raise make_damage_error(f"{path!r} is not XML, or declares a document type")
            yield first_chunk
            yield from iter(partial(file.read, CHUNK_SIZE), b"")


def _remove_complete_elements(document: Element, depth: int, path: str) -> list[Element]:
    """Remove and return the complete elements at `depth` below the root, the child of `document`.

    Only the last child of an open element can be open, so all the others are complete.
    """
    open_elements = [document]
    while len(open_elements[-1]):
        open_elements.append(open_elements[-1][-1])
    if len(open_elements) - 1 > MAX_DEPTH:
        raise _make_depth_error(path)

    elements: list[Element] = []
    for level in range(depth + 1):
        elements = _list_children(elements)
        if level < len(open_elements):
            elements += open_elements[level][:-1]
            del open_elements[level][:-1]

    descendants = elements
    for _ in range(depth, MAX_DEPTH):
        descendants = _list_children(descendants)
    if descendants:
        raise _make_depth_error(path)
    return elements


def _list_children(parents: list[Element]) -> list[Element]:
    # A slice is faster than iteration, which an element ends by raising IndexError.
    return [child for parent in parents if len(parent) for child in parent[:]]


def make_damage_error(reason: str) -> DataError:
    """Return the error for a workbook that cannot be read for this `reason`."""
    return DataError(
        "invalid_workbook",
        "the workbook is damaged ({reason}): obtain a new copy, or open it and save it again",
        reason=reason,
    )


def make_size_error(subject: str, limit: int) -> DataError:
    """Return the error for a `subject`, such as a part, that unpacks to over `limit` bytes."""
    return DataError(
        "workbook_too_large",
        "{subject} unpacks to more than this workbook's limit of {limit:,} bytes: "
        "save the sheet as CSV, and use that file",
        subject=subject,
        limit=limit,
    )


def _make_depth_error(path: str) -> DataError:
    return DataError(
        "nesting_too_deep",
        "the part {path!r} of the workbook nests more than {limit} levels of XML",
        path=path,
        limit=MAX_DEPTH,
    )
