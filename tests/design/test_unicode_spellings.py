"""The table of spellings does what Unicode normalization does, on the words that it is for."""

from itertools import chain
from unicodedata import is_normalized, normalize

from hypothesis import given
from hypothesis import strategies as st

from purelogit.design.unicode_spellings import DUPLICATE_RANGES, find_spellings

CHARACTERS = (
    "aekK\u212a\u0301\u0302\u0323\u0341éệΩ\u2126ά\u1f71か\u3099\u1100\u1161\u11a8가\u095b\u093c"
)


def replace_spellings(text, spellings):
    for spelling, result in spellings.items():
        text = text.replace(spelling, result)
    return text


@given(st.lists(st.text(CHARACTERS, min_size=1, max_size=2), min_size=1))
def test_any_form_of_the_words_becomes_nfc(words):
    text = " ".join(words)
    composed = normalize("NFC", text)
    spellings = find_spellings(composed.split())
    for form in (text, normalize("NFD", text), composed):
        assert replace_spellings(form, spellings) == composed


def test_capitals_and_marks_in_another_order_are_included():
    spellings = find_spellings(["việt"])
    assert {spellings[text] for text in ("ê\u0323", "e\u0302\u0323", "ẹ\u0302")} == {"ệ"}
    assert spellings["E\u0323\u0302"] == "Ệ"


def test_kana_that_is_not_in_the_vocabulary_is_composed():
    assert replace_spellings("か\u3099", find_spellings(["か"])) == "が"


def test_duplicate_ranges_hold_every_letter_that_nfc_replaces():
    letters = filter(str.isalpha, map(chr, range(0x30000)))
    duplicates = {ord(letter) for letter in letters if not is_normalized("NFC", letter)}
    assert duplicates <= set(chain(*DUPLICATE_RANGES))
