"""Samples to moments."""
