"""Finds the values that an agent's notes show, in English and Chinese."""
