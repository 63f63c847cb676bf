"""Measuring and judging a batch, and its report."""
