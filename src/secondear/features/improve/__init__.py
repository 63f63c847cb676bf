"""Tuning a judge on people's answers, and testing the gain on sealed ones."""
