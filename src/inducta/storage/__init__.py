"""File input and atomic output, decompression, and the saved-model archive."""
