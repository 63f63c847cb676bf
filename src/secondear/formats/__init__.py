"""Reads outside data into records, and writes records out."""
