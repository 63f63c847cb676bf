"""Findings to terminal text, JSON and HTML."""
