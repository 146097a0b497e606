"""Other people's language models, run with transformers."""
