"""Judges that are trained here, and run here."""
