"""All requests to model providers go through this package."""
