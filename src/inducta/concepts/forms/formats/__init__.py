"""Parsers of the file formats that describe a structure."""
