"""From a design matrix and a response to coefficients. Start with `solve.py`."""
