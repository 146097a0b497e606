"""Errors, array and option types, protocols, provenance, and JIT compilation."""
