"""Print each bundle's size, and the smallest heap in which MicroPython completes its job.

Usage: `python -m tests.runtimes.measure_heap`
"""

import tempfile
from pathlib import Path

import purelogit
from tests.support.runtimes import FORMS, compile_to_mpy, run_micropython, write_bundle

STEP_KB = 2
# As on a microcontroller, the path is short. MicroPython keeps each module's path in the heap.
LIBRARY = "lib"
SMALL_FORMULA = "cured ~ log(dose) + age + group"
ROW = {"dose": "3", "age": 41.5, "group": "b", "cured": "yes"}
SCRIPTS = {
    "exported": f"import scorer\nscorer.predict_proba({ROW})",
    "score": f"import purelogit\nmodel = purelogit.load('model.json')\nmodel.predict([{ROW}])",
    "learn": f"""import purelogit
model = purelogit.load("model.json")
for _ in range(100):
    model = model.learn({ROW})
model.save("updated.json")""",
    "fit": """import purelogit
X = [[i * 37 % 101 / 50, i * 53 % 97 / 50] for i in range(50)]
y = [i % 3 // 2 for i in range(50)]
purelogit.train_model(X, y).save("trained.json")""",
    "textbook": """from purelogit import textbook
X = [[1, i * 37 % 101 / 50, i * 53 % 97 / 50] for i in range(50)]
y = [i % 3 // 2 for i in range(50)]
textbook.gradient_ascent(X, y, alpha=0.01, steps=200, history=False)""",
}


def prepare_job(job, directory, form="directory", formula=SMALL_FORMULA):
    """Write the script of `job`, a saved model, and a bundle or an exported scorer."""
    rows = [
        {"dose": 1 + i % 7, "age": 20 + i * 37 % 51, "group": "abc"[i % 3]}
        | {"cured": "yes" if i * 29 % 13 + i % 7 > 8 else "no"}
        for i in range(200)
    ]
    model = purelogit.fit(rows, formula=formula)
    model.save(directory / "model.json")
    (directory / "main.py").write_text(SCRIPTS[job], encoding="utf-8")
    if job == "exported":
        (directory / LIBRARY).mkdir()
        (directory / LIBRARY / "scorer.py").write_text(model.export("python"), encoding="utf-8")
    else:
        write_bundle(directory / LIBRARY, job, form)


def run_job(directory, heap_kb):
    """Run the job that `prepare_job` wrote in `directory`, and return the CompletedProcess."""
    return run_micropython("main.py", cwd=directory, library=LIBRARY, heap_kb=heap_kb)


def find_min_heap(directory, high=1032, size_count=4):
    """Return the smallest heap up to `high` KB from which `size_count` successive sizes suffice.

    Fragmentation can make a heap fail where a smaller one succeeded.
    """
    low = 8
    while high - low > STEP_KB:
        middle = (low + high) // 2
        sizes = range(middle, middle + size_count * STEP_KB, STEP_KB)
        if all(run_job(directory, size).returncode == 0 for size in sizes):
            high = middle
        else:
            low = middle
    return high


def measure_bundle(job, form, directory):
    """Return the file count, then the size in kB and the heap in KB, from source and as .mpy."""
    prepare_job(job, directory, form)
    library = directory / LIBRARY
    sources = list(library.rglob("*.py"))
    source_kb = sum(path.stat().st_size for path in sources) // 1000
    source_heap = find_min_heap(directory)
    compile_to_mpy(library)
    compiled_kb = sum(path.stat().st_size for path in library.rglob("*.mpy")) // 1000
    return len(sources), source_kb, source_heap, compiled_kb, find_min_heap(directory)


def main():
    with tempfile.TemporaryDirectory() as directory:
        prepare_job("exported", Path(directory))
        print("heap of an exported scorer:", find_min_heap(Path(directory)))
    print("job, form, files, kB, heap in KB, kB as .mpy, heap as .mpy")
    for job in ("score", "learn", "fit", "textbook"):
        for form in FORMS:
            with tempfile.TemporaryDirectory() as directory:
                print(job, form, *measure_bundle(job, form, Path(directory)), sep=", ")


if __name__ == "__main__":
    main()
