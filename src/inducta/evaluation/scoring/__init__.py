"""The parts of `score`: scores by model, output tables, and reading times."""
