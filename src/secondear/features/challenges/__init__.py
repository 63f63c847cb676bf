"""Multi-turn challenges for a model."""
