"""A saved model reads later files by the formats of its training file."""

import csv
from pathlib import Path

import pytest

import purelogit
from tests.support.cli import run_cli, run_cli_json

AMOUNTS = [950, 6100, 1200, 8250, 3000, 410, 7300, 2150]
PAID = [0, 1, 0, 1, 1, 0, 0, 1]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_training_text(format_amount=str, delimiter=","):
    rows = [("amount", "paid"), *zip(map(format_amount, AMOUNTS), map(str, PAID))]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def fit_and_save(text, *flags):
    Path("train.csv").write_text(text)
    assert run_cli("fit", "train.csv", "--save", "model.json", *flags).status == 0


def predict_probabilities(text, *flags):
    Path("new.csv").write_text(text)
    rows = csv.DictReader(run_cli("predict", "model.json", "new.csv", *flags).stdout.splitlines())
    return [float(row["p_1"]) if row["p_1"] else None for row in rows]


def compute_expected(*amounts):
    """Return the probability at each amount, under the model of the training data as numbers."""
    model = purelogit.fit({"amount": AMOUNTS, "paid": PAID})
    return [pytest.approx(model.probability({"amount": amount})) for amount in amounts]


def test_missing_code_is_saved():
    fit_and_save(format_training_text() + "-999,1\n", "--missing=-999")
    text = "amount\n-999\n-999.0\n500\n-1\n"
    assert predict_probabilities(text) == [None, None, *compute_expected(500, -1)]
    assert predict_probabilities(text, "--missing=-1")[2:] == [*compute_expected(500), None]
    assert predict_probabilities(text, "--not-missing=-999")[:2] == compute_expected(-999, -999)
    assert run_cli_json("evaluate", "model.json", "train.csv")["n_obs"] == 8

    model = purelogit.load("model.json")
    assert model.predict([{"amount": -999}], not_missing=-999) == [0]
    assert model.predict([{"amount": -999}], errors="none") == [None]


def test_thousands_separator_is_saved_and_can_be_overridden():
    text = format_training_text(lambda amount: f"{amount:,}".replace(",", "."), delimiter=";")
    fit_and_save(text, "--decimal", "comma")
    assert predict_probabilities("amount\n6.100\n") == compute_expected(6100)
    assert predict_probabilities("amount\n6.100\n", "--decimal", "point") == compute_expected(6.1)
    assert predict_probabilities("amount\n6.100\n950.25\n") == compute_expected(6.1, 950.25)
    probability = purelogit.load("model.json").probability({"amount": "6.100"})
    assert [probability] == compute_expected(6100)


def test_rows_that_fit_accepts_can_be_predicted():
    rows = [{"amount": f"{amount},5", "paid": paid} for amount, paid in zip(AMOUNTS, PAID)]
    probabilities = [positive for _, positive in purelogit.fit(rows).predict_proba(rows)]
    assert probabilities == compute_expected(*AMOUNTS)


def test_labels_may_end_in_a_period():
    text = format_training_text()
    fit_and_save(text.replace(",0", ",no").replace(",1", ",yes"))
    Path("test.csv").write_text(text.replace(",0", ",no.").replace(",1", ",yes."))
    result = run_cli("evaluate", "model.json", "test.csv")
    assert result.status == 0
    assert result.stdout == run_cli("evaluate", "model.json", "train.csv").stdout
