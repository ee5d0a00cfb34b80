"""Paths of the repository and of its example data."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = ROOT / "data"
PENGUINS = DATA_DIRECTORY / "penguins.csv"
IRIS = DATA_DIRECTORY / "iris.csv"
BREAST_CANCER = DATA_DIRECTORY / "breast_cancer.csv"
TWO_CLASSES = DATA_DIRECTORY / "two_classes.csv"
CURVED_CLASSES = DATA_DIRECTORY / "curved_classes.csv"
THREE_CLASSES = DATA_DIRECTORY / "three_classes.csv"
PAIN_RELIEF = DATA_DIRECTORY / "pain_relief.csv"
MATCHED_SETS = DATA_DIRECTORY / "matched_sets.csv"

HARD_CASES_DIRECTORY = ROOT / "tests/pipeline/hard/cases"
HARD_DATA_DIRECTORY = ROOT / "tests/pipeline/hard/data"
TRIAL = ROOT / "tests/pipeline/known/trial.csv"
