"""Recurrent and gestalt networks, and the artificial worlds that they learn."""
