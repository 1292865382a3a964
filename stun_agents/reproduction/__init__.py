"""The experiments of the paper, each as a function that measures and one that shows."""
