"""Logs of conversations, in every form that is read."""
