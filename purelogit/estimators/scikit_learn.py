"""scikit-learn's protocol. Neither it nor NumPy is imported: each is used only if it is loaded."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import ClassVar, Self

from ..core.errors import DataError, Diagnostic
from ..core.type_aliases import DuckTyped

# The default of every other parameter is None.
PARAMETER_DEFAULTS = {"l1": 0, "l2": 0, "firth": False, "fit_intercept": True, "standardize": False}

# Whether a method requests an item of metadata, or the alias under which it does.
type MetadataRequest = bool | str | None


class ScikitLearnProtocol:
    """The parameters, tags and metadata routing of an estimator. No query changes its state."""

    _parameter_names: ClassVar[tuple[str, ...]]
    _estimator_type: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the constructor's arguments by name. None is an estimator, so `deep` is unused."""
        return {name: getattr(self, name) for name in self._parameter_names}

    def set_params(self, **parameters: object) -> Self:
        """Return this estimator, with `parameters` set. They are validated by the next fit."""
        for name in parameters:
            if name not in self._parameter_names:
                raise DataError(
                    "unknown_parameter",
                    "{estimator} has no parameter {name}. Its parameters are {names}",
                    estimator=type(self).__name__,
                    name=name,
                    names=", ".join(self._parameter_names),
                )
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def set_fit_request(self, **requests: MetadataRequest) -> Self:
        """Return this estimator, with the metadata `requests` of `fit` set."""
        return self._set_requests("fit", requests)

    def set_partial_fit_request(self, **requests: MetadataRequest) -> Self:
        """Return this estimator, with the metadata `requests` of `partial_fit` set."""
        return self._set_requests("partial_fit", requests)

    def set_score_request(self, **requests: MetadataRequest) -> Self:
        """Return this estimator, with the metadata `requests` of `score` set."""
        return self._set_requests("score", requests)

    def get_metadata_routing(self) -> DuckTyped:
        """Return scikit-learn's record of the metadata that each method requests.

        By default each requests `sample_weight`, so that weights are never ignored silently.
        """
        if hasattr(self, "_metadata_request"):
            return self._metadata_request
        routing = sys.modules["sklearn.utils.metadata_routing"].MetadataRequest(type(self).__name__)
        for method in (routing.fit, routing.partial_fit, routing.score):
            method.add_request(param="sample_weight", alias=True)
        return routing

    def __repr__(self) -> str:
        arguments = [
            f"{name}={getattr(self, name)!r}"
            for name in self._parameter_names
            if getattr(self, name) != PARAMETER_DEFAULTS.get(name)
        ]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __sklearn_tags__(self) -> DuckTyped:
        utils = sys.modules["sklearn.utils"]
        tags = utils.Tags(self._estimator_type, utils.TargetTags(required=True))
        tags.input_tags.sparse = True
        if self._estimator_type == "classifier":
            tags.classifier_tags = utils.ClassifierTags()
        else:
            tags.regressor_tags = utils.RegressorTags()
        return tags

    def _set_requests(self, method: str, requests: Mapping[str, MetadataRequest]) -> Self:
        # scikit-learn's `clone` copies the attribute of this name.
        self._metadata_request: DuckTyped = self.get_metadata_routing()
        for name, alias in requests.items():
            getattr(self._metadata_request, method).add_request(param=name, alias=alias)
        return self


def is_called_by_scikit_learn() -> bool:
    """Return True if scikit-learn is on the call stack.

    It passes its user's lists on unconverted, yet it expects arrays in return.
    """
    if "sklearn" not in sys.modules:
        return False
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith("sklearn."):
            return True
        frame = frame.f_back
    return False


def should_return_arrays(X: object) -> bool:
    """Return True if the caller expects arrays: it passed `X` as one, or it is scikit-learn."""
    return hasattr(X, "__array__") or hasattr(X, "tocsr") or is_called_by_scikit_learn()


def convert_output(
    values: Sequence[object], as_array: bool, dtype: type | None = None
) -> DuckTyped:
    """Return `values` as a NumPy array if `as_array` and NumPy is loaded, or else unchanged."""
    if as_array and "numpy" in sys.modules:
        return sys.modules["numpy"].array(values, dtype=dtype)
    return values


def make_compatible_error(diagnostic: Diagnostic, base: type[Exception] | None = None) -> DataError:
    """Return a DataError that is also the exception that scikit-learn expects, if that is loaded.

    That exception is `base`, by default NotFittedError.
    """
    exceptions = sys.modules.get("sklearn.exceptions")
    if exceptions is None:
        return DataError.from_diagnostic(diagnostic)
    bases = (DataError, base or exceptions.NotFittedError)
    # A class that is created at run time cannot be pickled by name.
    methods = {"__reduce__": lambda _: (make_compatible_error, (diagnostic, base))}
    error_class: type[DataError] = type("DataError", bases, methods)
    return error_class.from_diagnostic(diagnostic)


def warn_caller(message: str, category: type[Warning]) -> None:
    """Issue a warning that is attributed to the line that called the estimator."""
    warnings.warn(message, category, stacklevel=2, skip_file_prefixes=(os.path.dirname(__file__),))


def warn_about_column_vector(name: str) -> None:
    """Issue the warning that scikit-learn expects for an n × 1 argument, if it is the caller."""
    if is_called_by_scikit_learn():
        message = f"A column-vector {name} was passed when a 1d array was expected: use ravel()"
        warn_caller(message, sys.modules["sklearn.exceptions"].DataConversionWarning)
