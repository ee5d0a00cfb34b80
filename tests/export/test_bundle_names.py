"""Removing unused functions and local names from a bundle."""

import ast

import pytest

from purelogit.export.bundle_names import (
    remove_unused_functions,
    rename_module_variables,
    shorten_local_names,
)


def shorten_source(source):
    tree = ast.parse(source)
    shorten_local_names([tree])
    return ast.unparse(tree)


def test_locals_and_private_parameters_become_unused_letters():
    source = "def add(first, a):\n    total = first + a\n    return total"
    assert shorten_source(source) == source.replace("total", "b")
    private_source = "def _add(b, a):\n    c = b + a\n    return c"
    assert shorten_source(source.replace("add", "_add")) == private_source


def test_parameters_of_an_internal_function_become_letters():
    tree = ast.parse("def scale(value): return value\ndef shift(offset): return offset")
    shorten_local_names([tree], internal_functions=tree.body[:1])
    assert [function.args.args[0].arg for function in tree.body] == ["a", "offset"]


def test_only_variables_that_one_module_names_become_letters():
    source = (
        "SHARED = 1\nLIMIT = 2\nLISTED = 3\n__all__ = ['LISTED']\n\ndef run(a):\n    return LIMIT"
    )
    tree = ast.parse(source)
    rename_module_variables([tree, ast.parse("from library import SHARED")])
    assert ast.unparse(tree) == source.replace("LIMIT", "b")


@pytest.mark.parametrize(
    "source",
    [
        "count = 2\ndef run(): return [count for count in range(count)] + [count]",
        "def run(): return [sum for sum in range(3)], sum([1])",
        "def _scale(value, factor=1): return value * factor\ndef run(): return _scale(2, factor=3)",
        "def _scale(factor): return factor\ndef run(): return _scale(**{'factor': 3})",
        "def run(value=4):\n def inner(value): return value + 1\n return inner(value), value",
        "def run():\n from math import floor\n floor = floor(2.5)\n return floor",
        "def run():\n error = 1\n try: 1 / 0\n except Exception as error: return str(error)",
        "def run():\n size = 1\n def add():\n  nonlocal size\n  size += 1\n add()\n return size",
        "a = 5\ndef run():\n total = 1\n return total + a",
    ],
)
def test_renaming_preserves_the_result(source):
    results = []
    for text in (source, shorten_source(source)):
        namespace = {}
        exec(text, namespace)
        results.append(namespace["run"]())
    assert results[0] == results[1]


def test_parameter_that_another_module_passes_by_name_is_kept():
    source = "def _take_step(l2, alpha):\n    return l2 + alpha"
    tree = ast.parse(source)
    shorten_local_names([tree, ast.parse("step(alpha=1, **{'l2': 0})")])
    assert ast.unparse(tree) == source


def test_only_unreachable_functions_and_private_methods_are_removed():
    library = ast.parse("""
def imported(): pass
def helper(): pass
def unused(): helper()
class Private:
    def __init__(self): pass
    def called(self): pass
    def uncalled(self): unused()
class Public:
    def documented(self): pass
""")
    program = ast.parse("from library import imported\ndef main(value): value.called()")
    remove_unused_functions([library, program], ["main"], ["Private"])
    nodes = [*ast.walk(library), *ast.walk(program)]
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    assert names == {"imported", "__init__", "called", "documented", "main"}
