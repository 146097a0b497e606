"""Corpus and tree types, and the stages of reading a corpus."""
