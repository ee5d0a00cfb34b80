"""The synthetic files in data/ are what their generators return."""

import csv

import pytest

from purelogit.teaching.lesson.curved_classes import generate_curved_classes
from tests.support.paths import CURVED_CLASSES, MATCHED_SETS, PAIN_RELIEF, THREE_CLASSES
from tests.support.synthetic_classes import generate_three_classes
from tests.support.synthetic_studies import generate_matched_sets, generate_pain_relief


def read_rows(path):
    _header, *rows = csv.reader(path.read_text("utf-8").splitlines())
    return [(float(x1), float(x2), label) for x1, x2, label in rows]


def test_curved_classes_file_matches_the_data_of_the_lesson():
    X, y = generate_curved_classes()
    expected = [(x1, x2, f"{label:g}") for (_, x1, x2), label in zip(X, y.flat)]
    assert read_rows(CURVED_CLASSES) == expected


def test_three_classes_file_matches_its_generator():
    assert read_rows(THREE_CLASSES) == generate_three_classes()


@pytest.mark.parametrize(
    ("path", "generate_records"),
    [(PAIN_RELIEF, generate_pain_relief), (MATCHED_SETS, generate_matched_sets)],
)
def test_study_file_matches_its_generator(path, generate_records):
    expected = [{name: str(cell) for name, cell in row.items()} for row in generate_records()]
    assert list(csv.DictReader(path.read_text("utf-8").splitlines())) == expected
