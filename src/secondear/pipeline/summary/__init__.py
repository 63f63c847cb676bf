"""What a batch of conversations comes to."""
