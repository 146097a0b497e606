"""Unsupervised constituency parsing."""
