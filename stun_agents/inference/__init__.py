"""Inference of the latent from pairs. Arrays go in and out; nothing here knows an env."""
