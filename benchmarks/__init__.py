"""Accuracy and speed, each beside a peer or a stated baseline. See docs/benchmarks.md."""
