"""Studies of connectionist models."""
