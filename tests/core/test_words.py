"""The tokenizer: scripts without spaces, Unicode forms, and the rules of format version 2."""

import io
import json
from unicodedata import normalize

import pytest

import purelogit
from purelogit.core.words import LETTER_RANGES, UNSPACED_RANGES, Tokenizer
from tests.support.cli import get_output
from tests.support.runtimes import run_micropython, write_bundle

TRAINING_TEXTS = ["好吃，不贵", "Café がっかり", "Việt 서울", "อร่อย iPhone很好"]
MICROPYTHON_SCRIPT = """
import json, purelogit
model = purelogit.load("model.json")
print(json.dumps([model.probability({"note": text}) for text in %r]))
"""


@pytest.fixture(scope="module")
def model():
    return purelogit.fit({"note": TRAINING_TEXTS, "y": [0, 1, 0, 1]}, text="note", l2=1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("不好吃", "不 好 吃 不好 好吃"),
        ("好，吃。「贵」・好 吃", "好 吃 贵"),
        ("买iPhone15了", "买 iphone15 了"),
        ("人々がｶﾅ", "人 々 が ｶ ﾅ 人々 々が がｶ ｶﾅ"),
        ("𠮷野", "𠮷 野 𠮷野"),
        ("ดี๑๒", "ด \u0e35 ดี ๑๒"),
        ("서울 맛집", "서울 맛집"),
        ("Cafe\u0301 か\u3099", "café が"),
        ("अच्छा। جيد، 2×3", "अच्छा جيد 2 3"),
        (" !", ""),
    ],
)
def test_words_are_runs_of_letters_and_unspaced_characters_and_pairs(text, words):
    assert Tokenizer({}, {}).tokenize(text) == set(words.split())


def test_ranges_are_ascending_and_disjoint():
    for ranges in (LETTER_RANGES, UNSPACED_RANGES, sorted(LETTER_RANGES + UNSPACED_RANGES)):
        bounds = [bound for first, last in ranges for bound in (first, last + 0.5)]
        assert bounds == sorted(bounds)


def test_training_text_in_either_unicode_form_gives_one_model(model):
    texts = [normalize("NFD", text) for text in TRAINING_TEXTS]
    decomposed = purelogit.fit({"note": texts, "y": [0, 1, 0, 1]}, text="note", l2=1)
    assert decomposed.coefficients == model.coefficients
    assert {"note[好吃]", "note[café]", "note[が]", "note[iphone]"} <= set(model.terms)


def test_factor_without_spellings_keeps_the_tokenizer_of_version_2(model):
    saved = io.StringIO()
    model.save(saved)
    data = json.loads(saved.getvalue())
    del data["design"]["terms"][1][0]["spellings"]
    [factor] = purelogit.load(io.StringIO(json.dumps(data))).design.factors
    words = factor.tokenizer.tokenize("好吃，iPhone很好 Cafe\u0301 ｉ")
    assert words == {"好吃", "iphone很好", "cafe\u0301"}


@pytest.mark.external
def test_micropython_finds_the_same_words(model, tmp_path):
    texts = [*TRAINING_TEXTS, "CAFÉ かっ", "Viê\u0323t", "很好吃"]
    texts += [normalize("NFD", text) for text in texts]
    model.save(tmp_path / "model.json")
    (tmp_path / "main.py").write_text(MICROPYTHON_SCRIPT % texts, "utf-8")
    library = write_bundle(tmp_path / "library", "score")

    output = get_output(run_micropython("main.py", cwd=tmp_path, library=library))

    expected = [model.probability({"note": text}) for text in texts]
    assert json.loads(output) == pytest.approx(expected, abs=1e-12)
