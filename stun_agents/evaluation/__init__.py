"""Rollouts beside partners, and the measures taken on them."""
