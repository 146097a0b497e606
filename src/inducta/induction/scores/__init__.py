"""Bayesian and minimum-description-length scores of a grammar."""
