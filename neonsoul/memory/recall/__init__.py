"""Searching notes, transcripts and memories."""
