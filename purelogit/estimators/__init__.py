"""Estimators on arrays that follow scikit-learn's protocol without depending on it."""
