"""Blind rating rounds."""
