"""Terminal text, pages and numbers, for any feature."""
