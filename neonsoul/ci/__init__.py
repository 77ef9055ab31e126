"""Continuous integration: the two jobs, the forges that they talk to, and the files that set them up."""
