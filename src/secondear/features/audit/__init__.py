"""Testing scores against real task success."""
