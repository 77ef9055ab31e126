"""Frozen values, errors and settings. Nothing here does I/O."""
