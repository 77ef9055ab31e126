"""Conversations to passages: one small reader a host, over JSON lines, databases or a plugin."""
