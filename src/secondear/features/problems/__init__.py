"""Grouping what went wrong into named problems."""
