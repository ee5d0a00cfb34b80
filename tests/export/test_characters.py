"""The character classes that the exports embed are those of this Python."""

import re

from hypothesis import given
from hypothesis import strategies as st

from purelogit.core.column_format import ColumnFormat
from purelogit.export.characters import WHITESPACE, build_numeral_pattern


def test_whitespace_is_what_strip_removes():
    assert "".join(filter(str.isspace, map(chr, range(0x10000)))) == WHITESPACE


@given(
    st.lists(st.text("0122345２٢.,．'’ \u202f+-−－eE", min_size=1, max_size=6), min_size=30),
    st.sampled_from(["", ".", ","]),
)
def test_numeral_pattern_matches_every_text_that_becomes_another_label(texts, separator):
    column_format = ColumnFormat(decimal_separator=separator, has_grouping=True)
    for text in map(str.strip, texts):
        if column_format.parse_label(text) not in (None, text):
            assert re.match(build_numeral_pattern(), text)
