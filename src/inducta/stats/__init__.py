"""Probability and statistics that several model families share."""
