"""Running work in threads, in worker processes or on a cluster."""
