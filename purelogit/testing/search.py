"""Searching for the simplest example that breaks a property. Only this module uses hypothesis."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

SHRINK_CALLS_PER_EXAMPLE = 4  # bounds the time of a failing run


class Example(NamedTuple):
    """The few choices from which a scenario simulates a table. The smallest values are simplest.

    Hypothesis draws these instead of the cells, so a table of any size costs it the same.
    """

    feature_count: int  # 1 to 4
    extra_row_count: int  # 0 to 7, beyond the fewest rows that the scenario allows
    decimal_count: int  # 0 to 3
    table_index: int  # selects one of the tables that have these sizes


def find_failure[Failure](
    evaluate: Callable[[Example], Failure | None], example_count: int, seed: str
) -> Failure | None:
    """Return the failure that `evaluate` gives for the simplest failing example found, if any.

    Each example is evaluated once, so a function with state or randomness is never "flaky".
    """
    outcomes: dict[Example, Failure | None] = {}
    max_call_count = example_count * (1 + SHRINK_CALLS_PER_EXAMPLE)

    def is_failing(example: Example) -> bool:
        if example not in outcomes and len(outcomes) < max_call_count:
            outcomes[example] = evaluate(example)
        return outcomes.get(example) is not None

    # Every setting that a profile could change is given, so that the caller's has no effect.
    search_settings = settings(
        max_examples=example_count,
        phases=[Phase.generate, Phase.shrink],
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    try:
        return outcomes[find(_EXAMPLES, is_failing, settings=search_settings, random=Random(seed))]
    except NoSuchExample:
        return None


def _generate_integers(bit_count: int, minimum: int = 0) -> st.SearchStrategy[int]:
    """Return a strategy for the 2**`bit_count` integers from `minimum` up.

    `st.integers` mixes in constants from the source of the caller's modules, and caches them in a
    `.hypothesis` directory. Booleans do neither, so the seed alone determines the examples.
    """

    def combine_bits(bits: tuple[bool, ...]) -> int:
        return minimum + sum(bit << position for position, bit in enumerate(reversed(bits)))

    return st.tuples(*[st.booleans()] * bit_count).map(combine_bits)


_EXAMPLES = st.builds(
    Example,
    _generate_integers(2, minimum=1),
    _generate_integers(3),
    _generate_integers(2),
    _generate_integers(4),
)
