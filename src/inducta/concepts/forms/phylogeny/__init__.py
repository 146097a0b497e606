"""Trees for categorical features, under a Markov model of change."""
