"""Measuring predictive performance: metrics, cross-validation and penalty tuning."""
