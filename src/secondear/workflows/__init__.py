"""One use case a file. These are the public Python functions."""
