"""Summarising a batch of conversations."""
