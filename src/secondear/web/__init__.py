"""The web app: parse a request, call one workflow, show the result."""
