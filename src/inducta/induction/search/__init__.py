"""Search over grammars."""
