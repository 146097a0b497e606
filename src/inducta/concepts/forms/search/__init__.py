"""Search over the structures of one form."""
