"""Artificial languages and worlds whose exact probabilities are known. None needs JAX."""
