"""Tasks, the executors that run them, and checkpoints."""
