"""Rendering of trees, graphs and plots as SVG and PDF, independent of any model."""
