"""Simulated callers, and the agents under test."""
