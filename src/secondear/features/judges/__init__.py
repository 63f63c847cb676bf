"""Writing, running and looking after judges from the web app."""
