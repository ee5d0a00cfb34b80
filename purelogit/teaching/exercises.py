"""The lab: a directory of instructions, functions to implement, and tests that grade them."""

from __future__ import annotations

import ast
import os
from importlib import resources
from pathlib import Path

from ..core.errors import DataError

LAB_FILE_NAMES = ("README.md", "pytest.ini", "answers.py", "test_answers.py", "conftest.py")


def write_lab(output_directory: str | os.PathLike[str], with_solutions: bool = False) -> None:
    """Write the lab's files to `output_directory`, or write nothing if one of them exists."""
    for name in LAB_FILE_NAMES:
        path = Path(output_directory, name)
        if path.exists():
            raise DataError(
                "lab_file_exists",
                "{path} exists, and may contain your work: name a new directory",
                path=path,
            )

    contents = {name: _render_lab_file(name, with_solutions) for name in LAB_FILE_NAMES}
    Path(output_directory).mkdir(parents=True, exist_ok=True)
    for name, text in contents.items():
        with open(Path(output_directory, name), "x", encoding="utf-8") as file:
            file.write(text)


def remove_function_bodies(source: str) -> str:
    """Return `source` with each function's statements replaced by a NotImplementedError."""
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):  # from the end, so line numbers stay valid
        if isinstance(node, ast.FunctionDef):
            docstring = node.body[0]
            stub = f'    raise NotImplementedError("write {node.name} in answers.py")'
            lines[docstring.end_lineno : node.end_lineno] = [stub]
    return "\n".join(lines)


def _render_lab_file(name: str, with_solutions: bool) -> str:
    if name == "conftest.py":
        # The directory or zipapp from which this package was imported.
        import_root = str(Path(__file__).absolute().parents[2])
        return _read_lab_template("conftest.py.in").format(import_root=import_root)
    text = _read_lab_template(name)
    if name == "answers.py" and not with_solutions:
        return remove_function_bodies(text)
    return text


def _read_lab_template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", "lab", name).read_text("utf-8")
