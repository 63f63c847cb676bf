"""The web app. A route parses a request, calls one feature, and shows the result."""
