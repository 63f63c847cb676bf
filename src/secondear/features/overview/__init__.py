"""How the agent is doing, and what needs a person."""
