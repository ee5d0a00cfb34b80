"""The sum of the coefficients of a text's distinct words, in each SQL dialect.

The text is already normalized and in lower case, with a space at each end. Runs of letters and
unspaced words have separate sums. An unspaced word is a character or a pair, and so it is a token
of the text exactly if it is a substring: that sum needs no character class.

Only PostgreSQL splits one long string in linear time, so the others read the text in chunks. In
SQLite and MySQL the chunks overlap by the longest word, and a run that touches the end of a chunk
gets a hyphen, which no word has.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

from ..core.words import Tokenizer, is_in_ranges
from .characters import format_character_class
from .sql_dialects import DUCKDB, LINE_BREAK, MYSQL, POSTGRESQL, SQLITE, Dialect, fill_sql_template

CHUNK_STRIDE = 500  # characters; even, so that DuckDB splits no pair
MAX_CHARACTER_BYTES = 4


class _WordTemplates(NamedTuple):
    """`total` is the sum, in which `@tokens` is either `runs` or `substrings`.

    `text` converts the text to the form that those two read.
    """

    total: str
    runs: str
    substrings: str
    text: str = "@x"


_SQLITE_CHUNKS = """WITH RECURSIVE chunks(start, size) AS (SELECT 1, length(@x)
            UNION ALL SELECT start + @stride, size FROM chunks WHERE start + @stride < size),"""
_TEMPLATES = {
    SQLITE: _WordTemplates(
        total="""(SELECT total(value) FROM (@tokens)
    LEFT JOIN (SELECT key, value FROM json_each(@json_object) LIMIT -1) ON key = token)""",
        runs=f"""{_SQLITE_CHUNKS}
        letters(rest, word, token) AS (SELECT substr(@x, start, @chunk_length), '-', '' FROM chunks
            UNION ALL SELECT substr(rest, 2),
                CASE WHEN rest GLOB '[@letters]*' THEN word || substr(rest, 1, 1) ELSE '' END,
                word FROM letters WHERE rest <> '')
        SELECT DISTINCT token FROM letters WHERE word = ''""",
        substrings=f"""{_SQLITE_CHUNKS}
        suffixes(rest) AS (SELECT substr(@x, start, @chunk_length) FROM chunks
            UNION ALL SELECT substr(rest, 2) FROM suffixes WHERE rest <> '')
        SELECT DISTINCT substr(rest, 1, column1) AS token FROM suffixes, (VALUES (1), (2))""",
    ),
    POSTGRESQL: _WordTemplates(
        total="""\
(SELECT coalesce(sum(CAST(CAST(@json_object AS JSONB) ->> token AS DOUBLE PRECISION)), 0)
    FROM (@tokens) AS tokens)""",
        runs="SELECT DISTINCT regexp_split_to_table(@x, '[^@letters]+') AS token",
        substrings="""SELECT DISTINCT unnest(ARRAY[head, head || tail]) AS token FROM unnest(
        string_to_array(@x, NULL), string_to_array(substr(@x, 2), NULL)) AS pairs(head, tail)""",
    ),
    # MariaDB allows no derived table that refers to the row, so a window adds up the groups.
    MYSQL: _WordTemplates(
        total="""coalesce((SELECT sum(max(coefficient)) OVER () FROM @tokens
    STRAIGHT_JOIN (SELECT DISTINCT word, coefficient FROM JSON_TABLE(@json_pairs, '$[*]' COLUMNS(
        word VARBINARY(@max_word_size) PATH '$[0]', coefficient DOUBLE PATH '$[1]')) AS pairs)
    AS vocabulary ON word = token GROUP BY word LIMIT 1), 0)""",
        runs="""JSON_TABLE(CONCAT('[', REPEAT('0,', char_length(@x) DIV @stride + 1), '0]'),
        '$[*]' COLUMNS(chunk_number FOR ORDINALITY)) AS chunks
    STRAIGHT_JOIN JSON_TABLE(CONCAT('["-', REGEXP_REPLACE(CONVERT(
            SUBSTRING(@x, chunk_number * @stride + 1 - @stride, @chunk_length) USING utf8mb4)
            COLLATE utf8mb4_bin, _utf8mb4'[^@letters]+', '","'), '-"]'),
        '$[*]' COLUMNS(token VARBINARY(@max_chunk_size) PATH '$')) AS tokens""",
        substrings="""JSON_TABLE(CONCAT('[', REPEAT('0,', char_length(@x)), '0]'),
        '$[*]' COLUMNS(character_number FOR ORDINALITY)) AS characters
    STRAIGHT_JOIN JSON_TABLE(JSON_ARRAY(
            CONVERT(SUBSTRING(@x, character_number, 1) USING utf8mb4),
            CONVERT(SUBSTRING(@x, character_number, 2) USING utf8mb4)),
        '$[*]' COLUMNS(token VARBINARY(8) PATH '$')) AS tokens""",
        text="CONVERT(@x USING utf32)",  # in which SUBSTRING takes constant time
    ),
    # Its chunks end between words, or between the pairs at even and at odd offsets.
    DUCKDB: _WordTemplates(
        total="""(SELECT coalesce(list_sum([entry.coefficient
    FOR entry IN list_distinct(flatten(list(entries)))]), 0) FROM (
        SELECT (SELECT list({word: key, coefficient: CAST(value AS DOUBLE)})
            FROM json_each(@json_object)
            JOIN @tokens))""",
        runs="""unnest(regexp_extract_all(chunk, '[@letters]+')) AS tokens(token)
            ON key = token) AS entries
        FROM unnest(regexp_extract_all(@x, '(?s).{1,@stride}[@letters]*')) AS chunks(chunk)""",
        substrings="""unnest(regexp_extract_all(chunk, '(?s).')
            || regexp_extract_all(chunk, '(?s)..')) AS tokens(token) ON key = token) AS entries
        FROM unnest(regexp_extract_all(@x, '(?s).{1,@stride}')
            || regexp_extract_all(substr(@x, 2), '(?s).{1,@stride}')) AS chunks(chunk)""",
    ),
}


def format_padded_text(text: str, dialect: Dialect) -> str:
    """Return the expression for `text` in the form that `format_word_sum` reads."""
    return fill_sql_template(_TEMPLATES[dialect].text, x=dialect.concatenate("' '", text, "' '"))


def format_word_sum(
    coefficients: Mapping[str, float], padded_text: str, tokenizer: Tokenizer, dialect: Dialect
) -> str:
    """Return the expression for the sum, which is NULL if `padded_text` is."""
    templates = _TEMPLATES[dialect]
    vocabularies: dict[str, dict[str, float]] = {}
    for word, coefficient in coefficients.items():
        is_unspaced = is_in_ranges(word[0], tokenizer.unspaced_ranges)
        tokens_template = templates.substrings if is_unspaced else templates.runs
        vocabularies.setdefault(tokens_template, {})[word] = coefficient

    sums = []
    for tokens_template, vocabulary in vocabularies.items():
        chunk_length = CHUNK_STRIDE + max(map(len, vocabulary)) + 1
        sums.append(
            fill_sql_template(
                templates.total.replace("@tokens", tokens_template),
                x=padded_text,
                letters=format_character_class(tokenizer.letter_ranges),
                stride=CHUNK_STRIDE,
                chunk_length=chunk_length,
                max_chunk_size=MAX_CHARACTER_BYTES * (chunk_length + 1),
                max_word_size=max(len(word.encode()) for word in vocabulary),
                json_object=format_json(vocabulary, dialect),
                json_pairs=format_json(list(vocabulary.items()), dialect),
            )
        )
    total = f"{LINE_BREAK}+ ".join(sums)
    return f"CASE WHEN {padded_text} IS NOT NULL THEN {total} END"


def format_json(value: object, dialect: Dialect) -> str:
    """Return the string literal of `value` in JSON."""
    return dialect.quote_string(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
