"""Probabilistic context-free grammars: file formats, parsing, estimation and generation."""
