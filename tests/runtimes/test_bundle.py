"""The contents of a bundle, and its behavior on CPython."""

import ast
import runpy
import sys
from collections import defaultdict

import pytest

import purelogit
from purelogit.export.bundle import JOBS, WHOLE_CORE, render_single_file
from purelogit.export.bundle_source import SourceModule, delete_functions
from tests.support.cli import get_output, run_cli, run_process
from tests.support.paths import ROOT
from tests.support.runtimes import (
    FORMS,
    JOB_CHECKS,
    KNOWN_ANSWERS,
    SMALL_MODEL,
    assert_checks_passed,
    get_test_setting,
    run_python,
    write_bundle,
)
from tests.support.saved_models import FIXTURES

ANNOTATION_MODULES = {"__init__", "textbook_types", "type_aliases"}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return write_bundle(tmp_path_factory.mktemp("bundle"), form="file") / "purelogit.py"


@pytest.fixture(scope="module")
def core_modules():
    names = [name for name in WHOLE_CORE.module_names if name.startswith("core.")]
    return [SourceModule(name, names) for name in names]


def test_whole_core_lists_every_core_module_once(core_modules):
    stems = {path.stem for path in (ROOT / "purelogit/core").glob("*.py")} - ANNOTATION_MODULES
    assert sorted(module.name for module in core_modules) == sorted(f"core.{s}" for s in stems)


def test_each_module_follows_its_top_level_imports(core_modules):
    imports = {
        module.name: {name for node, name in module.iter_imports() if node in module.tree.body}
        for module in core_modules
    }
    for job in [*JOBS.values(), WHOLE_CORE]:
        for index, name in enumerate(job.module_names):
            assert imports.get(name, set()) <= set(job.module_names[:index]), name


def test_core_imports_neither_rename_nor_bind_a_module(core_modules):
    """A single-file bundle deletes these imports."""
    for module in core_modules:
        for node, _ in module.iter_imports():
            assert node.module, module.name
            assert all(alias.asname in (None, alias.name) for alias in node.names), module.name


def iter_definitions(statements):
    """Yield each name that `statements` bind at the top level, with the text of its definition."""
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                yield node.name, ast.dump(node)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, ast.dump(node)
            case ast.Import() | ast.ImportFrom(level=0):
                yield from [(alias.asname or alias.name, alias.name) for alias in node.names]
            case ast.If() if ast.unparse(node.test) != "TYPE_CHECKING":
                yield from iter_definitions(node.body + node.orelse)


def test_top_level_names_are_unique_across_the_core(core_modules):
    """A single-file bundle has one namespace, which also holds the public submodules."""
    definitions = defaultdict(dict)
    for name in ("special", "textbook", "examples"):
        definitions[name]["a submodule"] = name
    for module in core_modules:
        for name, definition in dict(iter_definitions(module.tree.body)).items():
            definitions[name][definition] = module.name
    assert {name: list(d.values()) for name, d in definitions.items() if len(d) > 1} == {}


def test_single_file_has_the_version_the_license_and_the_comments(bundle):
    text = bundle.read_text(encoding="utf-8")
    header = ast.get_docstring(ast.parse(text))
    assert f"purelogit {purelogit.__version__}" in header
    assert (ROOT / "LICENSE").read_text().strip() in header
    assert "# exp(-z) would overflow" in text


def test_single_file_gives_the_known_answers(bundle, tmp_path):
    process = run_python(KNOWN_ANSWERS, cwd=tmp_path, library=bundle.parent)
    assert_checks_passed(process, JOB_CHECKS[None])


@pytest.mark.external
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("job", JOB_CHECKS)
def test_known_answers_on_python_3_9(job, form, tmp_path):
    program = get_test_setting("PURELOGIT_TEST_PYTHON39")
    assert get_output(run_process([program, "--version"])).startswith("Python 3.9.")
    library = write_bundle(tmp_path / "lib", job, form)
    checks = JOB_CHECKS[job]
    process = run_python(KNOWN_ANSWERS, *checks, cwd=tmp_path, library=library, program=program)
    assert_checks_passed(process, checks)


@pytest.mark.slow
def test_doctests_of_the_single_file_pass(bundle):
    report = get_output(run_python("-m", "doctest", "-v", bundle, cwd=bundle.parent))
    assert "purelogit.Matrix" in report
    assert "Test passed" in report


@pytest.mark.slow
def test_single_file_passes_the_tests_of_the_core(bundle):
    options = ["-q", "-p", "tests.runtimes.bundle_plugin", "-p", "no:cacheprovider"]
    command = [sys.executable, "-m", "pytest", *options, "tests/core", "tests/model"]
    process = run_process(command, ROOT, PURELOGIT_TEST_BUNDLE=bundle, PYTEST_ADDOPTS="")
    assert f"Matrix is defined in {bundle}" in get_output(process)


def test_single_file_loads_every_saved_model(bundle):
    load = runpy.run_path(str(bundle), run_name="bundled")["load"]
    for path in FIXTURES.rglob("*.json"):
        assert load(path).to_dict() == purelogit.load(path).to_dict()


@pytest.mark.parametrize("job", JOBS)
def test_single_file_of_one_job_has_the_license_and_the_comments(job):
    text = render_single_file(JOBS[job])
    assert (ROOT / "LICENSE").read_text().strip() in text
    assert "# exp(-z) would overflow" in text


def test_single_file_of_one_job_omits_the_functions_that_it_never_calls():
    whole_core = render_single_file()
    job_text = render_single_file(JOBS["fit"])
    for definition in ("def sort_labels(", "def compute_log_determinant("):
        assert definition in whole_core
        assert definition not in job_text


def test_deleted_function_takes_its_decorators_with_it():
    kept = "def kept():\n    pass\n"
    source = f"@first\n@second\ndef deleted():\n    pass\n{kept}"
    assert delete_functions(source, ast.parse(source).body[:1]) == kept


def test_single_file_provides_or_rejects_every_public_name(bundle):
    namespace = runpy.run_path(str(bundle), run_name="bundled")
    assert purelogit._CORE_MODULE_NAMES.keys() <= namespace.keys()
    assert {*purelogit.__all__, *purelogit._CORE_MODULE_NAMES} == set(namespace["__all__"])
    for name in purelogit._FULL_MODULE_NAMES.keys() - namespace.keys() - {"FitWarning"}:
        stub = namespace["__getattr__"](name)
        with pytest.raises(NotImplementedError, match=name):
            stub()


INSPECTION_SCRIPT = """
import sys, warnings
import purelogit
from purelogit import FitWarning, Matrix, fit, textbook

warnings.filterwarnings("ignore", category=FitWarning)
model = purelogit.load(sys.argv[1])
print(hasattr(model, "summary"), hasattr(purelogit, "fit"), hasattr(purelogit, "undefined"))
print(purelogit.special.sigmoid(0))
"""


@pytest.mark.parametrize("form", FORMS)
def test_name_that_a_bundle_lacks_can_be_imported_and_inspected(form, tmp_path):
    write_bundle(tmp_path, "score", form)
    process = run_python("-c", INSPECTION_SCRIPT, SMALL_MODEL, cwd=tmp_path)
    assert get_output(process).splitlines() == ["True True False", "0.5"]


CALL_SCRIPT = """
import sys
import purelogit
from purelogit import *

model = load(sys.argv[1])
for call in sys.argv[2:]:
    try:
        eval(call)
    except NotImplementedError as error:
        print(error)
"""
ABSENT_CALLS = [
    "purelogit.fit('table.csv')",
    "fit('table.csv')",
    "purelogit.evaluate(model, 'table.csv')",
    "purelogit.LogisticRegression()",
    "purelogit.Matrix([[1]])",
    "purelogit.textbook.newton()",
    "model.predict('table.csv')",
    "model.summary()",
    "model.covariance",
    "model._repr_html_()",
    "model.learn({})",
    "model.save('model.json')",
]


@pytest.mark.parametrize("form", FORMS)
def test_call_that_a_bundle_lacks_is_not_implemented(form, tmp_path):
    write_bundle(tmp_path, "score", form)
    process = run_python("-c", CALL_SCRIPT, SMALL_MODEL, *ABSENT_CALLS, cwd=tmp_path)
    messages = get_output(process).splitlines()
    assert len(messages) == len(ABSENT_CALLS)
    assert all("is not in this bundle" in message for message in messages)


def test_directory_may_replace_a_bundle(tmp_path):
    write_bundle(tmp_path, "textbook")
    write_bundle(tmp_path, "score")
    assert (tmp_path / "purelogit/core/load.py").exists()


@pytest.mark.parametrize("relative_path", ["package.json", "purelogit/__init__.py"])
def test_directory_may_not_replace_another_package(relative_path, tmp_path):
    path = tmp_path / relative_path
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    result = run_cli("bundle", "-o", tmp_path)
    assert result.status == 2
    assert "not a bundle" in result.stderr
    assert path.read_text() == "mine"


@pytest.mark.external
def test_full_package_names_its_required_version_on_python_3_9():
    program = get_test_setting("PURELOGIT_TEST_PYTHON39")
    process = run_process([program, "-m", "purelogit", "--version"], cwd=ROOT)
    assert process.returncode != 0
    assert "requires Python 3.12" in process.stderr
