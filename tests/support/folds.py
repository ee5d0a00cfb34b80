"""The folds that cross-validation assigns to a table."""

from purelogit.design.problem import build_table_problem
from purelogit.evaluation.folds import assign_folds
from purelogit.options import FitOptions, parse_options
from purelogit.tables.sources import read_table


def list_held_out_indices(rows, **keywords):
    """Return, for each fold of a fit with these options, the indices of the `rows` it holds out."""
    options = parse_options(FitOptions, keywords)
    problem = build_table_problem(read_table(rows), options)
    folds = assign_folds(problem, options.cv, options.seed)
    splits = map(folds.split, range(folds.fold_count))
    return [[problem.sample.source_rows[i] for i in split.held_out.indices] for split in splits]
