"""Building the arguments of `pytest.mark.parametrize`."""

import pytest


def mark_slow_except_first(cases):
    """Return `cases` with all but the first marked slow, so that the default tier runs one."""
    first, *others = cases
    argument_tuples = [case if isinstance(case, tuple) else (case,) for case in others]
    return [first, *(pytest.param(*values, marks=pytest.mark.slow) for values in argument_tuples)]
