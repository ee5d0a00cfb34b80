"""Row counters, named identifiers and telephone numbers, which are no features by default."""

import random

import pytest

from purelogit.tables.columns import ColumnType
from tests.support.diagnostics import fit_quietly, get_note, get_suggested_options
from tests.support.tables import read_data

ROW_COUNT = 60
COUNTER = list(range(1, ROW_COUNT + 1))
REPEATED_INTEGERS = [100 + i // 3 for i in range(ROW_COUNT)]
REPEATED_CODES = [f"P{number}" for number in REPEATED_INTEGERS]


def infer_type(name, cells):
    return read_data({name: cells, "y": [i % 2 for i in range(len(cells))]}).infer_type(name)


def generate_noise(seed, row_count=ROW_COUNT):
    generator = random.Random(seed)
    return [generator.gauss(0, 1) for _ in range(row_count)]


@pytest.mark.parametrize(
    "cells",
    [
        COUNTER,
        list(range(ROW_COUNT)),
        COUNTER[:30],
        random.Random(0).sample(COUNTER, ROW_COUNT),
        [number for number in COUNTER if number % 20 != 7],
    ],
    ids=["from 1", "from 0", "30 rows", "reordered", "deleted rows"],
)
def test_row_counter_is_recognized_under_any_name(cells):
    assert infer_type("Fall", cells) == ColumnType.ROW_COUNTER


@pytest.mark.parametrize(
    "cells",
    [
        COUNTER[:29],
        list(range(18, 80)),
        list(range(0, 120, 2)),
        COUNTER + COUNTER,
        [*COUNTER, 30.5],
        [*COUNTER, None],
    ],
    ids=["29 rows", "from 18", "step 2", "repeated", "fraction", "missing"],
)
def test_other_sequences_are_numbers(cells):
    assert infer_type("dose", cells) == ColumnType.NUMERIC


@pytest.mark.parametrize("cells", [REPEATED_INTEGERS, REPEATED_CODES], ids=["integers", "codes"])
@pytest.mark.parametrize(
    "name",
    [
        *("patient_id", "PatientID", "SUBJECTID", "id_paciente", "uuid", "customer no"),
        *("patient", "Subject"),
        *("Kundennummer", "identifiant", "编号", "患者编号", "序号", "学号", "用户ID", "顧客番号"),
    ],
)
def test_name_marks_repeated_identifier(name, cells):
    assert infer_type(name, cells) == ColumnType.REPEATED_IDENTIFIER


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("PassengerId", [7 * i for i in COUNTER], ColumnType.IDENTIFIER),
        ("row_number", [7 * i for i in COUNTER], ColumnType.IDENTIFIER),
        ("visit_number", REPEATED_INTEGERS, ColumnType.NUMERIC),
        ("Number of staff", [7 * i for i in COUNTER], ColumnType.NUMERIC),
        ("paid", REPEATED_INTEGERS, ColumnType.NUMERIC),
        ("uric_acid", REPEATED_INTEGERS, ColumnType.NUMERIC),
        ("型号", REPEATED_CODES, ColumnType.CATEGORICAL),
        ("subject", [f"course {chr(97 + i // 3)}" for i in range(60)], ColumnType.CATEGORICAL),
        ("customer", [1, 2, 3] * 20, ColumnType.NUMERIC),
        ("has_id", [0, 1] * 30, ColumnType.NUMERIC),
        ("photo_id", ["no", "yes"] * 30, ColumnType.CATEGORICAL),
        ("pipe_id", [i / 4 for i in REPEATED_INTEGERS], ColumnType.NUMERIC),
        ("date_id", [f"2020-01-{i // 3 + 1:02}" for i in range(60)], ColumnType.DATE),
    ],
)
def test_similar_names_and_other_values_keep_their_type(name, cells, expected):
    assert infer_type(name, cells) == expected


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a", "(202) 555-0{}"),
        ("a", "202-555-0{}"),
        ("a", "+1 202 555 0{}"),
        ("a", "+12025550{}"),
        ("a", "020 7946 0{}"),
        ("a", "13800138{}"),
        ("Phone", "555-0{}"),
        ("mobile_no", "07700900{}"),
        ("手机", "5550{}"),
    ],
)
def test_telephone_numbers_are_identifiers(name, template):
    unique = [template.format(100 + i) for i in COUNTER]
    assert infer_type(name, unique) == ColumnType.IDENTIFIER
    repeated = list(map(template.format, REPEATED_INTEGERS))
    assert infer_type(name, repeated) == ColumnType.REPEATED_IDENTIFIER


@pytest.mark.parametrize(
    ("name", "template", "expected"),
    [
        ("timestamp", "1700000{}", ColumnType.NUMERIC),
        ("phone_calls", "{}", ColumnType.NUMERIC),
        ("income", "{0}000-{0}999", ColumnType.CATEGORICAL),
    ],
)
def test_long_numbers_and_ranges_are_not_telephone_numbers(name, template, expected):
    assert infer_type(name, list(map(template.format, REPEATED_INTEGERS))) == expected


def test_row_counter_is_omitted_only_with_another_feature():
    y = [int(i + 15 * noise > 30) for i, noise in enumerate(generate_noise(1))]
    alone = {"day": COUNTER, "y": y}
    assert fit_quietly(alone).terms == ["intercept", "day"]
    with_feature = {"x": generate_noise(2), **alone}
    assert fit_quietly(with_feature).omitted == ["day"]
    assert fit_quietly(with_feature, features=["day", "x"]).terms == ["intercept", "day", "x"]
    assert fit_quietly(with_feature, formula="y ~ . + day").omitted == []


def test_note_on_repeated_identifier_suggests_clusters():
    data = {"patient_id": REPEATED_CODES, "x": generate_noise(1), "y": [0, 1] * 30}
    model = fit_quietly(data)
    assert model.omitted == ["patient_id"]
    assert get_suggested_options(get_note(model, "omitted_columns"))["cluster"] == "patient_id"
    assert len(fit_quietly(data, categorical="patient_id").terms) == 21


@pytest.mark.parametrize("name", ["case", "patient_id"])
def test_cross_validation_of_noise_with_identifier_is_at_chance(name):
    """The file is sorted by class, and each patient has 10 rows of one class."""
    identifiers = range(400) if name == "case" else [f"P{i // 10}" for i in range(400)]
    data = {name: list(identifiers), "x": generate_noise(3, 400), "y": [0] * 200 + [1] * 200}
    assert fit_quietly(data, auto=True, l2=1, cv=5).cv["auc"] == pytest.approx(0.5, abs=0.1)
