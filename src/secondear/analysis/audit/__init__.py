"""Signals against verified task success."""
