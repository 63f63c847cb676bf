"""Bringing conversations, ratings and events into the workspace."""
