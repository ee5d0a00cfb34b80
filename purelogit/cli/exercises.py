"""`purelogit exercises`: write a lab that pytest grades."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..teaching.exercises import write_lab
from .console import print_to_stderr


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIRECTORY", help="the directory to write"
    )
    parser.add_argument("--solutions", action="store_true", help="include the solutions")


def run_command(arguments: Namespace) -> None:
    """Write the lab to the output directory."""
    write_lab(arguments.output, with_solutions=arguments.solutions)
    print_to_stderr(f"Wrote {arguments.output}: start with its README.md.")
