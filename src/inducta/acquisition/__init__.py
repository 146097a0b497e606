"""Small models of what children learn: overhypotheses, predicability, phonology, parameters."""
