"""The wide and long layouts of a table in a sheet."""
