"""Making conversations: simulated callers, the agents under test, and the worlds that they act in."""
