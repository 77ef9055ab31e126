"""What surrounds the pipeline: working out what a run must do, and publishing its result."""
