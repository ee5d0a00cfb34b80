"""The sigmoid, the softmax and their logarithms, accurate for every finite argument."""

from .core.special import log_sigmoid, log_softmax, sigmoid, softmax

__all__ = ["log_sigmoid", "log_softmax", "sigmoid", "softmax"]
