"""Checking that a machine is ready, without spending or sending anything."""
