"""Outside data to records, and back."""
