"""Structural forms (Kemp and Tenenbaum 2008) and property induction over them (2009)."""
