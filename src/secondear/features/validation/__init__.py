"""Testing judges against people's ratings."""
