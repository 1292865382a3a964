"""Cloning a team from its logs: BM3IL (Yang, Vereshchaka, Chen and Dong, 2020) and its baselines."""
