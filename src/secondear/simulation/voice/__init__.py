"""Full-duplex calls: the lines to an agent, the clock, and the caller who speaks and listens."""
