"""The demo: the shipped teammate beside strangers that are swapped as it plays."""
