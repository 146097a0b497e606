"""N-gram and hidden Markov language models."""
