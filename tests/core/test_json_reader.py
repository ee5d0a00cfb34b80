"""Skipping a saved covariance. tests/runtimes has the tests that run on MicroPython."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.core.json_reader import CHUNK_SIZE, read_without_covariance
from purelogit.core.saved_covariance import read_skipped_vectors

LENGTH = 30
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
# Column names and labels that resemble the key and its value.
DECOYS = {"root": ["root"], "text": '"root": [[1]]', "é": {"root": 0.5}, "last": {"root": {}}}


def read_document(text):
    """Return the document in `text`, after reading its skipped vectors."""
    data = read_without_covariance(io.BytesIO(text.encode()), None)
    skipped = data["scoring"]["root"]
    skipped.length = LENGTH
    data["scoring"]["root"] = [list(vector) for vector in read_skipped_vectors(skipped)]
    return data


def pad_vectors(vectors):
    return [vector + [0.0] * (LENGTH - len(vector)) for vector in vectors]


@given(
    vectors=st.lists(st.lists(NUMBERS, max_size=LENGTH), min_size=1, max_size=4),
    indent=st.sampled_from([None, 0, 1, 8, "\t"]),
    separators=st.sampled_from([(",", ":"), (", ", ": "), ("\r\n,", " : ")]),
    sort_keys=st.booleans(),
)
def test_any_layout_gives_the_same_document(vectors, indent, separators, sort_keys):
    data = {"fit": DECOYS, "scoring": {"root": vectors, "df": 3}, "slopes": [[1.5]]}
    layout = {"indent": indent, "separators": separators, "sort_keys": sort_keys}
    text = json.dumps(data, ensure_ascii=False, **layout)
    assert read_document(text) == data | {"scoring": {"root": pad_vectors(vectors), "df": 3}}


def test_key_is_found_across_a_chunk_boundary():
    for padding in range(CHUNK_SIZE - 30, CHUNK_SIZE):
        text = " " * padding + '{"scoring": {"root": [[2.5]]}}'
        assert read_document(text) == {"scoring": {"root": pad_vectors([[2.5]])}}


@pytest.mark.parametrize("data", [[], {"fit": DECOYS}, {"scoring": {"root": None}}])
def test_document_without_vectors_is_parsed_whole(data):
    assert read_without_covariance(io.BytesIO(json.dumps(data).encode()), None) == data


def test_truncated_document_is_invalid():
    content = b'{"scoring": {"root": [[1.0], [2.0, 3.0]], "df": 3}}'
    for size in range(len(content)):
        with pytest.raises(json.JSONDecodeError):
            read_without_covariance(io.BytesIO(content[:size]), None)
