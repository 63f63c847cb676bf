"""A problem as a draft check, or as draft regression tasks."""
