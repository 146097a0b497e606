"""The tables of a backoff n-gram model: estimating them, and looking up probabilities."""
