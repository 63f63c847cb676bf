"""Planted defects, who hears them, and the review queue."""
