"""Tolerances that several solver modules share. Each comment starts with the value.

Newton's method has its own, in `core.newton`.
"""

from __future__ import annotations

from ..core.compat import EPS

# 7e-4. A step tolerance for fits that need no standard errors: the last step squares the error.
LOOSE_STEP_TOLERANCE: float = EPS**0.2

# A pivot ratio is a Cholesky pivot over its diagonal entry. A solve is accurate to EPS over it.

# 1e-6. Below this, the columns are orthogonalized again under the fit's own row weights.
STRICT_PIVOT_RATIO: float = EPS**0.38
# 1e-11. Accepted if that has not helped, since it still leaves five digits.
ACCEPTABLE_PIVOT_RATIO: float = EPS**0.7
# 1e-13. Below this, Newton's step is too inaccurate to prove that a maximum exists.
MIN_PROOF_PIVOT_RATIO: float = 500 * EPS

# 150. The largest acceptable ratio of the terms of a column's regression on the earlier columns
# to its residual. A Gram matrix amplifies rounding errors by the square of this.
MAX_CANCELLATION = 150.0

# 2e-14. A collinear column leaves a residual of about 2 EPS times the magnitude of its terms, or
# 20 EPS if the file kept 15 digits. An independent column leaves millions of EPS.
ROUNDING_BOUND = 100 * EPS

# 1e-6. A probability this small may be converging to 0, so the data may be separated.
SATURATED_PROBABILITY: float = EPS**0.38
# 4e-10. Beside probabilities near 1, one this small determines a coefficient to under six digits.
UNRESOLVED_PROBABILITY: float = EPS**0.6
# 2e-14. A probability this small is 0 to within rounding, and cannot determine a coefficient.
NEGLIGIBLE_PROBABILITY: float = 100 * EPS

# 3e-13. The fraction of its diagonal that is added to a lasso's Hessian, which may be singular.
LASSO_DAMPING: float = EPS**0.8
