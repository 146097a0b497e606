"""Readers of corpora, tables, word lists and test items, and the built-in examples."""
