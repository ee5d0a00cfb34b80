"""The edits that turn the source of one module into its part of a bundle.

MicroPython holds a whole file's syntax tree while it compiles it, and never frees a name that it
has parsed. Annotations and docstrings therefore cost heap, although comments do not.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from importlib.resources import files
from importlib.util import resolve_name
from typing import NamedTuple

PACKAGE_NAME = "purelogit"


class Edit(NamedTuple):
    """Replaces the source of `node`, or only up to the end of its child `last_node`, with `text`.

    An empty `text` deletes the node's lines.
    """

    node: ast.stmt | ast.expr
    text: str
    last_node: ast.expr | None = None


class SourceModule:
    """A module of the package, such as "core.model", in a bundle of the modules `bundled_names`.

    `source` and `tree` omit the blocks that only a type checker reads.
    """

    def __init__(self, name: str, bundled_names: Collection[str]) -> None:
        self.name = name
        self.bundled_names = bundled_names
        path = files(PACKAGE_NAME).joinpath(name.replace(".", "/") + ".py")
        self.source = _remove_typing_blocks(path.read_text(encoding="utf-8"))
        self.tree = ast.parse(self.source)

    def build_file_tree(self) -> ast.Module:
        """Return the module as a file of its own, without docstrings or annotations."""
        source = _apply_edits(self.source, self._reject_absent_imports())
        source = _remove_docstrings(_remove_annotations(source))
        return ast.parse(_resolve_type_checking(source))

    def render_section(self, keep_docstrings: bool) -> str:
        """Return the module without annotations, for one file in which all share a namespace."""
        edits = self._reject_absent_imports()
        edits += [
            Edit(node, "") for node, name in self.iter_imports() if name in self.bundled_names
        ]
        source = _remove_annotations(_apply_edits(self.source, edits))
        if not keep_docstrings:
            source = _remove_docstrings(source)
        source = source.replace("\nTYPE_CHECKING = False\n", "\n")
        source = re.sub(r" *>>> from \..*\n", "", source)  # the relative imports of doctests
        source = _limit_blank_lines(source)
        return f"# ---- {self.name} ".ljust(100, "-") + "\n" + source.lstrip("\n")

    def iter_imports(self) -> Iterator[tuple[ast.ImportFrom, str]]:
        """Yield each import from the package that is executed, with the name of its module."""
        parent = f"{PACKAGE_NAME}.{self.name}".rpartition(".")[0]
        for node in ast.walk(self.tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                full_name = resolve_name("." * node.level + (node.module or ""), parent)
                yield node, full_name.removeprefix(PACKAGE_NAME + ".")

    def _reject_absent_imports(self) -> list[Edit]:
        return [
            Edit(node, f'raise NotImplementedError("{PACKAGE_NAME}.{name} is not in this bundle")')
            for node, name in self.iter_imports()
            if name not in self.bundled_names
        ]


def delete_functions(source: str, functions: Iterable[ast.FunctionDef]) -> str:
    """Return `source` without `functions`, which must be nodes of its syntax tree."""
    nodes: list[ast.stmt | ast.expr] = []
    for function in functions:
        nodes += [*function.decorator_list, function]
    return _limit_blank_lines(_apply_edits(source, [Edit(node, "") for node in nodes]))


def _limit_blank_lines(source: str) -> str:
    return re.sub(r"\n{4,}", "\n\n\n", source)


def _remove_typing_blocks(source: str) -> str:
    edits = [
        Edit(node, "")
        for node in ast.parse(source).body
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    ]
    return _apply_edits(source, edits)


def _resolve_type_checking(source: str) -> str:
    """Return `source` with the variable TYPE_CHECKING replaced by its value."""
    return source.replace("TYPE_CHECKING = False\n", "").replace("TYPE_CHECKING", "False")


def _remove_annotations(source: str) -> str:
    edits = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.FunctionDef(returns=ast.expr() as returns):
                for parameter in ast.walk(node.args):
                    if isinstance(parameter, ast.arg):
                        parameter.annotation = None
                edits.append(Edit(node, f"def {node.name}({ast.unparse(node.args)})", returns))
            case ast.AnnAssign(value=None):
                edits.append(Edit(node, ""))
            case ast.AnnAssign():
                edits.append(Edit(node, ast.unparse(node.target), node.annotation))
    return _apply_edits(source, edits)


def _remove_docstrings(source: str) -> str:
    edits = [
        Edit(node.body[0], "pass" if len(node.body) == 1 else "")
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node)
    ]
    return _apply_edits(source, edits)


def _apply_edits(source: str, edits: Iterable[Edit]) -> str:
    """Return `source` after `edits`, which must not overlap."""
    lines = source.encode().splitlines(keepends=True)  # ast counts columns in bytes
    for edit in sorted(edits, key=lambda edit: edit.node.lineno, reverse=True):
        last_node = edit.last_node or edit.node
        first = edit.node.lineno - 1
        last = (last_node.end_lineno or last_node.lineno) - 1
        prefix = lines[first][: edit.node.col_offset]
        suffix = lines[last][last_node.end_col_offset :]
        lines[first : last + 1] = [prefix + edit.text.encode() + suffix] if edit.text else []
    return b"".join(lines).decode()
