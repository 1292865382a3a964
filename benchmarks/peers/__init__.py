"""Scripts that time other libraries. They run in an environment of their own, and print JSON last."""
