"""Decoding recordings, and finding speech, turn-taking and defects in them."""
