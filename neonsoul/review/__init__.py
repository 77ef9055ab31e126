"""Looking at a soul, checking it, and the owner's say in it."""
