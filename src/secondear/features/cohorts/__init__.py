"""Finding the group of conversations that is broken."""
