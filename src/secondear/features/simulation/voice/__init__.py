"""Simulated calls by voice."""
