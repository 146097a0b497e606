"""Model selection among grammar families."""
