"""Recording, writing and reading play."""
