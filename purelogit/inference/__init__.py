"""Statistical inference: standard errors, tests, intervals and post-estimation statistics."""
