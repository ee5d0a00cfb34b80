"""Assertions on diagnostic codes, and fits that record their notes without a warning."""

import warnings
from contextlib import contextmanager

import pytest

import purelogit
from purelogit import DataError


@contextmanager
def assert_raises_code(code, error_type=DataError):
    """Assert that the block raises `error_type` with this code. Yield pytest's exception info."""
    with pytest.raises(error_type) as caught:
        yield caught
    assert caught.value.diagnostic.code == code, str(caught.value)


@contextmanager
def suppress_fit_warnings():
    """Ignore FitWarning inside the block."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", purelogit.FitWarning)
        yield


def fit_quietly(data, target=None, **options):
    """Return `purelogit.fit(data, target, **options)`, without its FitWarning."""
    with suppress_fit_warnings():
        return purelogit.fit(data, target, **options)


def get_note_codes(model):
    """Return the code of each of the model's notes, in order."""
    return [diagnostic.code for diagnostic in model.diagnostics]


def get_note(model, code):
    """Return the model's only diagnostic that has this code."""
    matches = [diagnostic for diagnostic in model.diagnostics if diagnostic.code == code]
    assert len(matches) == 1, model.notes
    return matches[0]


def get_suggested_options(diagnostic):
    """Return the value of each option that the diagnostic mentions, by name."""
    return {option.name: option.value for option in diagnostic.options}
