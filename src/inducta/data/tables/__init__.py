"""Feature, similarity and relation tables, and their readers."""
