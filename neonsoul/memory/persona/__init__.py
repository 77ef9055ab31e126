"""Persona memory: what a coding agent is to know when it wakes. Hooks import this, so most of it is light."""
