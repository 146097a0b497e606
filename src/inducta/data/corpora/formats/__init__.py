"""One parser per corpus format."""
