"""`purelogit export`: a saved model as a standalone scorer in another language."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..export import OPTIONS_BY_LANGUAGE, export_model
from ..export.sql_dialects import DIALECTS
from ..model import Model, load
from .console import print_notes, write_output

EXCEL_NOTE = "Paste both rows at A1, put your records under the names, and fill the formulas down."
# Where TypeScript looks for the types of a module with each suffix.
DECLARATION_SUFFIXES = {".js": ".d.ts", ".mjs": ".d.mts"}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", metavar="MODEL", help="a model saved by fit --save")
    parser.add_argument(
        "--to",
        required=True,
        type=str.lower,
        choices=OPTIONS_BY_LANGUAGE,
        help="the output language",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the file to write (default: standard output)"
    )

    javascript_group = parser.add_argument_group("with --to javascript")
    javascript_group.add_argument(
        "--declarations",
        action="store_true",
        default=None,
        help="write only the TypeScript declarations, which -o otherwise puts beside the module",
    )

    sql_group = parser.add_argument_group("with --to sql")
    sql_group.add_argument(
        "--dialect", type=str.lower, choices=DIALECTS, help="the database engine (default: sqlite)"
    )
    sql_group.add_argument(
        "--table", metavar="NAME", help="the table or view to score (default: data)"
    )
    sql_group.add_argument("--schema", metavar="NAME", help="the schema that contains the table")

    c_group = parser.add_argument_group("with --to c")
    c_group.add_argument("--float", action="store_true", default=None, help="use single precision")
    c_group.add_argument(
        "--name", metavar="PREFIX", help="the prefix of identifiers (default: model)"
    )


def run_command(arguments: Namespace) -> None:
    """Write the scorer that `arguments` describe."""
    # The options of every language are passed, so that one for another language is rejected.
    options = {
        name: getattr(arguments, name) for names in OPTIONS_BY_LANGUAGE.values() for name in names
    }
    model = load(arguments.model)
    write_output(export_model(model, arguments.to, **options), arguments.output, arguments.model)
    if arguments.to == "javascript" and arguments.output and not arguments.declarations:
        _write_declarations(model, Path(arguments.output), arguments.model)
    if arguments.to == "excel":
        print_notes([EXCEL_NOTE])


def _write_declarations(model: Model, module_path: Path, model_path: str) -> None:
    """Write the TypeScript declarations beside `module_path`, if it has a module's suffix."""
    if module_path.suffix in DECLARATION_SUFFIXES:
        path = module_path.with_suffix(DECLARATION_SUFFIXES[module_path.suffix])
        write_output(export_model(model, "javascript", declarations=True), str(path), model_path)
