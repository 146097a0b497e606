"""Self-contained HTML reports of results."""
