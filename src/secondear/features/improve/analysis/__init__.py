"""The split, the search and the sealed test. None of them touches the store."""
