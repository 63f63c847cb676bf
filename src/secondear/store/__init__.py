"""The workspace database: the only SQL."""
