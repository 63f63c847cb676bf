"""Transcripts in text, subtitles and JSON."""
