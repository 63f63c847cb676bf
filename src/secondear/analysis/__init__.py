"""Scores to findings."""
