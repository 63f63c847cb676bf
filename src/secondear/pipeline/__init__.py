"""The one way by which conversations are read, scored and stored, and the tables that analyses read."""
