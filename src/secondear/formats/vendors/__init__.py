"""Voice platforms: their exports, and their APIs."""
