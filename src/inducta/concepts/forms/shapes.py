"""Integer codes for the graph topologies of the forms. The first five are lattices."""

PARTITION, CHAIN, RING, GRID, CYLINDER, HIERARCHY, TREE = range(7)
DERIVED = -1
"""The shape of a form that is defined only by its production."""
