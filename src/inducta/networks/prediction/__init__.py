"""Next-word prediction networks."""
