"""The TypeScript declarations of a JavaScript scorer, under `tsc --strict`."""

import json

import pytest

from tests.support.cli import run_cli
from tests.support.diagnostics import fit_quietly
from tests.support.export_cases import get_case
from tests.support.export_engines import run_program, write_source
from tests.support.paths import PENGUINS

pytestmark = pytest.mark.external

# `@ts-expect-error` is itself an error unless the next line has one.
CONSUMER = """
import { CLASSES, THRESHOLD, predict, predictProba, type Row } from "./scorer.%s";

interface Penguin { id: number; species: string; body_mass_g: number | null }
const penguin: Penguin = { id: 1, species: "Gentoo", body_mass_g: 5000 };
const row: Row = { species: "Gentoo", body_mass_g: "5000" };
const label: "female" | "male" = predict(penguin);
const [, probability]: [number, number] = predictProba({ ...row, island: "Biscoe" });
console.log(JSON.stringify([label, probability, CLASSES, THRESHOLD]));

export function predictCsvRows(rows: Record<string, string>[]): string[] {
    return rows.map(predict);
}

export function misuse(objects: Record<string, object>): void {
    // @ts-expect-error
    predict(objects);
    // @ts-expect-error
    predict({ species: "Gentoo" });
    // @ts-expect-error
    predict({ species: "Gentoo", body_mass_g: undefined });
    // @ts-expect-error
    predict({ species: "Gentoo", body_mass_g: new Date() });
    // @ts-expect-error
    predict([row]);
    // @ts-expect-error
    predict(row) === "Female";
    // @ts-expect-error
    predictProba(row)[2];
    // @ts-expect-error
    CLASSES.push("male");
}
"""
CASE_CONSUMER = """
import * as scorer from "./%(name)s.mjs";
scorer.predict(%(record)s);
"""
LINEAR_USE = """
scorer.predict({ note: null, g: "u", x: 1 }).toFixed();
// @ts-expect-error
scorer.predictProba;
"""
ORDINAL_USE = """
const labels: readonly ["low", "medium", "high", "top"] = scorer.CLASSES;
const probabilities: [number, number, number, number] = scorer.predictProba({});
"""


def run_tsc(*arguments):
    run_program("tsc", "--strict", "--module", "nodenext", "--target", "es2020", *arguments)


@pytest.mark.parametrize(("suffix", "consumer_suffix"), [("js", "ts"), ("mjs", "mts")])
def test_consumer_compiles_and_runs_and_wrong_use_fails(suffix, consumer_suffix, tmp_path):
    model = fit_quietly(PENGUINS, formula="sex ~ species + body_mass_g", threshold=0.25)
    model.save(tmp_path / "model.json")
    scorer_path = tmp_path / f"scorer.{suffix}"
    run_cli("export", tmp_path / "model.json", "--to", "javascript", "-o", scorer_path)
    write_source(tmp_path / "package.json", '{"type": "module"}')

    run_tsc(write_source(tmp_path / f"main.{consumer_suffix}", CONSUMER % suffix))

    row = {"species": "Gentoo", "body_mass_g": 5000}
    expected = [*model.predict([row]), pytest.approx(model.probability(row)), model.labels, 0.25]
    assert json.loads(run_program("node", tmp_path / f"main.{suffix}")) == expected


def test_declarations_accept_the_records_of_unusual_models(tmp_path):
    uses_by_case = {
        "special names": "",
        "special levels": "",
        "intercept, multinomial": "",
        "dates": "scorer.predict({ ymd: new Date(), dmy: '3/4/2021', mdy: null });",
        "dropped term": "scorer.predict({ x: 0.5, g: 'a' });",
        "words, linear": LINEAR_USE,
        "words, conditional": LINEAR_USE,
        "intercept, ordinal": ORDINAL_USE,
    }
    consumers = []
    for index, (name, use) in enumerate(uses_by_case.items()):
        model, records = get_case(name)
        write_source(tmp_path / f"m{index}.d.mts", model.export("javascript", declarations=True))
        consumer = CASE_CONSUMER % {"name": f"m{index}", "record": json.dumps(records[0])}
        consumers.append(write_source(tmp_path / f"main{index}.mts", consumer + use))
    run_tsc("--noEmit", *consumers)
