"""Adaptor grammars, their samplers, and built-in models of words and morphs."""
