"""Traces of model calls, put together as conversations."""
