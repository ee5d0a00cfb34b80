"""Fitting and encoding free text as a bag of words."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import add
from typing import NamedTuple

from ..core.column_format import ColumnFormat
from ..core.labels import normalize_unicode
from ..core.type_aliases import Vector
from ..core.words import LETTER_RANGES, UNSPACED_RANGES, Tokenizer, WordsFactor, is_in_ranges
from ..linalg.column_groups import SparseColumns
from ..tables.columns import CategoricalColumn
from .unicode_spellings import find_spellings


class TextColumn(NamedTuple):
    """A column of free text, tokenized once for all folds: each row's distinct words, sorted."""

    rows: list[tuple[str, ...]]
    column_format: ColumnFormat

    def take_rows(self, indices: Sequence[int]) -> TextColumn:
        """Return the rows at `indices`."""
        return TextColumn([self.rows[index] for index in indices], self.column_format)


def tokenize_column(column: CategoricalColumn) -> TextColumn:
    """Return the words in each cell, as `Tokenizer` does, but classify each character once."""
    texts = list(map(normalize_unicode, column.levels))
    characters = set("".join(texts))
    case_pairs = find_case_pairs(map(str.lower, characters))
    tokenizer = Tokenizer({pair[0]: pair[1] for pair in case_pairs}, spellings={})
    to_letters = {ord(character): tokenizer.convert_letter(character) for character in characters}
    unspaced = {character for character in characters if is_in_ranges(character, UNSPACED_RANGES)}
    to_unspaced = {ord(character): " " for character in characters - unspaced}

    words_by_code = []
    for text in texts:
        words = set(text.translate(to_letters).split())
        if unspaced:
            words.update(*map(_split_unspaced_run, text.translate(to_unspaced).split()))
        words_by_code.append(tuple(sorted(map(sys.intern, words))))
    words_by_code.append(())  # the code of a missing value is -1
    return TextColumn([words_by_code[code] for code in column.codes], column.column_format)


def _split_unspaced_run(run: str) -> Iterator[str]:
    """Return the characters of `run`, and each pair of adjacent ones."""
    return chain(run, map(add, run, run[1:]))


def find_case_pairs(letters: Iterable[str]) -> list[str]:
    """Return each non-ASCII lowercase letter, preceded by its uppercase form if that is one-to-one.

    A model saves these pairs because MicroPython converts the case of ASCII letters only.

    >>> find_case_pairs("straße école")
    ['Éé']
    """
    pairs = []
    for letter in set(letters):
        upper = letter.upper()
        pair = upper + letter
        is_one_to_one = len(pair) == 2 and upper != letter and upper.lower() == letter
        if is_one_to_one and not letter.isascii() and is_in_ranges(letter, LETTER_RANGES):
            pairs.append(pair)
    return sorted(pairs)


def fit_words_factor(
    name: str, column: TextColumn, weights: Vector | None, min_count: int
) -> WordsFactor:
    """Return the factor for the words whose rows have a total weight of at least `min_count`."""
    if weights is None:
        weights = [1.0] * len(column.rows)
    counts: dict[str, float] = {}
    for words, weight in zip(column.rows, weights):
        for word in words:
            counts[word] = counts.get(word, 0.0) + weight
    vocabulary = sorted([word for word, count in counts.items() if count >= min_count])
    return build_words_factor(name, vocabulary)


def build_words_factor(name: str, vocabulary: Sequence[str]) -> WordsFactor:
    """Return the factor for `vocabulary`, with the Unicode data that its words need."""
    capitals = find_case_pairs("".join(vocabulary))
    return WordsFactor(name, vocabulary, capitals, find_spellings(vocabulary))


def encode_words(factor: WordsFactor, column: TextColumn, start: int) -> SparseColumns:
    """Return an indicator column for each of the factor's words, from `start`."""
    indices = {word: index for index, word in enumerate(factor.words, start)}
    return SparseColumns(
        [tuple([indices[word] for word in words if word in indices]) for words in column.rows]
    )
