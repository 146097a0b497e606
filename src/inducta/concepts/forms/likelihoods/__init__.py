"""Likelihoods of feature, similarity and relation data given a structure."""
