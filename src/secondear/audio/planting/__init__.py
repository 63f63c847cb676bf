"""Damaging real speech on purpose, to learn who notices."""
