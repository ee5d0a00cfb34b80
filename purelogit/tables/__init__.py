"""Reading tables from files and Python containers, and writing CSV. `sources` is the entry."""
