"""Sentence comprehension networks."""
