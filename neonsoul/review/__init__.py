"""Looking at a soul, and undoing a run."""
