"""Sampling grammars from the posterior, and predicting with their mixture."""
