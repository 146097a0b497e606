"""Discovery of structural form (Kemp and Tenenbaum 2008)."""
