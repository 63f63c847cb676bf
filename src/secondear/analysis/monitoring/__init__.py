"""From live scores to trends and alerts."""
