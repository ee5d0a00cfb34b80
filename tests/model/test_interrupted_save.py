"""Loading the files that a save on a microcontroller leaves when the power is cut."""

import pytest

import purelogit
from tests.support.diagnostics import assert_raises_code
from tests.support.runtimes import SMALL_MODEL

TEXT = SMALL_MODEL.read_text(encoding="utf-8")


@pytest.mark.parametrize("damaged_text", [None, "", TEXT[:-10]], ids=["absent", "empty", "partial"])
def test_complete_temporary_file_replaces_a_damaged_model(damaged_text, tmp_path):
    path = tmp_path / "model.json"
    if damaged_text is not None:
        path.write_text(damaged_text)
    (tmp_path / "model.json.tmp").write_text(TEXT)
    assert purelogit.load(path).to_dict() == purelogit.load(SMALL_MODEL).to_dict()


def test_partial_temporary_file_does_not_change_the_error(tmp_path):
    path = tmp_path / "model.json"
    (tmp_path / "model.json.tmp").write_text(TEXT[:-10])
    with pytest.raises(FileNotFoundError) as caught:
        purelogit.load(path)
    assert caught.value.filename == str(path)
    path.write_text("")
    with assert_raises_code("invalid_json"):
        purelogit.load(path)
