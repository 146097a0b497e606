"""Proposal distributions over the derivations of one string."""
