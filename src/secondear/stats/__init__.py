"""Statistics: estimates and their intervals, from arrays."""
