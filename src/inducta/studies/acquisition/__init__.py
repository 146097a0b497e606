"""Studies of word learning, predicability, phonology and parameter setting."""
