"""Removing names from a bundle: unused definitions, and the names of variables.

MicroPython keeps every identifier that it has parsed, in a table that grows by doubling. The
names that a caller or a traceback can show are kept.
"""

from __future__ import annotations

import ast
import builtins
from collections import Counter
from collections.abc import Collection, Iterator
from string import ascii_letters


def remove_unused_functions(
    trees: Collection[ast.Module], public_names: Collection[str], private_classes: Collection[str]
) -> list[ast.FunctionDef]:
    """Delete the top-level functions, and the methods of `private_classes`, that nothing names.

    Only the code in `trees` and the `public_names` count as uses. Return the deleted definitions.
    """
    nodes = [node for tree in trees for node in ast.walk(tree)]
    used_names = set(public_names)
    for node in nodes:
        if not isinstance(node, ast.FunctionDef):
            used_names.update(_iter_strings(node))

    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    scopes: list[ast.Module | ast.ClassDef] = [
        *trees,
        *(node for node in classes if node.name in private_classes),
    ]
    removed = []
    for scope in scopes:
        functions = [node for node in scope.body if isinstance(node, ast.FunctionDef)]
        unused = [node for node in functions if _is_unused_function(node, used_names)]
        if unused:
            scope.body = [node for node in scope.body if node not in unused] or [ast.Pass()]
            removed += unused
    if removed:  # a function may have been used only by those
        removed += remove_unused_functions(trees, public_names, private_classes)
    return removed


def rename_module_variables(trees: Collection[ast.Module]) -> None:
    """Rename to letters the top-level variables that no other module of `trees` names."""
    names_by_tree = {
        tree: {name for node in ast.walk(tree) for name in _iter_strings(node)} for tree in trees
    }
    module_counts = Counter(name for names in names_by_tree.values() for name in names)
    for tree, used_names in names_by_tree.items():
        nodes = list(ast.walk(tree))
        # An attribute, a parameter or a string of the same name may refer to the variable.
        kept_names = {
            name for node in nodes if not isinstance(node, ast.Name) for name in _iter_strings(node)
        }
        old_names = [
            name
            for name in _list_assigned_names(tree)
            if module_counts[name] == 1 and name not in kept_names and not name.endswith("__")
        ]
        _rename_to_letters(nodes, old_names, used_names)


def shorten_local_names(
    trees: Collection[ast.Module], internal_functions: Collection[ast.stmt] = ()
) -> None:
    """Rename the local variables in `trees`, and private functions' parameters, to letters.

    The `internal_functions` are private too, although their names do not say so.
    """
    keywords = {
        name
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.keyword | ast.Constant)  # a string may be a key of **keywords
        for name in _iter_strings(node)
    }
    for tree in trees:
        functions = list(_iter_functions(tree))
        variables = {
            node
            for function in functions
            for node in _list_variables(function, keywords, function in internal_functions)
        }
        # A name with any other use in the module could be global in a part of its function.
        kept_names = {"self", *dir(builtins)}
        for node in ast.walk(tree):
            if node not in variables:
                kept_names.update(_iter_strings(node))
        for function in functions:
            _rename_variables(function, kept_names)


def _rename_variables(function: ast.FunctionDef, kept_names: set[str]) -> None:
    nodes = list(ast.walk(function))
    used_names = {name for node in nodes for name in _iter_strings(node)}
    old_names = [name for name in sorted(used_names - kept_names) if len(name) > 1]
    _rename_to_letters(nodes, old_names, used_names)


def _rename_to_letters(nodes: list[ast.AST], old_names: list[str], used_names: set[str]) -> None:
    free_letters = [letter for letter in ascii_letters if letter not in used_names]
    new_names = dict(zip(old_names, free_letters, strict=False))
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = new_names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new_names.get(node.arg, node.arg)


def _list_assigned_names(tree: ast.Module) -> list[str]:
    targets = [
        target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets
    ]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _is_unused_function(node: ast.FunctionDef, used_names: Collection[str]) -> bool:
    return node.name not in used_names and not node.name.endswith("__")


def _iter_functions(node: ast.AST) -> Iterator[ast.FunctionDef]:
    """Yield the functions and methods in `node` that are not inside another function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef):
            yield child
        else:
            yield from _iter_functions(child)


def _list_variables(
    function: ast.FunctionDef, keywords: Collection[str], is_internal: bool
) -> list[ast.AST]:
    """Return each occurrence of a name that `function` binds, except a parameter that is fixed.

    A parameter is fixed if the function is public, or if it is one of `keywords`.
    """
    has_public_name = not function.name.startswith("_") or function.name.endswith("__")
    public_nodes = set(ast.walk(function.args)) if has_public_name and not is_internal else set()
    nodes = [node for node in ast.walk(function) if node not in public_nodes]
    parameters = [node for node in nodes if isinstance(node, ast.arg) and node.arg not in keywords]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound_names = {node.arg for node in parameters}
    bound_names.update(node.id for node in names if isinstance(node.ctx, ast.Store))
    return [*parameters, *(node for node in names if node.id in bound_names)]


def _iter_strings(node: ast.AST) -> Iterator[str]:
    """Yield the identifiers and string constants of `node` itself, and not of its children."""
    for _, value in ast.iter_fields(node):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                yield item
