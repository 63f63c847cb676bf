"""The release gate and its sign-off."""
