"""The part of Unicode normalization that a vocabulary needs, as a table of replacements.

MicroPython, C and some databases have no Unicode tables, so a model carries this one.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, permutations, product
from unicodedata import combining, is_normalized, normalize

MAX_PERMUTED_LENGTH = 5  # a letter and four marks; the number of spellings grows factorially
# The code points among which NFC replaces single characters, such as the ohm sign by omega.
DUPLICATE_RANGES = (range(0x340, 0x232B), range(0xF900, 0xFB4F), range(0x2F800, 0x2FA1E))
# The marks that NFC composes or reorders in each script without spaces, by its block.
MARKS_BY_UNSPACED_BLOCK = {
    range(0x0E00, 0x0E80): "\u0e38\u0e39\u0e3a\u0e48\u0e49\u0e4a\u0e4b",  # Thai
    range(0x0E80, 0x0F00): "\u0eb8\u0eb9\u0eba\u0ec8\u0ec9\u0eca\u0ecb",  # Lao
    range(0x1000, 0x1040): "\u102e\u1037\u1039\u103a",  # Myanmar
    range(0x3040, 0x3100): "\u3099\u309a",  # kana
}


def find_spellings(texts: Iterable[str]) -> dict[str, str]:
    r"""Return the NFC form of every other spelling of a character in `texts`, or of its capital.

    A character is taken with its combining marks.

    >>> ascii(find_spellings(["sí"])["I\u0301"])
    "'\\xcd'"
    """
    clusters = _split_clusters(" ".join(texts))
    capitals = {cluster[0].upper() + cluster[1:] for cluster in clusters}
    candidates = set(_generate_mark_pairs(clusters))
    for cluster in clusters | capitals:
        candidates.update(_generate_equivalents(cluster))
    spellings = [text for text in candidates if not is_normalized("NFC", text)]
    return sort_spellings({spelling: normalize("NFC", spelling) for spelling in spellings})


def sort_spellings(spellings: Mapping[str, str]) -> dict[str, str]:
    """Return `spellings` in the order in which to replace them: the longest first."""
    return dict(sorted(spellings.items(), key=lambda item: (-len(item[0]), item[0])))


def _generate_equivalents(cluster: str) -> Iterator[str]:
    """Yield the texts that have the same NFC form as `cluster`, a character and its marks."""
    decomposed = normalize("NFD", cluster)
    if len(decomposed) > MAX_PERMUTED_LENGTH:
        yield decomposed
        return
    for ordering in map("".join, permutations(decomposed)):
        if normalize("NFD", ordering) == decomposed:
            yield from _generate_compositions(ordering)


def _split_clusters(text: str) -> set[str]:
    """Return the distinct characters of `text`, and its characters with their combining marks."""
    characters = set(text)
    marks = "".join(filter(combining, characters))
    if not marks:
        return characters
    return characters.union(re.findall(f"[^ {marks}]?[{marks}]+", text))


def _generate_mark_pairs(clusters: Iterable[str]) -> Iterator[str]:
    """Yield each character of a script without spaces before and after each mark of that script.

    Such a character is a word by itself, so a host must also normalize the combinations that are
    not in the vocabulary, or it would find か in a decomposed が.
    """
    code_points = {ord(cluster[0]) for cluster in clusters}
    for block, marks in MARKS_BY_UNSPACED_BLOCK.items():
        for character, mark in product(map(chr, code_points.intersection(block)), marks):
            yield character + mark
            yield mark + character


def _generate_compositions(decomposed: str) -> Iterator[str]:
    """Yield each text that results from replacing runs of `decomposed` by single characters."""
    if not decomposed:
        yield ""
    for length in range(1, len(decomposed) + 1):
        composed = normalize("NFC", decomposed[:length])
        heads = _index_duplicates().get(composed, [])
        if len(composed) == 1:
            heads = [composed, *heads]
        for head, tail in product(heads, _generate_compositions(decomposed[length:])):
            yield head + tail


@cache
def _index_duplicates() -> dict[str, list[str]]:
    """Return the characters that never occur in NFC, by the text that replaces them."""
    duplicates = defaultdict(list)
    for character in map(chr, chain(*DUPLICATE_RANGES)):
        if not is_normalized("NFC", character):
            duplicates[normalize("NFC", character)].append(character)
    return dict(duplicates)
