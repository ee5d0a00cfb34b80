"""Linear algebra on long columns: the design matrix, its kernels and its factorizations."""
