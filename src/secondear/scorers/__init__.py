"""Conversations to scores."""
