"""Print the smallest heap of each job against the size of the model, beside its documented bound.

Usage: `python -m tests.runtimes.measure_growth`
"""

import json
import random
import tempfile
from math import ceil
from pathlib import Path

import purelogit
from tests.runtimes.measure_heap import LIBRARY, find_min_heap
from tests.support.runtimes import write_bundle

SIZES = [(2, 3), (2, 12), (2, 40), (3, 6), (4, 12), (4, 18), (8, 8)]  # classes, features
# In KB: a constant, and the costs of a feature, of a coefficient, and of that count's square.
GROWTH_LAWS = {
    "score": (72, 1.5, 0.6, 0),
    "learn": (98, 1.4, 0.55, 0.016),
    "fit": (58, 1.1, 0, 0.005),
}
SCRIPTS = {
    "score": """
model = purelogit.load("model.json")
for record in iter_records():
    model.predict([record])
""",
    "learn": """
model = purelogit.load("model.json")
for record in iter_records():
    model = model.learn(record)
model.save("updated.json")
""",
    "fit": """
class Column:
    def __init__(self, index):
        self.index = index

    def __iter__(self):
        return (row[self.index] for row in iter_rows())

purelogit.train_model(Column(0), Column(1), {l2}).save("trained.json")
""",
}
SCRIPT_HEADER = """import json, purelogit

def iter_rows():
    with open("rows.jsonl") as file:
        for line in file:
            yield json.loads(line)

def iter_records():
    for cells, label in iter_rows():
        record = {"x" + str(j + 1): cell for j, cell in enumerate(cells)}
        record["y"] = label
        yield record
"""


def compute_heap_bound(job, class_count, feature_count):
    """Return the heap in KB that docs/embedding.md says is enough for `job`."""
    constant, per_feature, linear, quadratic = GROWTH_LAWS[job]
    count = (feature_count + 1) * (class_count if class_count > 2 else 1)
    return ceil(constant + per_feature * feature_count + linear * count + quadratic * count**2)


def generate_rows(class_count, feature_count, row_count=200):
    """Return (cells, label) for rows of overlapping classes."""
    generator = random.Random(0)
    labels = [i % class_count for i in range(row_count)]
    return [
        ([generator.gauss(0.3 * (j % class_count == k), 1) for j in range(feature_count)], k)
        for k in labels
    ]


def fit_rows(rows, l2=0.0):
    """Return the desktop's fit of `rows`, whose file has more statistics than `train_model`'s."""
    records = [{f"x{j}": x for j, x in enumerate(cells, 1)} | {"y": y} for cells, y in rows]
    return purelogit.fit(records, target="y", model="logistic", l2=l2)


def prepare_sized_job(job, directory, rows, l2=0.0, scored_count=4):
    """Write a bundle and a script that trains on `rows`, or uses `scored_count` with their fit."""
    write_bundle(directory / LIBRARY, job)
    script = SCRIPT_HEADER + SCRIPTS[job].format(l2=l2)
    (directory / "main.py").write_text(script, encoding="utf-8")
    if job != "fit":
        fit_rows(rows, l2).save(directory / "model.json")
        rows = rows[:scored_count]
    lines = [json.dumps(row) + "\n" for row in rows]
    (directory / "rows.jsonl").write_text("".join(lines), encoding="utf-8")


def measure_job(job, class_count, feature_count, l2):
    """Return the smallest heap in KB for `job`."""
    high = 128 if job == "fit" else 512  # each trial of training takes seconds
    with tempfile.TemporaryDirectory() as directory:
        prepare_sized_job(job, Path(directory), generate_rows(class_count, feature_count), l2)
        return find_min_heap(Path(directory), 8 + high, size_count=1)


def main():
    print("job, classes, features, heap in KB, heap with an L2 penalty, documented bound")
    for job in GROWTH_LAWS:
        for size in SIZES:
            heaps = [measure_job(job, *size, l2) for l2 in (0.0, 1.0)]
            print(job, *size, *heaps, compute_heap_bound(job, *size), sep=", ", flush=True)


if __name__ == "__main__":
    main()
