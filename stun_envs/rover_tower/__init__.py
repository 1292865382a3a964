"""Rover-Tower (Iqbal and Sha, 2019), as BM3IL uses it."""
