"""Tasks that a model drafts from an agent's prompt and tools."""
