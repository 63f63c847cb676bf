"""Live traffic: taking it in, working through the queue, and watching the scores."""
