"""Export of structures to files, networkx and SVG."""
