"""The charts of models and of textbook runs, built on the `svg` package."""
