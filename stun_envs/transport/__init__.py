"""Transport: our stand-in for the Berlin env of BM3IL, which was never published."""
