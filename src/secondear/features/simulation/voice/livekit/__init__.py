"""A user's `livekit-agents` session, run in this process. Only `loading` imports without that library."""
