"""The feature's results as terminal text and as pages."""
