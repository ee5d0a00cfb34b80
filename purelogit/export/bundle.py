"""Bundles: the core, or one job's part of it, as one file or as a directory that `mip` installs."""

from __future__ import annotations

import ast
import json
from importlib import import_module
from typing import NamedTuple

from ..version import VERSION
from .bundle_names import remove_unused_functions, rename_module_variables, shorten_local_names
from .bundle_source import PACKAGE_NAME, SourceModule, delete_functions
from .license import LICENSE_TEXT

# Identifies a file as a bundle, which may be overwritten.
BUNDLE_SIGNATURE = "Written by `purelogit bundle`"


class Job(NamedTuple):
    """What a bundle is for, and its modules, each after those that it imports at its top."""

    description: str
    module_names: tuple[str, ...]


def _list_core_modules(names: str) -> tuple[str, ...]:
    return tuple(f"core.{name}" for name in names.split())


_COMMON_MODULES = (*_list_core_modules("compat errors stubs special"), "special")
_SCORE_MODULES = _list_core_modules(
    """labels booleans symbols numerals dates column_format operators expressions factors transforms
    splines words model_errors terms pairs constraints scoring statistics model load_errors
    schema ordinal migrations json_reader deserialize_extras deserialize_pairs deserialize load"""
)
_LEARN_MODULES = _list_core_modules(
    """centering outcomes compact_vectors posterior posterior_mode softmax_posterior
    learn_errors online_statistics online saved_covariance json_writer save"""
)
_TEXTBOOK_MODULES = (
    *_list_core_modules(
        """conversion shapes indexing vectors lu display matrix diagonal class_labels arguments
        objectives textbook trace predictions divergence safe_newton bound_step direction
        divergence_errors random_numbers training_loop trainers examples"""
    ),
    "textbook",
    "examples",
)
_TRAIN_MODULES = _list_core_modules(
    """cholesky newton train_errors train_data train_columns train_loss train_existence
    train_estimate train_saved_form deferred_model train_heap train"""
)

JOBS = {
    "score": Job("load a model and score rows", _COMMON_MODULES + _SCORE_MODULES),
    "learn": Job(
        "load a model, score, learn and save", _COMMON_MODULES + _SCORE_MODULES + _LEARN_MODULES
    ),
    "fit": Job(
        "train a model, load, score, learn and save",
        (*_COMMON_MODULES, *_SCORE_MODULES, *_LEARN_MODULES, "core.conversion", *_TRAIN_MODULES),
    ),
    "textbook": Job("Matrix and the textbook updates", _COMMON_MODULES + _TEXTBOOK_MODULES),
}
WHOLE_CORE = Job("the core", JOBS["learn"].module_names + _TEXTBOOK_MODULES + _TRAIN_MODULES)

# The top-level names of `purelogit`, other than its exceptions, with the module of each.
_PUBLIC_MODULE_NAMES = {
    "Diagonal": "core.diagonal",
    "Matrix": "core.matrix",
    "Model": "core.model",
    "load": "core.load",
    "sigmoid": "core.special",
    "softmax": "core.special",
    "train_model": "core.train",
    "examples": "examples",
    "special": "special",
    "textbook": "textbook",
}
# No public function returns one of these, so a job needs only the methods that its modules call.
_PRIVATE_CLASS_NAMES = ["Cholesky", "Factorization", "Objective", "NewtonResult", "Point"]
_EXCEPTION_NAMES = ["ConvergenceError", "DataError", "ShapeError"]
# The names that only the full package has. `from purelogit import *` omits its optional modules.
_FULL_PACKAGE_NAMES = [
    "FitWarning",
    "LinearRegression",
    "LogisticRegression",
    "evaluate",
    "fit",
    "load_matrices",
]
_OPTIONAL_MODULE_NAMES = ["plots", "preprocessing", "strategies", "testing"]

_HEADER = '''\
"""purelogit {version}, for MicroPython and for Python 3.9 or later: {description}.

{signature} from the package's source.

{license}"""

__version__ = "{version}"
__all__ = {public_names}
'''
# In both forms, a public name that the bundle lacks is a stub.
_SINGLE_FILE_GETATTR = """\
def __getattr__(name):
    if name not in __all__ and name not in "{optional_names}".split():
        raise AttributeError("module 'purelogit' has no attribute " + repr(name))
    globals()[name] = build_stub(name)
    return globals()[name]
"""
_DIRECTORY_INIT = """\
from .core import compat  # first, because it configures MicroPython's garbage collector
from .core.errors import ConvergenceError, DataError, ShapeError

def __getattr__(name):
    module_name = {module_names}.get(name)
    if module_name:
        module = __import__(__name__ + "." + module_name, None, None, ["__name__"])
        globals()[name] = module if module_name == name else getattr(module, name)
    elif name in __all__ or name in "{optional_names}".split():
        from .core.stubs import build_stub
        globals()[name] = build_stub(name)
    else:
        raise AttributeError("module 'purelogit' has no attribute " + repr(name))
    return globals()[name]
"""
_SUBMODULE = '''\
class {name}:
    """The names that `purelogit.{name}` has in the full package."""

{members}

sys.modules[__name__ + ".{name}"] = {name}
'''


def render_single_file(job: Job = WHOLE_CORE) -> str:
    """Return the bundle as one module, with comments. Only the whole core keeps its docstrings."""
    sections = [_render_header(job) + "\nTYPE_CHECKING = False"]
    for name in job.module_names:
        if name.startswith("core."):
            module = SourceModule(name, job.module_names)
            sections.append(module.render_section(keep_docstrings=job == WHOLE_CORE))
        else:
            sections.append(_render_submodule(name))
    sections.append(_SINGLE_FILE_GETATTR.format(optional_names=" ".join(_OPTIONAL_MODULE_NAMES)))
    source = "\n\n\n".join(section.strip("\n") for section in sections) + "\n"
    if job == WHOLE_CORE:
        return source
    tree = ast.parse(source)
    unused = remove_unused_functions([tree], _PUBLIC_MODULE_NAMES, _PRIVATE_CLASS_NAMES)
    return delete_functions(source, unused)


def render_directory(job: Job = WHOLE_CORE) -> dict[str, str]:
    """Return the text of each file of the bundle by relative path, with the manifest for `mip`."""
    init_source = _DIRECTORY_INIT.format(
        module_names=_select_public_names(job), optional_names=" ".join(_OPTIONAL_MODULE_NAMES)
    )
    sources = {"__init__": _render_header(job) + "\n" + init_source, "core.__init__": ""}
    trees = {
        name: SourceModule(name, job.module_names).build_file_tree() for name in job.module_names
    }
    internal_functions: set[ast.stmt] = set()
    if job != WHOLE_CORE:
        public_names = [*_PUBLIC_MODULE_NAMES, "build_stub"]
        remove_unused_functions(trees.values(), public_names, _PRIVATE_CLASS_NAMES)
        rename_module_variables(trees.values())
        internal_functions = _find_internal_functions(trees)
    shorten_local_names(trees.values(), internal_functions)
    sources |= {name: ast.unparse(tree) + "\n" for name, tree in trees.items()}
    texts = {
        f"{PACKAGE_NAME}/{name.replace('.', '/')}.py": sources[name] for name in sorted(sources)
    }
    manifest = {"urls": [[path, path] for path in texts], "version": VERSION}
    return texts | {"package.json": json.dumps(manifest, indent=1) + "\n"}


def _find_internal_functions(trees: dict[str, ast.Module]) -> set[ast.stmt]:
    """Return the top-level functions that neither the package nor a public module provides."""
    public_names = set(_PUBLIC_MODULE_NAMES)
    for name in trees:
        if not name.startswith("core."):
            public_names.update(import_module(f"{PACKAGE_NAME}.{name}").__all__)
    return {
        node
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name not in public_names
    }


def _select_public_names(job: Job) -> dict[str, str]:
    """Return the module of each top-level name that the bundle of `job` has."""
    return {
        name: module for name, module in _PUBLIC_MODULE_NAMES.items() if module in job.module_names
    }


def _render_header(job: Job) -> str:
    return _HEADER.format(
        version=VERSION,
        description=job.description,
        signature=BUNDLE_SIGNATURE,
        license=LICENSE_TEXT,
        public_names=[*_EXCEPTION_NAMES, *_PUBLIC_MODULE_NAMES, *_FULL_PACKAGE_NAMES],
    )


def _render_submodule(name: str) -> str:
    """Return a class that serves in one file as a module that re-exports names from the core."""
    exported_names = import_module(f"{PACKAGE_NAME}.{name}").__all__
    members = "".join(f"    {member} = {member}\n" for member in exported_names)
    return _SUBMODULE.format(name=name, members=members)
