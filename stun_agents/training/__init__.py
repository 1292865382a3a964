"""Pre-training: surrogates, the goal-conditioned policy and the estimator."""
