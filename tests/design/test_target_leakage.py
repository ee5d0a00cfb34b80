"""The note of an `auto` fit on a column that determines the target."""

import random

import pytest

from tests.support.diagnostics import fit_quietly, get_note, get_note_codes, get_suggested_options

ROW_COUNT = 200


def fit_with_column(generate_cell, class_count=2, row_count=ROW_COUNT, seed=0):
    generator = random.Random(seed)
    y = [generator.randrange(class_count) for _ in range(row_count)]
    data = {
        "x": [generator.gauss(label, 1) for label in y],
        "column": [generate_cell(label, generator) for label in y],
        "y": y,
    }
    return fit_quietly(data, auto=True, l2=1)


@pytest.mark.parametrize(
    ("generate_cell", "class_count"),
    [
        (lambda y, generator: ["open", "closed"][y], 2),
        (lambda y, generator: "ab"[y] + generator.choice("cdefghij"), 2),
        (lambda y, generator: f"r{generator.randrange(50)}" if y else "open", 2),
        (lambda y, generator: y + generator.random(), 2),
        (lambda y, generator: y + generator.random(), 3),
        (lambda y, generator: generator.random() if y else None, 2),
        (lambda y, generator: y if generator.random() > 0.005 else 1 - y, 2),
    ],
    ids=[
        "copy",
        "levels",
        "rare levels",
        "threshold",
        "three classes",
        "missing",
        "rare exceptions",
    ],
)
def test_determining_column_is_named(generate_cell, class_count):
    note = get_note(fit_with_column(generate_cell, class_count), "target_leakage")
    assert get_suggested_options(note) == {"exclude": ["column"]}


@pytest.mark.parametrize(
    "generate_cell",
    [
        lambda y, generator: generator.gauss(3 * y, 1),
        lambda y, generator: y if generator.random() > 0.05 else 1 - y,
    ],
    ids=["numeric", "binary"],
)
def test_strong_predictor_is_not_named(generate_cell):
    assert "target_leakage" not in get_note_codes(fit_with_column(generate_cell))


@pytest.mark.parametrize("seed", range(10))
def test_noise_in_small_table_is_not_named(seed):
    model = fit_with_column(lambda y, generator: generator.choice("abcdefgh"), 2, 20, seed)
    assert "target_leakage" not in get_note_codes(model)
