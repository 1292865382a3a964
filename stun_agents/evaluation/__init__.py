"""Teammates beside partners: rollouts, the measures taken on them, and reports."""
