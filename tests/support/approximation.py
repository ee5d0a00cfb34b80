"""Approximate comparison of statistics in which a term may have no value."""

import pytest


def to_approx(expected, rel=1e-6, abs=1e-12):
    """Return `pytest.approx(expected)`, in which a value of None in a dict equals only None."""
    if not isinstance(expected, dict):
        return None if expected is None else pytest.approx(expected, rel=rel, abs=abs)
    return {key: to_approx(value, rel, abs) for key, value in expected.items()}


def differentiate(function, beta, direction, h=1e-5):
    """Return the central difference of a list-valued `function`, whose error is about h²."""
    after = function([b + h * d for b, d in zip(beta, direction)])
    before = function([b - h * d for b, d in zip(beta, direction)])
    return pytest.approx([(a - b) / (2 * h) for a, b in zip(after, before)], rel=1e-6, abs=1e-6)
