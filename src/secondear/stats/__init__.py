"""Arrays to estimates."""
