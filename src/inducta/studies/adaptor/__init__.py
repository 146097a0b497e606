"""Studies of adaptor grammars."""
