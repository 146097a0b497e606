"""Property induction over a structure (Kemp and Tenenbaum 2009)."""
