"""The heap that larger models need on MicroPython. docs/embedding.md has the measurements."""

import json

import pytest

import purelogit
from tests.runtimes.measure_growth import (
    GROWTH_LAWS,
    compute_heap_bound,
    fit_rows,
    generate_rows,
    prepare_sized_job,
)
from tests.runtimes.measure_heap import LIBRARY, find_min_heap, run_job
from tests.support.cli import get_output
from tests.support.paths import ROOT
from tests.support.runtimes import write_bundle

pytestmark = pytest.mark.external


@pytest.mark.parametrize("job", GROWTH_LAWS)
@pytest.mark.parametrize(
    ("class_count", "feature_count", "l2"), [(2, 5, 0.0), (2, 16, 1.0), (3, 9, 0.0), (5, 7, 1.0)]
)
def test_growth_law_bounds_the_heap(job, class_count, feature_count, l2, tmp_path):
    """These sizes are not among those that the law was fitted to."""
    prepare_sized_job(job, tmp_path, generate_rows(class_count, feature_count), l2)
    bound = compute_heap_bound(job, class_count, feature_count)
    get_output(run_job(tmp_path, bound))
    assert run_job(tmp_path, bound * 2 // 3).returncode != 0


@pytest.mark.parametrize(("job", "law"), GROWTH_LAWS.items())
def test_manual_states_the_growth_law(job, law):
    terms = [
        f"{cost}{unit}" for cost, unit in zip(law, ["", " f", " n", " n²"], strict=True) if cost
    ]
    assert f"| {' + '.join(terms)} |" in (ROOT / "docs/embedding.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("job", ["score", "fit"])
def test_scoring_needs_no_heap_for_the_covariance(job, tmp_path):
    rows = generate_rows(4, 18)
    prepare_sized_job("score", tmp_path, rows)
    write_bundle(tmp_path / LIBRARY, job)
    path = tmp_path / "model.json"
    saved_text = path.read_text(encoding="utf-8")
    purelogit.load(path).save(path, compact=True)
    compact_heap = find_min_heap(tmp_path, high=200, size_count=2)
    for text in (saved_text, json.dumps(json.loads(saved_text), indent=4, sort_keys=True)):
        path.write_text(text, encoding="utf-8")
        get_output(run_job(tmp_path, compact_heap + 6))


@pytest.mark.parametrize("heap_kb", [182, 190, 204, 230])
@pytest.mark.parametrize("source", ["fit", "fit with l2", "train_model"])
def test_four_classes_of_twelve_features_keep_learning(source, heap_kb, tmp_path):
    rows = generate_rows(4, 12)
    learned_count = 100 if heap_kb == 190 else 10
    prepare_sized_job("learn", tmp_path, rows, scored_count=learned_count)
    if source == "train_model":
        model = purelogit.train_model(*zip(*rows, strict=True), l2=1.0)
    else:
        model = fit_rows(rows, l2=float(source == "fit with l2"))
    model.save(tmp_path / "model.json")
    get_output(run_job(tmp_path, heap_kb))
    assert purelogit.load(tmp_path / "updated.json").n_obs == len(rows) + learned_count
