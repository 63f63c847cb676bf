"""A workspace of synthetic samples."""
