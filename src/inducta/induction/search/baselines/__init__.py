"""Three grammar searches from the literature, for teaching and as baselines."""
