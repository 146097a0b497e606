"""The parts of `judge`: trials, accuracy, ratings, and paired comparisons."""
