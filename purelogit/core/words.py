"""Free text as a bag of words, with a tokenizer simple enough for MicroPython, C and SQL."""

from .compat import IS_MICROPYTHON
from .factors import TEXT_INPUT, Factor
from .labels import normalize_unicode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from .column_format import ColumnFormat
    from .type_aliases import SparseVector

    Ranges = Sequence[tuple[int, int]]  # first and last code points, ascending

ASCII_RANGES = ((0x30, 0x39), (0x41, 0x5A), (0x61, 0x7A))
# Digits, letters and marks. The gaps are punctuation, symbols and UNSPACED_RANGES.
LETTER_RANGES = ASCII_RANGES + (
    (0xC0, 0xD6),  # Latin, Greek, Cyrillic and Hebrew
    (0xD8, 0xF6),
    (0xF8, 0x337),
    (0x339, 0x37D),
    (0x37F, 0x386),
    (0x388, 0x5FF),
    (0x620, 0x6D3),  # Arabic and the scripts of India
    (0x6D5, 0x963),
    (0x966, 0xDFF),
    (0xE50, 0xE59),  # Thai digits
    (0xF00, 0xFFF),  # from Tibetan to extended Latin and Greek
    (0x10A0, 0x167F),
    (0x1800, 0x1FEC),
    (0x1FF2, 0x1FFC),
    (0x2126, 0x2126),  # the ohm, kelvin and angstrom signs, whose NFC forms are letters
    (0x212A, 0x212B),
    (0x3131, 0x318E),  # Korean
    (0xA000, 0xD7FF),
    (0xFB00, 0xFB4F),  # ligatures
    (0xFF10, 0xFF19),  # full-width digits and letters
    (0xFF21, 0xFF3A),
    (0xFF41, 0xFF5A),
)
# The scripts that put no spaces between words.
UNSPACED_RANGES = (
    (0xE01, 0xE3A),  # Thai
    (0xE40, 0xE4E),
    (0xE81, 0xEDF),  # Lao
    (0x1000, 0x103F),  # Myanmar
    (0x1780, 0x17D3),  # Khmer
    (0x3005, 0x3007),  # 々, 〆 and 〇
    (0x3041, 0x309F),  # kana
    (0x30A1, 0x30FA),
    (0x30FC, 0x30FF),
    (0x3400, 0x9FFF),  # Chinese characters
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),  # half-width kana
    (0x20000, 0x3FFFF),  # rare Chinese characters
)
VERSION_2_LETTER_RANGES = ASCII_RANGES + ((0xC0, 0x1FFF), (0x3040, 0xD7FF))


class Tokenizer:
    """Finds the words of a text: runs of letters, and unspaced characters and their pairs.

    Two tables stand in for the Unicode data that MicroPython and the exports lack. `lowercase` maps
    non-ASCII capitals to lower case, and `spellings` maps other Unicode forms to NFC. A model from
    version 2 of the format has no `spellings`, and keeps that version's rules.

    >>> sorted(Tokenizer({}, {}).tokenize("iPhone很好，吃"))
    ['iphone', '吃', '好', '很', '很好']
    """

    def __init__(
        self, lowercase: "Mapping[str, str]", spellings: "Mapping[str, str] | None"
    ) -> None:
        self.lowercase = lowercase
        self.spellings = spellings
        self.letter_ranges: "Ranges" = LETTER_RANGES
        self.unspaced_ranges: "Ranges" = UNSPACED_RANGES
        if spellings is None:
            self.letter_ranges = VERSION_2_LETTER_RANGES
            self.unspaced_ranges = ()

    def tokenize(self, text: str) -> set[str]:
        """Return the distinct words of `text`, in lower case."""
        text = self._normalize(text)
        characters = set(text)
        letters = {character: self.convert_letter(character) for character in characters}
        words = set("".join([letters[character] for character in text]).split(" "))
        unspaced = {
            character
            for character in characters
            if letters[character] == " " and is_in_ranges(character, self.unspaced_ranges)
        }
        if unspaced:
            words.update(_find_characters_and_pairs(text, unspaced))
        words.discard("")
        return words

    def convert_letter(self, character: str) -> str:
        """Return `character` in lower case, or a space if it is not a letter or a digit."""
        if character in self.lowercase:
            return self.lowercase[character]
        if not is_in_ranges(character, self.letter_ranges):
            return " "
        return character.lower() if character < "\x80" else character

    def _normalize(self, text: str) -> str:
        if self.spellings is None:
            return text
        if not IS_MICROPYTHON:
            return normalize_unicode(text)
        present = [spelling for spelling in self.spellings if spelling in text]
        for spelling in sorted(present, key=len, reverse=True):
            text = text.replace(spelling, self.spellings[spelling])
        return text


class WordsFactor(Factor):
    """An indicator column for each of `words`. `capitals` and `spellings` are for its Tokenizer.

    Each of `capitals` is a non-ASCII uppercase letter followed by its lowercase form.

    >>> from .column_format import DEFAULT_FORMAT
    >>> WordsFactor("note", ["late", "paid"], [], {}).encode("Paid-up, paid!", DEFAULT_FORMAT)
    [(1, 1.0)]
    """

    KIND = "words"
    SAVED_FIELDS = (
        ("words", "words", "set of string"),
        ("capitals", "capitals", "list of string"),
        ("spellings", "spellings", "optional map of string"),
    )
    input_type = TEXT_INPUT
    fill_value = ""  # a missing cell contains no words

    def __init__(
        self,
        column: str,
        words: "Sequence[str]" = (),
        capitals: "Sequence[str]" = (),
        spellings: "Mapping[str, str] | None" = None,
    ) -> None:
        super().__init__(column, column, [f"{column}[{word}]" for word in words])
        self.words = list(words)
        self.capitals = list(capitals)
        self.spellings = spellings
        self.word_indices = {word: index for index, word in enumerate(words)}
        self.tokenizer = Tokenizer({pair[0]: pair[1] for pair in capitals}, spellings)

    def encode(self, cell: object, column_format: "ColumnFormat") -> "SparseVector":
        """Return a 1 for each of `words` that `cell` contains."""
        text = "" if column_format.is_missing(cell) else str(cell).strip()
        words = self.tokenizer.tokenize(text)
        indices = [self.word_indices[word] for word in words if word in self.word_indices]
        return [(index, 1.0) for index in sorted(indices)]


def _find_characters_and_pairs(text: str, unspaced: set[str]) -> list[str]:
    """Return each character of `text` that is in `unspaced`, and each adjacent pair of those."""
    words = []
    previous = ""
    for character in text:
        if character in unspaced:
            words += [character, previous + character]
            previous = character
        else:
            previous = ""
    return words


def is_in_ranges(character: str, ranges: "Ranges") -> bool:
    """Return True if the code point of `character` is in one of the ascending `ranges`."""
    code_point = ord(character)
    for first, last in ranges:
        if code_point <= last:
            return code_point >= first
    return False
