"""The template variables and figures of each result type's report."""
