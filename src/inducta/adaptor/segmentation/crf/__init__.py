"""The semi-Markov conditional random field that combines samples with known analyses."""
