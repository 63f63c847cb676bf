"""Ship, hold or inconclusive."""
